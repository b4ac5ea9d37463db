//! Where this thread is, and how it waits.

use core::sync::atomic::Ordering;

use warpsmith_image::abi::{LaunchState, code};

use crate::grid_stride::GridStride;
use crate::position::{Fit, ThreadPosition};
use crate::{Atomic, Dim3, sys};

/// The thread's position in its block: CUDA's `threadIdx`.
#[inline(always)]
pub fn idx() -> Dim3 {
    ThreadPosition::current().thread
}

/// The thread's number in its block, from 0 to [`block::size`](crate::block::size).
#[inline(always)]
pub fn rank() -> usize {
    ThreadPosition::current().threads_in_block().index
}

/// The thread's position in the grid: `blockIdx * blockDim + threadIdx` along each axis.
#[inline(always)]
pub fn global_idx() -> Dim3 {
    let ThreadPosition { thread, block, block_dim, .. } = ThreadPosition::current();
    Dim3 {
        x: block.x * block_dim.x + thread.x,
        y: block.y * block_dim.y + thread.y,
        z: block.z * block_dim.z + thread.z,
    }
}

/// The thread's number in the launch, from 0 to [`count`], unique under every launch shape.
#[inline(always)]
pub fn index() -> usize {
    ThreadPosition::current().threads().index
}

/// The threads in the launch.
#[inline(always)]
pub fn count() -> usize {
    ThreadPosition::current().threads().count
}

/// This thread's share of `0..len`: its index, and then every [`count`]-th number after it.
#[inline(always)]
pub fn indices(len: usize) -> impl Iterator<Item = usize> {
    let mut turns = GridStride::new(
        ThreadPosition::current().threads(),
        len.min(isize::MAX as usize),
        Fit::Any,
    );
    core::iter::from_fn(move || turns.take())
}

/// Lets other threads run for about `nanoseconds`. Call it in each turn of a loop that waits for
/// another thread. It ends this thread if one of the launch's has panicked, or on a GPU if
/// the launch's inputs have failed, since the wait might then never end.
#[inline(always)]
pub fn pause(nanoseconds: u32) {
    let state = sys::launch_state();
    if !state.is_null() {
        // SAFETY: the state outlives the launch, and the device touches `claimed` only atomically.
        let claimed = unsafe { Atomic::<u32>::from_ptr(&raw mut (*state).claimed) };
        // SAFETY: it is this launch's state.
        if is_time_to_ask(nanoseconds) && unsafe { is_stopped(state) } {
            claimed.store(1, Ordering::Relaxed);
        }
        if claimed.load(Ordering::Relaxed) != 0 {
            sys::exit();
        }
    }
    sys::sleep(nanoseconds);
}

/// Reading the host's memory is slow, so a GPU with a clock does it only in a window of a few
/// turns, some 30 times a second.
#[inline(always)]
fn is_time_to_ask(nanoseconds: u32) -> bool {
    sys::arch() == 0 || sys::clock() as u32 % (1 << 26) / 4 < nanoseconds.saturating_add(1024)
}

/// # Safety
/// `state` is the state of the running launch.
#[inline(always)]
unsafe fn is_stopped(state: *const LaunchState) -> bool {
    // SAFETY: no thread writes `stop`, and the word that it points at outlives the launch.
    unsafe {
        let stop = (*state).stop;
        stop != 0 && sys::atomic_load(stop as *mut u8, 32, code::RELAXED, code::SYSTEM) != 0
    }
}

/// A counter that rises with time: cycles on a GPU, nanoseconds on the CPU.
#[inline(always)]
pub fn clock() -> u64 {
    sys::clock()
}
