//! Several elements in one access.

use core::mem::MaybeUninit;

use crate::{Plain, hint};

/// Loads and stores of `N` neighbouring elements of a slice. They move 16 bytes at a time (or 8,
/// or 4) where the size and the address allow, and single elements otherwise.
///
/// ```
/// use warpsmith_device::prelude::*;
///
/// #[kernel]
/// pub fn double(x: &[f32], y: Disjoint<f32, Chunks<4>>) {
///     for (start, y) in y {
///         y.store_clipped(0, x.load_or::<4>(start, 0.0).map(|x| 2.0 * x));
///     }
/// }
/// ```
pub trait Wide<T>: sealed::Slice {
    /// The elements from `start` on. Panics if there are fewer than `N`.
    #[track_caller]
    fn load<const N: usize>(&self, start: usize) -> [T; N];

    /// The elements from `start` on, with `fill` for those past the end.
    fn load_or<const N: usize>(&self, start: usize, fill: T) -> [T; N];

    /// `RUNS` runs of `N` elements that start `step` runs apart, with `fill` for those past the
    /// end. One check covers them all, so that the loads are issued together.
    fn load_runs_or<const N: usize, const RUNS: usize>(
        &self,
        start: usize,
        step: usize,
        fill: T,
    ) -> [[T; N]; RUNS];

    /// Writes `values` from `start` on. Panics if they do not fit.
    #[track_caller]
    fn store<const N: usize>(&mut self, start: usize, values: [T; N]);

    /// Writes those of `values` that fit, from `start` on.
    fn store_clipped<const N: usize>(&mut self, start: usize, values: [T; N]);
}

mod sealed {
    pub trait Slice {}
    impl<T> Slice for [T] {}
}

impl<T: Plain> Wide<T> for [T] {
    #[inline(always)]
    fn load<const N: usize>(&self, start: usize) -> [T; N] {
        let source = &self[start..][..N];
        // SAFETY: there are `N` elements.
        unsafe {
            let source = source.as_ptr().cast::<[T; N]>();
            if is_aligned(source) { read_aligned(source) } else { source.read() }
        }
    }

    #[inline(always)]
    fn load_or<const N: usize>(&self, start: usize, fill: T) -> [T; N] {
        let (source, left) = (self.as_ptr().wrapping_add(start), self.len().saturating_sub(start));
        if (left >= N) & is_aligned(source.cast::<[T; N]>()) {
            // SAFETY: there are `N` elements, aligned.
            return unsafe { read_aligned(source.cast()) };
        }
        let mut values = [fill; N];
        for (i, value) in values.iter_mut().enumerate() {
            hint::unroll_fully();
            if i < left {
                // SAFETY: the element exists.
                *value = unsafe { source.add(i).read() };
            }
        }
        values
    }

    #[inline(always)]
    fn load_runs_or<const N: usize, const RUNS: usize>(
        &self,
        start: usize,
        step: usize,
        fill: T,
    ) -> [[T; N]; RUNS] {
        let (source, left) = (self.as_ptr().wrapping_add(start), self.len().saturating_sub(start));
        let mut runs = [[fill; N]; RUNS];
        if (left >= span::<N, RUNS>(step)) & is_aligned(source.cast::<[T; N]>()) {
            for (run, values) in runs.iter_mut().enumerate() {
                hint::unroll_fully();
                // SAFETY: the run exists, and is aligned as the first is.
                *values = unsafe { read_aligned(source.cast::<[T; N]>().add(run * step)) };
            }
            return runs;
        }
        for (i, value) in runs.as_flattened_mut().iter_mut().enumerate() {
            hint::unroll_fully();
            let offset = offset_in_runs::<N>(i, step);
            if offset < left {
                // SAFETY: the element exists.
                *value = unsafe { source.add(offset).read() };
            }
        }
        runs
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, start: usize, values: [T; N]) {
        self[start..][..N].store_clipped(0, values);
    }

    #[inline(always)]
    fn store_clipped<const N: usize>(&mut self, start: usize, values: [T; N]) {
        let (target, left) =
            (self.as_mut_ptr().wrapping_add(start), self.len().saturating_sub(start));
        if (left >= N) & is_aligned(target.cast::<[T; N]>()) {
            // SAFETY: there is room for `N` elements, aligned.
            return unsafe { copy_units(&values, target.cast(), false) };
        }
        for (i, value) in values.iter().enumerate() {
            hint::unroll_fully();
            if i < left {
                // SAFETY: the element exists.
                unsafe { target.add(i).write(*value) };
            }
        }
    }
}

/// The elements from the start of the first of `RUNS` runs to the end of the last.
#[inline(always)]
pub(super) fn span<const N: usize, const RUNS: usize>(step: usize) -> usize {
    step.saturating_mul(RUNS.saturating_sub(1) * N).saturating_add(N)
}

/// How far the `index`-th element of some runs lies from the first.
#[inline(always)]
pub(super) fn offset_in_runs<const N: usize>(index: usize, step: usize) -> usize {
    step.saturating_mul(index / N * N).saturating_add(index % N)
}

/// The widest access that divides an `A`. The CPU needs no alignment for its vectors.
const fn unit<A>() -> usize {
    let widest = 1 << (size_of::<A>() | 16).trailing_zeros();
    if cfg!(target_arch = "nvptx64") && widest >= 4 { widest } else { 1 }
}

#[inline(always)]
pub(super) fn is_aligned<A>(address: *const A) -> bool {
    address.addr().is_multiple_of(const { unit::<A>() })
}

/// # Safety
/// `source` is valid, and aligned to its unit.
#[inline(always)]
pub(super) unsafe fn read_aligned<A>(source: *const A) -> A {
    let mut value = MaybeUninit::uninit();
    // SAFETY: the caller's promise; the copy fills `value`.
    unsafe {
        copy_units(source, value.as_mut_ptr(), true);
        value.assume_init()
    }
}

/// Copies between a slice and a local value, whose alignment does not matter since it will live in
/// registers.
///
/// # Safety
/// Both are valid, and the slice's side is aligned to its unit.
#[inline(always)]
pub(super) unsafe fn copy_units<A>(source: *const A, target: *mut A, from_slice: bool) {
    #[inline(always)]
    unsafe fn copy<A, U>(source: *const A, target: *mut A, from_slice: bool) {
        let (source, target) = (source.cast::<MaybeUninit<U>>(), target.cast::<MaybeUninit<U>>());
        for i in 0..size_of::<A>() / size_of::<U>() {
            hint::unroll_fully();
            // SAFETY: the units make up the value.
            unsafe {
                match from_slice {
                    true => target.add(i).write_unaligned(source.add(i).read()),
                    false => target.add(i).write(source.add(i).read_unaligned()),
                }
            }
        }
    }

    // A vector type keeps the optimiser from mixing this access with the narrow ones beside it.
    #[cfg_attr(target_arch = "nvptx64", repr(simd))]
    #[derive(Clone, Copy)]
    struct Vector<const WORDS: usize>([u32; WORDS]);

    // SAFETY: the caller's promise.
    unsafe {
        match const { unit::<A>() } {
            16 => copy::<A, Vector<4>>(source, target, from_slice),
            8 => copy::<A, Vector<2>>(source, target, from_slice),
            4 => copy::<A, u32>(source, target, from_slice),
            _ => target.copy_from_nonoverlapping(source, 1),
        }
    }
}
