//! Stable selection in a single pass.
//!
//! Each warp packs what it keeps into its own part of shared memory while the block looks back, and
//! then writes it out in whole lines. The counts of all its runs share one word, and so one scan.

use warpsmith_device::prelude::*;

use super::look_back::LookBack;
use super::tiling::{
    last_lane, per_thread, prefetch_tile, rank, scan_lanes, unrolled, warp_index, warp_rank,
    with_shape,
};

/// The most elements in one launch, whose look-back counts in 32 bits.
pub const MAX_LEN: usize = 1 << 31;

/// The dynamic shared memory that each thread needs.
pub const fn shared_bytes_per_thread<T>() -> usize {
    per_thread::<T>() * size_of::<T>()
}

/// Copies the elements that `keep` holds for to `output`, as many as fit, and sets `count[0]` to
/// the number of them all. If `earlier` has the count of an earlier launch, it goes on from there.
#[kernel(max_threads = 1024)]
pub fn select<T: AnyBits, F: Fn(T) -> bool>(
    input: &[T],
    keep: F,
    output: &[Global<T>],
    earlier: &[usize],
    count: &[Global<usize>],
    status: &[Atomic<u32>],
    look_back: LookBack,
) {
    with_shape!(T, N, RUNS => {
        let start = first_index::<N, RUNS>();
        let runs = input.load_runs_or::<N, RUNS>(start, warp::size(), T::from_words(|| 0));
        prefetch_tile(input, N * RUNS, look_back.ahead);
        let left = input.len().saturating_sub(start).min(u32::MAX as usize) as u32;
        let exists = |run: usize, i: usize| ((run * N * warp::size() + i) as u32) < left;
        let kept = mask::<N, RUNS>(|run, i| exists(run, i) && keep(runs[run][i]));
        compact(runs, kept, output, earlier, count, status, look_back);
    });
}

/// As [`select`], for the elements whose flag is set.
#[kernel(max_threads = 1024)]
pub fn select_flagged<T: AnyBits>(
    input: &[T],
    flags: &[bool],
    output: &[Global<T>],
    earlier: &[usize],
    count: &[Global<usize>],
    status: &[Atomic<u32>],
    look_back: LookBack,
) {
    with_shape!(T, N, RUNS => {
        let start = first_index::<N, RUNS>();
        let runs = input.load_runs_or::<N, RUNS>(start, warp::size(), T::from_words(|| 0));
        let flags = flags.load_runs_or::<N, RUNS>(start, warp::size(), false);
        prefetch_tile(input, N * RUNS, look_back.ahead);
        compact(runs, mask::<N, RUNS>(|run, i| flags[run][i]), output, earlier, count, status, look_back);
    });
}

#[inline(always)]
fn first_index<const N: usize, const RUNS: usize>() -> usize {
    (warp_index() * RUNS * warp::size() + warp::lane()) * N
}

/// A bit for each of the thread's elements.
#[inline(always)]
fn mask<const N: usize, const RUNS: usize>(is_kept: impl Fn(usize, usize) -> bool) -> u32 {
    let mut mask = 0;
    unrolled!(for i in 0..N * RUNS => {
        mask |= u32::from(is_kept(i / N, i % N)) << i;
    });
    mask
}

#[inline(always)]
fn compact<T: AnyBits, const N: usize, const RUNS: usize>(
    runs: [[T; N]; RUNS],
    kept: u32,
    output: &[Global<T>],
    earlier: &[usize],
    count: &[Global<usize>],
    status: &[Atomic<u32>],
    look_back: LookBack,
) {
    let field = const {
        let field = if N * 32 < 256 { 8 } else { 16 };
        assert!(field * RUNS <= 64 && N * RUNS <= 32 && (N * RUNS).is_power_of_two());
        field
    };
    let of_run = |counts: u64, run: usize| (counts >> (run * field)) as u32 & ((1 << field) - 1);
    let mut own = 0;
    unrolled!(for run in 0..RUNS => {
        own |= u64::from((kept & ((1 << N) - 1) << (run * N)).count_ones()) << (run * field);
    });
    let through_lane = scan_lanes(own, |a, b| a + b);
    let (before_lane, in_runs) = (through_lane - own, last_lane(through_lane));

    let room = N * RUNS * warp::size();
    let memory = shared![T; ..];
    let packed = &memory[warp_rank() * room..][..room];
    let mut total = 0;
    unrolled!(for run in 0..RUNS => {
        let mut place = total + of_run(before_lane, run);
        total += of_run(in_runs, run);
        unrolled!(for i in 0..N => {
            if kept & 1 << (run * N + i) != 0 {
                packed[place as usize % room].set(runs[run][i]);
                place += 1;
            }
        });
    });

    let Some(before) = look_back.before_warp(status, total, 0, |a, b| a + b) else { return };
    let before = earlier.first().copied().unwrap_or(0) + before as usize;
    if block::idx().x == grid::dim().x - 1 && rank() == block::dim().x - 1 {
        count[0].set(before + total as usize);
    }
    let output = output.get(before..).unwrap_or_default();
    let end = output.len().min(total as usize) as u32;
    // Starting at a line's edge keeps each store of the warp within one line.
    let mut place = (warp::lane() as u32).wrapping_sub(before as u32 % warp::size() as u32);
    while place.cast_signed() < end.cast_signed() {
        hint::unroll::<4>();
        if place < end {
            output[place as usize].set(packed[place as usize % room].get());
        }
        place = place.wrapping_add(warp::size() as u32);
    }
}
