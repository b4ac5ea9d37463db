//! What happens to each sum before it is stored.

use core::marker::PhantomData;

use warpsmith_device::prelude::*;
use warpsmith_device::{Closure, bf16, f16};

use crate::float::{Float, Format};

/// One element of a product, as an epilogue sees it. What the epilogue ignores costs nothing.
pub struct Entry {
    product: f32,
    place: [usize; 3],
    previous: (*const (), Format),
    side: *const [f32],
}

impl Entry {
    /// Lends the entry for the element `stored` of the result.
    #[inline(always)]
    pub(super) fn lend(
        product: f32,
        place: [usize; 3],
        Stored(previous, _): Stored<'_>,
        side: &[f32],
        epilogue: impl FnOnce(&Self) -> f32,
    ) -> f32 {
        epilogue(&Self { product, place, previous, side })
    }

    /// The element of `a * b`, summed in `f32`.
    #[inline(always)]
    pub fn product(&self) -> f32 {
        self.product
    }

    /// Its matrix in a batch of them, and otherwise 0.
    #[inline(always)]
    pub fn batch(&self) -> usize {
        self.place[0]
    }

    /// Its row in the result.
    #[inline(always)]
    pub fn row(&self) -> usize {
        self.place[1]
    }

    /// Its column in the result.
    #[inline(always)]
    pub fn col(&self) -> usize {
        self.place[2]
    }

    /// What the result held here before the call.
    #[inline(always)]
    pub fn previous(&self) -> f32 {
        // SAFETY: the element is borrowed for as long as the entry is lent.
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
        // SAFETY: it is borrowed for as long as the entry is lent.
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

/// The epilogue of 8-bit factors, which takes the scales of the row and of the column.
#[closure]
pub fn scaled() -> impl Fn(f32, f32, f32) -> f32 {
    |product, row, column| product * row * column
}

/// A closure that takes an [`Entry`].
pub trait Epilogue: for<'e> Closure<(&'e Entry,), Output = f32> {}

impl<E: for<'e> Closure<(&'e Entry,), Output = f32>> Epilogue for E {}

/// A reference to an element of the result, of any [`Float`] type.
#[derive(Clone, Copy)]
pub struct Stored<'a>((*const (), Format), PhantomData<&'a ()>);

impl<'a> Stored<'a> {
    #[inline(always)]
    pub(super) fn new<O: Float>(element: &'a O) -> Self {
        Self((core::ptr::from_ref(element).cast(), O::FORMAT), PhantomData)
    }
}

/// `COLS` columns for each of which the side buffer has an element.
#[derive(Clone, Copy)]
pub(super) struct Covered<const COLS: usize> {
    left: usize,
    len: usize,
}

impl<const COLS: usize> Covered<COLS> {
    #[inline(always)]
    pub fn new(side: &[f32], left: usize) -> Option<Self> {
        (side.len().saturating_sub(left) >= COLS).then_some(Self { left, len: side.len() })
    }

    /// One of them, which the optimiser then knows to be an index of the buffer.
    #[inline(always)]
    pub fn at(self, offset: usize) -> usize {
        let col = self.left + offset % COLS;
        // SAFETY: `new` has checked it.
        unsafe { core::hint::assert_unchecked(col < self.len) };
        col
    }
}
