//! The address arithmetic of views with any number of axes.

use super::raw::{RawStrided, check, copy};
use crate::hint;
use crate::position::{Fit, ThreadPosition, is_narrow};

/// Calls `f` for each of `N` axes, in code that has no loop.
#[inline(always)]
pub(crate) fn each_axis<const N: usize>(mut f: impl FnMut(usize)) {
    let mut axis = 0;
    while axis < N {
        hint::unroll_fully();
        f(axis);
        axis += 1;
    }
}

/// `array::from_fn`, in far less code for the compiler to fold.
#[inline(always)]
pub(crate) fn per_axis<const N: usize>(mut f: impl FnMut(usize) -> usize) -> [usize; N] {
    let mut values = [0; N];
    each_axis::<N>(|axis| values[axis] = f(axis));
    values
}

/// Whether `index` is below `shape` along every axis.
#[inline(always)]
pub(super) fn is_within<const N: usize>(index: [usize; N], shape: [usize; N]) -> bool {
    let mut is_within = true;
    each_axis::<N>(|axis| is_within &= index[axis] < shape[axis]);
    is_within
}

/// The product of `sizes`, which are no larger than a tensor's.
#[inline(always)]
pub(crate) fn product<const N: usize>(sizes: [usize; N]) -> usize {
    let mut product = 1;
    each_axis::<N>(|axis| product *= sizes[axis]);
    product
}

/// A tensor as the host passes it, once it has checked what [`RawTensor`] asks.
#[doc(hidden)]
#[repr(C)]
pub struct TensorArg<T, const N: usize> {
    pub(crate) data: *mut T,
    /// The elements from its first to its last, with those in the gaps.
    pub(crate) span: usize,
    /// The product of `shape`.
    pub(crate) len: usize,
    pub(crate) shape: [usize; N],
    pub(crate) strides: [usize; N],
}

/// Elements that lie `strides` apart along each axis. The sizes that are not 0 have a product of at
/// most `isize::MAX`. An index has a valid address even if it is 0 along an empty axis.
pub struct RawTensor<T, const N: usize> {
    pub(super) data: *mut T,
    pub(super) shape: [usize; N],
    pub(super) strides: [usize; N],
    /// Keeps the offset of every element. A constant, which in a lean entry says that they are narrow.
    pub(super) offset_mask: usize,
}

copy!(TensorArg[const N: usize][N], RawTensor[const N: usize][N]);

impl<T, const N: usize> TensorArg<T, N> {
    /// Whether the elements along the last axis are neighbours, as all fits but `Any` assume.
    #[inline(always)]
    pub(crate) fn has_rows(&self) -> bool {
        const { assert!(N > 0, "a tensor has at least one axis") };
        self.strides[N - 1] == 1
    }

    #[inline(always)]
    pub(super) fn is_lean(&self) -> bool {
        let mut bits = self.len | self.span;
        each_axis::<N>(|axis| bits |= self.shape[axis] | self.strides[axis]);
        is_narrow(bits) && self.has_rows()
    }

    #[inline(always)]
    pub(super) fn narrow(&self, position: ThreadPosition) -> RawTensor<T, N> {
        let mut strides = per_axis(|axis| position.narrow(self.strides[axis]));
        if position.fit != Fit::Any {
            strides[N - 1] = 1;
        }
        let shape = per_axis(|axis| position.narrow(self.shape[axis]));
        // With all of a register's bits, the mask takes no instruction.
        let offset_mask = position.narrow(usize::MAX) << 1 | 1;
        RawTensor { data: self.data, shape, strides, offset_mask }
    }
}

impl<T, const N: usize> RawTensor<T, N> {
    /// Its address, shape and strides.
    #[cfg(feature = "half")]
    #[inline(always)]
    pub(crate) fn parts(self) -> (*mut T, [usize; N], [usize; N]) {
        (self.data, self.shape, self.strides)
    }

    /// All that lies along the last two axes through `corner`, as its address, shape and strides.
    ///
    /// # Safety
    /// `corner` is in bounds along the other axes.
    #[cfg(feature = "half")]
    #[inline(always)]
    pub(crate) unsafe fn plane(self, mut corner: [usize; N]) -> (*mut T, [usize; 2], [usize; 2]) {
        const { assert!(N >= 2, "tiles need a tensor of at least two axes") };
        (corner[N - 2], corner[N - 1]) = (0, 0);
        let last_two = |all: [usize; N]| [all[N - 2], all[N - 1]];
        // SAFETY: the caller's promise.
        (unsafe { self.at(corner) }, last_two(self.shape), last_two(self.strides))
    }

    /// # Safety
    /// Along each axis, `index` is in bounds or 0.
    #[inline(always)]
    pub(super) unsafe fn at(self, index: [usize; N]) -> *mut T {
        // SAFETY: each sum of these steps is the offset of such an index. The last is added apart,
        // so that the elements of a row share an address.
        unsafe {
            let step = |axis: usize| index[axis].unchecked_mul(self.strides[axis]);
            let mut row = 0usize;
            each_axis::<N>(|axis| {
                row = row.unchecked_add(if axis + 1 < N { step(axis) } else { 0 })
            });
            self.data.add(row & self.offset_mask).add(step(N - 1))
        }
    }

    #[inline(always)]
    pub(super) fn get(self, index: [usize; N]) -> Option<*mut T> {
        // SAFETY: the element exists.
        is_within(index, self.shape).then(|| unsafe { self.at(index) })
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn index(self, index: [usize; N]) -> *mut T {
        // A closure would lose the caller's line.
        let mut axis = 0;
        while axis < N {
            hint::unroll_fully();
            check(index[axis], self.shape[axis]);
            axis += 1;
        }
        // SAFETY: the element exists.
        unsafe { self.at(index) }
    }

    /// The elements along `axis`.
    ///
    /// # Safety
    /// As for [`at`](Self::at), and `start` is 0 along `axis`.
    #[inline(always)]
    pub(super) unsafe fn line(self, axis: usize, start: [usize; N]) -> RawStrided<T> {
        // SAFETY: the caller's promise.
        let data = unsafe { self.at(start) };
        RawStrided { data, len: self.shape[axis], stride: self.strides[axis] }
    }
}
