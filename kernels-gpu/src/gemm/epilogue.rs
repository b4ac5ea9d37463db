//! What happens to each sum before it is stored.

use core::any::TypeId;
use core::marker::PhantomData;

use warpsmith_device::prelude::*;
use warpsmith_device::{Closure, bf16, f16};

use crate::float::{Float, Format};

/// One element of a product, as an epilogue sees it. What the epilogue ignores costs nothing.
pub struct Entry {
    product: f32,
    row: usize,
    col: usize,
    previous: (*const (), Format),
    side: *const [f32],
}

impl Entry {
    /// The element of `a * b`, summed in `f32`.
    #[inline(always)]
    pub fn product(&self) -> f32 {
        self.product
    }

    /// Its row in the result.
    #[inline(always)]
    pub fn row(&self) -> usize {
        self.row
    }

    /// Its column in the result.
    #[inline(always)]
    pub fn col(&self) -> usize {
        self.col
    }

    /// What the result held here before the call.
    #[inline(always)]
    pub fn previous(&self) -> f32 {
        // SAFETY: `Output::finish` lends an entry only for an element that is this thread's.
        unsafe {
            match self.previous {
                (element, Format::F32) => element.cast::<f32>().read(),
                (element, Format::F16) => element.cast::<f16>().read().widen(),
                (element, Format::Bf16) => element.cast::<bf16>().read().widen(),
            }
        }
    }

    /// The buffer that the call passed on the side, such as a bias for each column.
    #[inline(always)]
    pub fn side(&self) -> &[f32] {
        // SAFETY: it is a parameter of the kernel, which outlives the entry.
        unsafe { &*self.side }
    }
}

/// The epilogue that stores the product as it is.
#[closure]
pub fn product() -> impl Fn(&Entry) -> f32 {
    |entry| entry.product()
}

/// BLAS's epilogue, `alpha * a * b + beta * c`. If `beta` is 0, `c` is not read.
#[closure]
pub fn scale_add(alpha: f32, beta: f32) -> impl Fn(&Entry) -> f32 {
    move |entry| alpha * entry.product() + if beta == 0.0 { 0.0 } else { beta * entry.previous() }
}

/// A closure that can be an epilogue.
pub trait Epilogue: for<'e> Closure<(&'e Entry,), Output = f32> {}

impl<E: for<'e> Closure<(&'e Entry,), Output = f32>> Epilogue for E {}

/// The result, and how sums become its elements.
pub(super) struct Output<'k, O, E> {
    pub(super) first: *mut O,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) stride: usize,
    pub(super) epilogue: E,
    pub(super) side: &'k [f32],
    pub(super) borrow: PhantomData<&'k mut O>,
}

impl<'k, O: Float, E: Epilogue> Output<'k, O, E> {
    #[inline(always)]
    pub(super) fn new(mut c: DisjointMatrix<'k, O>, epilogue: E, side: &'k [f32]) -> Self {
        let (first, rows, cols, stride) = (c.as_mut_ptr(), c.rows(), c.cols(), c.stride());
        Self { first, rows, cols, stride, epilogue, side, borrow: PhantomData }
    }

    /// The epilogue's value for a sum, or the sum itself outside the result.
    ///
    /// # Safety
    /// No other thread writes this element yet.
    #[inline(always)]
    pub(super) unsafe fn finish(&self, row: usize, col: usize, product: f32) -> f32 {
        if row >= self.rows || col >= self.cols {
            return product;
        }
        // SAFETY: it exists; the rest is the caller's promise.
        unsafe { self.apply(row, col, product) }
    }

    /// Whether [`finish_inside`](Self::finish_inside) suits the elements before this row and column.
    #[inline(always)]
    pub(super) fn is_inside(&self, bottom: usize, right: usize) -> bool {
        TypeId::of::<E>() != TypeId::of::<Product>()
            && (bottom <= self.rows) & (right <= self.cols.min(self.side.len()))
    }

    /// As [`finish`](Self::finish), with no branch even for the index of a bias. So the loads for many
    /// elements can be in flight at once.
    ///
    /// # Safety
    /// The same, and [`is_inside`](Self::is_inside) holds for the element.
    #[inline(always)]
    pub(super) unsafe fn finish_inside(&self, row: usize, col: usize, product: f32) -> f32 {
        // SAFETY: the caller's promise.
        unsafe {
            core::hint::assert_unchecked(col < self.side.len());
            self.apply(row, col, product)
        }
    }

    /// # Safety
    /// The element exists, and no other thread writes it yet.
    #[inline(always)]
    unsafe fn apply(&self, row: usize, col: usize, product: f32) -> f32 {
        let previous = (self.element(row, col).cast_const().cast(), O::FORMAT);
        self.epilogue.call((&Entry { product, row, col, previous, side: self.side },))
    }

    /// Finishes and stores the sums for `N` neighbours, as far as they lie in the result.
    ///
    /// # Safety
    /// No other thread uses these elements.
    #[inline(always)]
    pub(super) unsafe fn store<const N: usize>(&self, row: usize, col: usize, sums: [f32; N]) {
        if row >= self.rows || col >= self.cols {
            return;
        }
        let mut values = [O::narrow(0.0); N];
        for (i, value) in values.iter_mut().enumerate() {
            hint::unroll_fully();
            // SAFETY: the caller's promise.
            *value = O::narrow(unsafe { self.finish(row, col + i, sums[i]) });
        }
        let len = N.min(self.cols - col);
        // SAFETY: the elements exist, and are this thread's.
        let run = unsafe { core::slice::from_raw_parts_mut(self.element(row, col), len) };
        run.store_clipped(0, values);
    }

    #[inline(always)]
    fn element(&self, row: usize, col: usize) -> *mut O {
        self.first.wrapping_add(row * self.stride + col)
    }
}
