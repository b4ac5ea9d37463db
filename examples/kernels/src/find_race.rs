//! A reduction with a race, and without.

use warpsmith_device::prelude::*;

/// The threads in a block.
pub const THREADS: usize = 128;

/// Sums each block's part of `numbers`, but lets a level start before the last has ended.
#[kernel(block = THREADS)]
pub fn racy_sum(numbers: &[u32], total: &[Atomic<u32>]) {
    let sums = shared![u32; THREADS];
    let t = thread::rank();
    sums[t].set(numbers[thread::index()]);
    block::sync();
    for level in (0..THREADS.ilog2()).rev() {
        if t < 1 << level {
            let other = sums[t + (1 << level)].get();
            sums[t].update(|own| own + other);
        }
    }
    if t == 0 {
        total[0].fetch_add(sums[0].get(), Ordering::Relaxed);
    }
}

/// The same with a barrier after each level.
#[kernel(block = THREADS)]
pub fn mended_sum(numbers: &[u32], total: &[Atomic<u32>]) {
    let sums = shared![u32; THREADS];
    let t = thread::rank();
    sums[t].set(numbers[thread::index()]);
    block::sync();
    for level in (0..THREADS.ilog2()).rev() {
        if t < 1 << level {
            let other = sums[t + (1 << level)].get();
            sums[t].update(|own| own + other);
        }
        block::sync();
    }
    if t == 0 {
        total[0].fetch_add(sums[0].get(), Ordering::Relaxed);
    }
}
