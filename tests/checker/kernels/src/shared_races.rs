//! Races in shared memory.

use warpsmith_device::prelude::*;
use warpsmith_device::warp::Group;

/// Reads another warp's element with no barrier after the write.
#[kernel]
pub fn reverse<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 64], thread::rank());
    slots[t].set(t as u32); // fault
    if MENDED {
        block::sync();
    }
    out[t].set(slots[63 - t].get()); // fault
}

/// Loads the next tile while the last is still being read.
#[kernel]
pub fn reused_tile<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (tile, t, mut sum) = (shared![u32; 64], thread::rank(), 0);
    for part in input.chunks_exact(64) {
        tile[t].set(part[t]); // fault
        block::sync();
        sum += tile[63 - t].get(); // fault
        if MENDED {
            block::sync();
        }
    }
    out[t].set(sum);
}

/// A tree reduction with no barrier between its levels.
#[kernel]
pub fn tree_sum<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (sums, t) = (shared![u32; 128], thread::rank());
    sums[t].set(input[t]);
    block::sync();
    for step in [64, 32, 16, 8, 4, 2, 1] {
        if t < step {
            let other = sums[t + step].get(); // fault
            sums[t].set(sums[t].get() + other); // fault
        }
        if MENDED {
            block::sync();
        }
    }
    if t == 0 {
        out[0].set(sums[0].get());
    }
}

/// A scan in place, which overwrites what a neighbour has yet to read.
#[kernel]
pub fn scan_in_place<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (sums, t) = (shared![u32; 64], thread::rank());
    sums[t].set(input[t]);
    for step in [1, 2, 4, 8, 16, 32] {
        block::sync();
        let before = if t >= step { sums[t - step].get() } else { 0 }; // fault
        if MENDED {
            block::sync();
        }
        sums[t].update(|own| own + before); // fault
    }
    out[t].set(sums[t].get());
}

/// Every thread writes the same element.
#[kernel]
pub fn many_writers<const MENDED: bool>(out: &[Global<u32>]) {
    let (winner, t) = (shared![u32], thread::rank());
    if !MENDED || t == 0 {
        winner.set(t as u32); // fault
    }
    block::sync();
    out[t].set(winner.get());
}

/// Counts with a read and a write.
#[kernel]
pub fn plain_histogram<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (bins, t) = (shared![u32; 64], thread::rank());
    bins[t].set(0);
    block::sync();
    let bin = &bins[input[t] as usize % 7];
    if MENDED {
        bin.atomic().fetch_add(1, Ordering::Relaxed);
    } else {
        bin.update(|count| count + 1); // fault
    }
    block::sync();
    out[t].set(bins[t].get());
}

/// Adds atomically while the counter is still being cleared.
#[kernel]
pub fn late_clear<const MENDED: bool>(out: &[Global<u32>]) {
    let (count, t) = (shared![u32], thread::rank());
    if t == 0 {
        count.set(0); // fault
    }
    if MENDED {
        block::sync();
    }
    count.atomic().fetch_add(1, Ordering::Relaxed); // fault
    block::sync();
    out[t].set(count.get());
}

/// Counts on a warp's lanes running in step.
#[kernel]
pub fn lockstep<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 32], thread::rank());
    slots[t].set(t as u32); // fault
    if MENDED {
        warp::sync();
    }
    out[t].set(slots[t ^ 1].get()); // fault
}

/// Takes a shuffle to order memory.
#[kernel]
pub fn shuffle_as_sync<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 32], thread::rank());
    slots[t].set(t as u32); // fault
    let source = warp::shuffle_xor(t, 5);
    if MENDED {
        warp::sync();
    }
    out[t].set(slots[source].get()); // fault
}

/// Syncs each warp, and reads from another.
#[kernel]
pub fn warp_sync_across_warps<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 64], thread::rank());
    slots[t].set(t as u32); // fault
    if MENDED {
        block::sync()
    } else {
        warp::sync()
    }
    out[t].set(slots[t ^ 32].get()); // fault
}

/// All lanes read an element, and one overwrites it after syncing with only half of them.
#[kernel]
pub fn narrow_tile<const MENDED: bool>(out: &[Global<u32>]) {
    let (slot, t) = (shared![u32], thread::rank());
    if t == 0 {
        slot.set(1);
    }
    warp::sync();
    out[t].set(slot.get()); // fault
    Group::tile(if MENDED { 32 } else { 16 }).sync();
    if t == 0 {
        slot.set(2); // fault
    }
    warp::sync();
    out[32 + t].set(slot.get());
}

/// Two arrays of different types are cut from the same dynamic memory.
#[kernel]
pub fn overlapping_arrays<const MENDED: bool>(out: &[Global<u32>]) {
    let (words, bytes, t) = (shared![u32; ..], shared![u8; ..], thread::rank());
    let bytes = &bytes[if MENDED { 4 * 64 } else { 64 }..];
    words[t].set(t as u32); // fault
    bytes[t].set(t as u8); // fault
    block::sync();
    out[t].set(words[63 - t].get() + u32::from(bytes[63 - t].get()));
}

twins! {
    reverse, reused_tile, tree_sum, scan_in_place, many_writers, plain_histogram, late_clear,
    lockstep, shuffle_as_sync, warp_sync_across_warps, narrow_tile, overlapping_arrays,
}
