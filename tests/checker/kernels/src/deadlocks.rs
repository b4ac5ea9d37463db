//! Threads that wait for ever.

use warpsmith_device::prelude::*;
use warpsmith_device::warp::Group;

/// Half a warp waits for the other half, which waits at a barrier.
#[kernel]
pub fn warp_sync_against_barrier<const MENDED: bool>(out: &[Global<u32>]) {
    if thread::rank() < 16 {
        Group::tile(if MENDED { 16 } else { 32 }).sync(); // fault
    }
    block::sync(); // fault
    out[thread::rank()].set(1);
}

/// Two masks that overlap, and are not the same.
#[kernel]
pub fn overlapping_masks<const MENDED: bool>(out: &[Global<u32>]) {
    let t = thread::rank();
    let (low, high) = if MENDED { (0xffff, 0xffff_0000) } else { (0x1_ffff, 0xffff_8000) };
    out[t].set(Group::from_mask(if t < 16 { low } else { high }).ballot(t > 3)); // fault
}

/// Each block waits for the next, which a full GPU never starts.
#[kernel]
pub fn wait_for_later_block<const MENDED: bool>(done: &[Atomic<u32>]) {
    let own = block::rank();
    let other = if MENDED { own.wrapping_sub(1) } else { own + 1 };
    if other < grid::size() {
        while done[other].load(Ordering::Acquire) == 0 {} // fault
    }
    done[own].store(1, Ordering::Release);
}

/// A barrier for the whole grid, in a kernel whose blocks need not all run at once.
#[kernel]
pub fn homemade_grid_barrier<const MENDED: bool>(arrived: &[Atomic<u32>], out: &[Global<u32>]) {
    let before = arrived[0].fetch_add(1, Ordering::AcqRel);
    if !MENDED {
        while (arrived[0].load(Ordering::Acquire) as usize) < grid::size() {} // fault
    }
    if before as usize == grid::size() - 1 {
        out[0].set(1);
    }
}

/// One path keeps the lock.
#[kernel]
pub fn lock_never_opened<const MENDED: bool>(data: &[Global<u32>], lock: &[Atomic<u32>]) {
    while lock[0].swap(1, Ordering::Acquire) == 1 {} // fault
    let count = data[0].get();
    data[0].set(count + 1);
    if MENDED || count != 2 {
        lock[0].store(0, Ordering::Release);
    }
}

/// Waits for a flag that is set behind a barrier, which waits for the waiter.
#[kernel]
pub fn flag_behind_barrier<const MENDED: bool>(flag: &[Atomic<u32>]) {
    let is_setter = thread::rank() == 32;
    if is_setter && MENDED {
        flag[0].store(1, Ordering::Release);
    }
    if thread::rank() == 0 {
        while flag[0].load(Ordering::Acquire) == 0 {} // fault
    }
    block::sync(); // fault
    if is_setter {
        flag[0].store(1, Ordering::Release);
    }
}

twins! {
    warp_sync_against_barrier, overlapping_masks, wait_for_later_block, homemade_grid_barrier,
    lock_never_opened, flag_behind_barrier,
}
