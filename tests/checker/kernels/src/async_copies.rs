//! Asynchronous copies whose data is used too soon.

use warpsmith_device::hardware::{Feature, async_copy};
use warpsmith_device::prelude::*;

fn run_of(input: &[u32], index: usize) -> &[u32] {
    &input[4 * index..][..4]
}

/// Reads its own copy at once.
#[kernel]
pub fn copy_without_wait<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (runs, t) = (shared![[u32; 4]; 32], thread::rank());
    if Feature::AsyncCopy.is_available() {
        async_copy::start(&runs[t], run_of(input, t)); // fault
        if MENDED {
            async_copy::commit();
            async_copy::wait::<0>();
        }
        out[t].set(runs[t][1].get()); // fault
    }
}

/// Waits, but for no group that holds the copy.
#[kernel]
pub fn copy_without_commit<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (runs, t) = (shared![[u32; 4]; 32], thread::rank());
    if Feature::AsyncCopy.is_available() {
        async_copy::start(&runs[t], run_of(input, t)); // fault
        if MENDED {
            async_copy::commit();
        }
        async_copy::wait::<0>();
        block::sync();
        out[t].set(runs[31 - t][0].get()); // fault
    }
}

/// Reads the stage of a pipeline that its wait leaves pending.
#[kernel]
pub fn newest_stage<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (stages, t) = (shared![[[u32; 4]; 32]; 2], thread::rank());
    if Feature::AsyncCopy.is_available() {
        for (index, stage) in stages.iter().enumerate() {
            async_copy::start(&stage[t], run_of(input, 32 * index + t)); // fault
            async_copy::commit();
        }
        async_copy::wait::<1>();
        block::sync();
        out[t].set(stages[usize::from(!MENDED)][31 - t][3].get()); // fault
        block::sync();
        async_copy::wait::<0>();
    }
}

/// Has its barrier before the wait, where it shows the others nothing.
#[kernel]
pub fn barrier_before_wait<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (runs, t) = (shared![[u32; 4]; 32], thread::rank());
    if Feature::AsyncCopy.is_available() {
        async_copy::start(&runs[t], run_of(input, t)); // fault
        async_copy::commit();
        block::sync();
        async_copy::wait::<0>();
        // It orders nothing, but all have waited by its end.
        warp::ballot(true);
        if MENDED {
            block::sync();
        }
        out[t].set(runs[31 - t][2].get()); // fault
    }
}

/// Is right with asynchronous copies, and lacks a barrier on the path for older GPUs.
#[kernel]
pub fn racy_fallback<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (runs, t) = (shared![[u32; 4]; 32], thread::rank());
    if Feature::AsyncCopy.is_available() {
        async_copy::start(&runs[t], run_of(input, t));
        async_copy::commit();
        async_copy::wait::<0>();
    } else {
        runs[t][0].set(input[4 * t]); // fault
    }
    if MENDED || Feature::AsyncCopy.is_available() {
        block::sync();
    }
    out[t].set(out[t].get() + runs[31 - t][0].get()); // fault
}

/// Has no other path. What lies past the end of `input` counts as zero.
#[kernel(block = 32)]
pub fn sum_runs(input: &[u32], out: &[Global<u32>]) {
    assert!(Feature::AsyncCopy.is_available());
    let (runs, t) = (shared![[u32; 4]; 32], thread::rank());
    async_copy::start(&runs[t], input.get(4 * t..).unwrap_or_default());
    async_copy::commit();
    async_copy::wait::<0>();
    let own = runs[t].iter().map(Shared::get).sum::<u32>();
    out[t].set(warp::Group::warp().reduce_integer(own, warp::Reduction::Add));
}

/// Rounds pairs on the path with asynchronous copies, where that takes one instruction.
#[kernel]
pub fn round_pair(pair: [f32; 2], out: &[Global<u32>]) {
    assert!(Feature::AsyncCopy.is_available());
    async_copy::commit();
    out[0].set(math::F16x2::from_f32(pair).to_bits());
    out[1].set(math::Bf16x2::from_f32(pair).to_bits());
}

twins!(copy_without_wait, copy_without_commit, newest_stage, barrier_before_wait, racy_fallback);
