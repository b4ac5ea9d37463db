//! Barriers that a block does not reach as one.

use warpsmith_device::prelude::*;

/// The threads without an element return before the barrier.
#[kernel]
pub fn early_return<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 64], thread::rank());
    if !MENDED && t >= 50 {
        return;
    }
    slots[t].set(input[t]);
    block::sync(); // fault
    out[t].set(slots[t / 2].get());
}

/// Only the last warp takes the branch with the barrier.
#[kernel]
pub fn barrier_in_branch<const MENDED: bool>(out: &[Global<u32>]) {
    if MENDED || warp::rank() == 1 {
        block::sync(); // fault
    }
    out[thread::rank()].set(1);
}

/// Each arm of a branch has its own barrier.
#[kernel]
pub fn barrier_in_each_arm<const MENDED: bool>(out: &[Global<u32>]) {
    let t = thread::rank();
    if if MENDED { block::rank() } else { t } & 1 == 0 {
        out[t].set(1);
        block::sync(); // fault
        out[64 + t].set(out[t ^ 1].get());
    } else {
        out[t].set(2);
        block::sync(); // fault
        out[128 + t].set(out[t ^ 3].get());
    }
}

/// Some threads take one more turn of a loop than others.
#[kernel]
pub fn uneven_loop<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let len = if MENDED { 128 } else { 100 };
    for i in (thread::rank()..len).step_by(block::size()) {
        out[i].set(input[i]);
        block::sync(); // fault
    }
}

/// A reduction over the block, of which only some threads take part.
#[kernel]
pub fn partial_block_sum<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let t = thread::rank();
    if MENDED || t < 32 {
        out[t].set(block::sum(if t < 32 { input[t] } else { 0 })); // fault
    }
}

/// A function with a barrier is called from both arms of a branch.
#[kernel]
pub fn helper_in_each_arm<const MENDED: bool>(out: &[Global<u32>]) {
    #[inline(never)]
    fn publish(cell: &Global<u32>, value: u32) {
        cell.set(value);
        block::sync(); // fault
    }
    let t = thread::rank();
    if MENDED || t < 32 {
        publish(&out[t], 1);
    } else {
        publish(&out[64 + t], 2);
        out[t].set(3);
    }
}

twins! {
    early_return, barrier_in_branch, barrier_in_each_arm, uneven_loop, partial_block_sum,
    helper_in_each_arm,
}
