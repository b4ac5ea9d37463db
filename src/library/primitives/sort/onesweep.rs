//! The sort for GPUs with forward progress and warps of 32 lanes.

use warpsmith_kernels::primitives::order::Bits;
use warpsmith_kernels::primitives::sort::onesweep::{MAX_KEYS, count_digits, place_digits, sweep};
use warpsmith_kernels::primitives::sort::tile::shared_bytes;
use warpsmith_kernels::primitives::sort::{DIGITS, Pass};

use super::{Pairs, Passes};
use crate::library::Tuning;
use crate::{AnyBits, Enqueue, Result, Shape};

pub(super) fn sort<K: Bits, V: AnyBits>(
    on: &impl Enqueue,
    pairs: Pairs<'_, K, V>,
    passes: Passes<K>,
) -> Result<()> {
    // As many keys to a thread as fit in its registers with their values.
    if const { size_of::<K>() + size_of::<V>() == 4 } {
        sort_tiles::<K, V, 32>(on, pairs, passes)
    } else if const { size_of::<K>() + size_of::<V>() == 8 } {
        sort_tiles::<K, V, 24>(on, pairs, passes)
    } else if const { size_of::<K>() + size_of::<V>() == 12 } {
        sort_tiles::<K, V, 16>(on, pairs, passes)
    } else {
        sort_tiles::<K, V, 12>(on, pairs, passes)
    }
}

fn sort_tiles<K: Bits, V: AnyBits, const ITEMS: usize>(
    on: &impl Enqueue,
    pairs: Pairs<'_, K, V>,
    passes: Passes<K>,
) -> Result<()> {
    let (len, bins) = (pairs.keys.len(), size_of::<K>() * DIGITS);
    let tuning = Tuning::of(on);
    let threads = tuning.onesweep_threads::<K, V>(ITEMS);
    let tile_len = threads * ITEMS;
    let bytes = shared_bytes::<K, V>(threads / 32, tile_len);
    // A status word cannot count beyond a portion, so each has a launch of its own in each pass.
    let portion_len = MAX_KEYS / tile_len * tile_len;

    // One allocation and one fill for the counts, two sets of ends, and the status words.
    let mut scratch = on.zeros::<u64>(bins + 2 * DIGITS + len.div_ceil(tile_len) * DIGITS / 2)?;
    let (mut counts, mut rest) = scratch.split_at_mut(bins)?;
    let (mut ends, status) = rest.split_at_mut(2 * DIGITS)?;
    let mut status = status.cast::<u32>()?;

    let (shape, copies) = tuning.histogram::<K>(len, size_of::<K>(), bins);
    let halves = counts.as_mut_slice().cast::<u32>()?;
    count_digits::<K>(&pairs.keys, passes.magnitude, halves, copies).launch(on, shape)?;
    let last = Pass::new(size_of::<K>() - 1, passes.signed, passes.magnitude);
    place_digits::<DIGITS>(&mut counts, last.flip).launch(on, Shape::blocks(size_of::<K>()))?;

    passes.run(on, pairs, |index, pass, (keys, values), to| {
        let (mut earlier_ends, mut ends) = ends.split_at_mut(DIGITS)?;
        let statuses = status.chunks_mut(portion_len / tile_len * DIGITS);
        let portions = keys.chunks(portion_len).zip(values.chunks(portion_len)).zip(statuses);
        for (portion, ((keys, values), status)) in portions.enumerate() {
            let starts = match portion {
                0 => counts.slice(index * DIGITS..(index + 1) * DIGITS)?,
                _ => earlier_ends.as_slice(),
            };
            let shape = Shape::new(keys.len().div_ceil(tile_len), threads).shared_bytes(bytes);
            let Pairs { keys: to_keys, values: to_values } = &mut *to;
            // SAFETY: the shape is as the kernel asks, on a device whose warps have 32 lanes, and so
            // are the lengths.
            unsafe {
                sweep::<K, V, ITEMS>(
                    keys, values, pass, starts, &mut ends, status, to_keys, to_values,
                )
            }
            .launch(on, shape)?;
            (earlier_ends, ends) = (ends, earlier_ends);
        }
        Ok(())
    })
}
