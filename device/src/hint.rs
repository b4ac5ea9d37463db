//! Advice to the GPU compiler. None of it changes a result.

use crate::sys;

/// Unrolls the loop whose body calls it `TIMES` times; 1 keeps the loop rolled.
#[inline(always)]
pub fn unroll<const TIMES: u32>() {
    sys::unroll(TIMES);
}

/// Unrolls the loop whose body calls it completely, if the number of turns is a constant.
#[inline(always)]
pub fn unroll_fully() {
    sys::unroll(0);
}

/// Starts to bring the memory around `element` into the GPU's L2 cache, and does not wait for it.
#[inline(always)]
pub fn prefetch<T>(element: &T) {
    if sys::arch() > 0 {
        sys::prefetch(core::ptr::from_ref(element).cast());
    }
}
