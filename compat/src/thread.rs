//! Where this thread is, and how it waits for others.

use core::sync::atomic::Ordering::SeqCst;

use glam::{UVec2, UVec3};
use warpsmith_device::atomic::{Device, System, fence};
use warpsmith_device::{block, sys};

macro_rules! axes {
    ($($all:ident, $x:ident, $y:ident, $z:ident: $what:literal;)*) => {$(
        #[doc = concat!($what, ".")]
        #[inline(always)]
        pub fn $all() -> UVec3 {
            UVec3::new($x(), $y(), $z())
        }

        axes!(@each $all, $what: $x 0 "x", $y 1 "y", $z 2 "z");
    )*};
    (@each $all:ident, $what:literal: $($name:ident $axis:literal $letter:literal),*) => {$(
        #[doc = concat!($what, ", along ", $letter, ".")]
        #[inline(always)]
        pub fn $name() -> u32 {
            sys::$all($axis)
        }
    )*};
}

axes! {
    thread_idx, thread_idx_x, thread_idx_y, thread_idx_z: "The thread's position in its block";
    block_idx, block_idx_x, block_idx_y, block_idx_z: "The block's position in the grid";
    block_dim, block_dim_x, block_dim_y, block_dim_z: "The threads in a block";
    grid_dim, grid_dim_x, grid_dim_y, grid_dim_z: "The blocks in the grid";
}

/// The thread's number in the launch, block after block.
#[inline(always)]
pub fn index() -> u32 {
    warpsmith_device::thread::index() as u32
}

/// The thread's position in the grid along x.
#[inline(always)]
pub fn index_1d() -> u32 {
    index_3d().x
}

/// The thread's position in the grid along x and y.
#[inline(always)]
pub fn index_2d() -> UVec2 {
    index_3d().truncate()
}

/// The thread's position in the grid.
#[inline(always)]
pub fn index_3d() -> UVec3 {
    block_idx() * block_dim() + thread_idx()
}

/// Whether this is the first thread of the first block.
#[inline(always)]
pub fn first() -> bool {
    (block_idx() | thread_idx()) == UVec3::ZERO
}

/// The lanes in a warp.
#[inline(always)]
pub fn warp_size() -> u32 {
    sys::warp_size()
}

/// Waits for the whole block, and makes its writes visible to all of it.
#[inline(always)]
pub fn sync_threads() {
    block::sync();
}

/// A [`sync_threads`] that counts the threads whose `predicate` is not 0.
#[inline(always)]
pub fn sync_threads_count(predicate: u32) -> u32 {
    block::sync_count(predicate != 0) as u32
}

/// A [`sync_threads`] that gives 1 if no thread's `predicate` is 0, and else 0.
#[inline(always)]
pub fn sync_threads_and(predicate: u32) -> u32 {
    block::sync_all(predicate != 0).into()
}

/// A [`sync_threads`] that gives 0 if every thread's `predicate` is 0, and else 1.
#[inline(always)]
pub fn sync_threads_or(predicate: u32) -> u32 {
    block::sync_any(predicate != 0).into()
}

/// Orders this thread's accesses as the grid sees them. It waits for nobody.
#[inline(always)]
pub fn grid_fence() {
    device_fence();
}

/// Orders this thread's accesses as the device sees them.
#[inline(always)]
pub fn device_fence() {
    fence::<Device>(SeqCst);
}

/// Orders this thread's accesses as all devices and the host see them.
#[inline(always)]
pub fn system_fence() {
    fence::<System>(SeqCst);
}

/// Lets other threads run for about this long.
#[inline(always)]
pub fn nanosleep(nanos: u32) {
    warpsmith_device::thread::pause(nanos);
}
