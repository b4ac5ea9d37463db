//! The whole launch.

use core::sync::atomic::Ordering;

use crate::position::ThreadPosition;
use crate::{Atomic, Dim3, block, sys, thread};

/// The blocks along each axis: CUDA's `gridDim`.
#[inline(always)]
pub fn dim() -> Dim3 {
    ThreadPosition::current().grid_dim
}

/// The blocks in the launch.
#[inline(always)]
pub fn size() -> usize {
    ThreadPosition::current().blocks().count
}

/// Waits for every thread of the launch, and makes their writes visible to all.
///
/// Only a `#[kernel(cooperative)]` may call it, and all its threads must.
#[inline(always)]
pub fn sync() {
    const PHASE: u32 = 1 << 31;
    sys::require_cooperative();
    block::sync();
    if thread::rank() == 0 {
        // SAFETY: a cooperative kernel has a state, whose counter is touched only atomically.
        let counter = unsafe { Atomic::<u32>::from_ptr(&raw mut (*sys::launch_state()).barrier) };
        // The shares add up to `PHASE`: the last arrival flips the top bit and clears the rest.
        let share = if block::rank() == 0 { PHASE - (size() as u32 - 1) } else { 1 };
        let before = counter.fetch_add(share, Ordering::Release);
        while (counter.load(Ordering::Acquire) ^ before) & PHASE == 0 {
            thread::pause(0);
        }
    }
    block::sync();
}
