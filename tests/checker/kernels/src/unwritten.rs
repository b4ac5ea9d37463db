//! Reads of memory that nothing wrote.

use warpsmith_device::prelude::*;

/// Fills only the part of a tile for which there is input.
#[kernel]
pub fn ragged_tile<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (tile, t) = (shared![u32; 64], thread::rank());
    if MENDED || t < 50 {
        tile[t].set(input[t]);
    }
    block::sync();
    out[t].set(tile[63 - t].get()); // fault
}

/// Counts into bins that were never cleared.
#[kernel]
pub fn uncleared_bins<const MENDED: bool>(out: &[Global<u32>]) {
    let (bins, t) = (shared![u32; 64], thread::rank());
    if MENDED {
        bins[t].set(0);
    }
    block::sync();
    out[t].set(bins[t / 2].atomic().fetch_add(1, Ordering::Relaxed)); // fault
}

/// Expects to find what the first block left in shared memory.
#[kernel]
pub fn left_by_another_block<const MENDED: bool>(out: &[Global<u32>]) {
    let scale = shared![u32];
    if if MENDED { thread::rank() } else { thread::index() } == 0 {
        scale.set(3);
    }
    block::sync();
    out[thread::index()].set(scale.get()); // fault
}

/// Accumulates into a buffer that has no first values.
#[kernel]
pub fn accumulate_into_fresh<const MENDED: bool>(input: &[u32], fresh: Disjoint<u32>) {
    for (i, sum) in fresh {
        if MENDED {
            *sum = 0;
        }
        *sum = sum.wrapping_add(input[i]); // fault
    }
}

/// Reads all of a buffer of which an upload filled a part.
#[kernel]
pub fn past_the_upload<const MENDED: bool>(half_written: &[u32], out: Disjoint<u32>) {
    for (i, out) in out {
        *out = half_written[if MENDED { i % 128 } else { i }]; // fault
    }
}

/// A wide load takes in an element that was skipped.
#[kernel]
pub fn gap_in_wide_load<const MENDED: bool>(fresh: Disjoint<u32, Chunks<4>>, out: &[Global<u32>]) {
    for (start, chunk) in fresh {
        for (i, value) in chunk.iter_mut().enumerate().take(if MENDED { 4 } else { 3 }) {
            *value = i as u32;
        }
        let values = chunk.load::<4>(0); // fault
        out[start].set(values.into_iter().fold(0, u32::wrapping_add));
    }
}

twins! {
    ragged_tile, uncleared_bins, left_by_another_block, accumulate_into_fresh, past_the_upload,
    gap_in_wide_load,
}
