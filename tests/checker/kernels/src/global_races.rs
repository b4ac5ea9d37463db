//! Races in global memory.

use warpsmith_device::atomic::{Block, Device, fence};
use warpsmith_device::prelude::*;

/// Indexes by the rank in the block, so all blocks write the same elements.
#[kernel]
pub fn same_index_in_each_block<const MENDED: bool>(out: &[Global<u32>]) {
    let index = if MENDED { thread::index() } else { thread::rank() };
    out[index].set(block::rank() as u32); // fault
}

/// Shifts a buffer in place within one warp.
#[kernel]
pub fn shift_in_warp<const MENDED: bool>(data: &[Global<u32>]) {
    let t = thread::rank();
    let next = data[t + 1].get(); // fault
    if MENDED {
        warp::sync();
    }
    data[t].set(next + 1); // fault
}

/// Passes values between warps with no barrier.
#[kernel]
pub fn handover_between_warps<const MENDED: bool>(data: &[Global<u32>]) {
    let t = thread::rank();
    data[t].set(t as u32); // fault
    if MENDED {
        block::sync();
    }
    data[64 + t].set(data[t ^ 32].get()); // fault
}

/// Takes a block's barrier for one of the whole grid.
#[kernel(cooperative)]
pub fn block_sync_across_blocks<const MENDED: bool>(data: &[Global<u32>]) {
    let i = thread::index();
    data[i].set(i as u32); // fault
    if MENDED {
        grid::sync()
    } else {
        block::sync()
    }
    data[128 + i].set(data[(i + 32) % thread::count()].get()); // fault
}

/// Each block adds its sum with a read and a write.
#[kernel]
pub fn plain_total<const MENDED: bool>(input: &[u32], total: &[Global<u32>]) {
    let sum = block::sum(input[thread::index()]);
    if thread::rank() == 0 && MENDED {
        total[0].atomic().fetch_add(sum, Ordering::Relaxed);
    } else if thread::rank() == 0 {
        total[0].set(total[0].get() + sum); // fault
    }
}

/// The last block to arrive reads the others' results, but the counter orders nothing.
#[kernel]
pub fn relaxed_last_block<const MENDED: bool>(data: &[Global<u32>], done: &[Atomic<u32>]) {
    data[thread::index()].set(1); // fault
    block::sync();
    let order = if MENDED { Ordering::AcqRel } else { Ordering::Relaxed };
    let is_last = thread::rank() == 0 && done[0].fetch_add(1, order) as usize == grid::size() - 1;
    if block::sync_any(is_last) {
        data[200 + thread::rank()].set(data[thread::rank()].get()); // fault
    }
}

/// Releases a flag that is not acquired.
#[kernel]
pub fn missing_acquire<const MENDED: bool>(data: &[Global<u32>], flag: &[Atomic<u32>]) {
    if block::rank() == 0 {
        data[0].set(42); // fault
        flag[0].store(1, Ordering::Release);
    } else {
        while flag[0].load(if MENDED { Ordering::Acquire } else { Ordering::Relaxed }) == 0 {
            thread::pause(20);
        }
        data[1].set(data[0].get()); // fault
    }
}

/// Writes the data after the flag that announces it.
#[kernel]
pub fn flag_before_data<const MENDED: bool>(data: &[Global<u32>], flag: &[Atomic<u32>]) {
    if block::rank() == 0 {
        if !MENDED {
            flag[0].store(1, Ordering::Release);
        }
        data[0].set(42); // fault
        if MENDED {
            flag[0].store(1, Ordering::Release);
        }
    } else {
        while flag[0].load(Ordering::Acquire) == 0 {
            thread::pause(20);
        }
        data[1].set(data[0].get()); // fault
    }
}

/// Fences for its own block, and publishes to another.
#[kernel]
pub fn narrow_fence<const MENDED: bool>(data: &[Global<u32>], flag: &[Atomic<u32>]) {
    if block::rank() == 0 {
        data[0].set(42); // fault
        if MENDED {
            fence::<Device>(Ordering::Release)
        } else {
            fence::<Block>(Ordering::Release)
        }
        flag[0].store(1, Ordering::Relaxed);
    } else {
        while flag[0].load(Ordering::Relaxed) == 0 {
            thread::pause(20);
        }
        fence::<Device>(Ordering::Acquire);
        data[1].set(data[0].get()); // fault
    }
}

/// Several blocks use an atomic whose scope is one block.
#[kernel]
pub fn narrow_atomic<const MENDED: bool>(narrow: &[Atomic<u32, Block>], wide: &[Atomic<u32>]) {
    if MENDED {
        wide[0].fetch_add(1, Ordering::Relaxed);
    } else {
        narrow[0].fetch_add(1, Ordering::Relaxed); // fault
    }
}

/// A lock whose opening releases nothing.
#[kernel]
pub fn leaky_lock<const MENDED: bool>(data: &[Global<u32>], lock: &[Atomic<u32>]) {
    while lock[0].compare_exchange(0, 1, Ordering::Acquire).is_err() {
        thread::pause(20);
    }
    data[0].set(data[0].get() + 1); // fault
    lock[0].store(0, if MENDED { Ordering::Release } else { Ordering::Relaxed });
}

/// One thread announces its whole block's results without waiting for them.
#[kernel]
pub fn early_announcement<const MENDED: bool>(data: &[Global<u32>], flag: &[Atomic<u32>]) {
    let t = thread::rank();
    if block::rank() == 0 {
        data[t].set(7); // fault
        if MENDED {
            block::sync();
        }
        if t == block::size() - 1 {
            flag[0].store(1, Ordering::Release);
        }
    } else {
        while flag[0].load(Ordering::Acquire) == 0 {
            thread::pause(20);
        }
        data[64 + t].set(data[t].get()); // fault
    }
}

/// Spins on a flag that is not atomic.
#[kernel]
pub fn volatile_flag<const MENDED: bool>(flag: &[Global<u32>]) {
    if thread::rank() == 32 && MENDED {
        flag[0].atomic().store(1, Ordering::Relaxed);
    } else if thread::rank() == 32 {
        unsafe { flag[0].as_ptr().write_volatile(1) }; // fault
    } else if thread::rank() == 0 && MENDED {
        while flag[0].atomic().load(Ordering::Relaxed) == 0 {}
    } else if thread::rank() == 0 {
        while unsafe { flag[0].as_ptr().read_volatile() } == 0 {} // fault
    }
}

twins! {
    same_index_in_each_block, shift_in_warp, handover_between_warps, block_sync_across_blocks,
    plain_total, relaxed_last_block, missing_acquire, flag_before_data, narrow_fence, narrow_atomic,
    leaky_lock, early_announcement, volatile_flag,
}
