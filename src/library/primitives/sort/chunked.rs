//! The sorts in which nobody waits. A pass counts the digits in each chunk of the keys, scans the
//! counts, and moves each chunk.

use warpsmith_kernels::primitives::order::Bits;
use warpsmith_kernels::primitives::sort::DIGITS;
use warpsmith_kernels::primitives::sort::serial::{count_chunks, move_chunks};
use warpsmith_kernels::primitives::sort::tile::shared_bytes;
use warpsmith_kernels::primitives::sort::tiled::{
    ITEMS, STATIC_SHARED_BYTES, count_tiles, move_tiles,
};

use super::{Pairs, Passes};
use crate::library::most_threads;
use crate::library::primitives::{Scan, multiprocessors};
use crate::{AnyBits, Enqueue, Result, Shape};

/// A chunk's own counts have 32 bits.
const LONGEST_CHUNK: usize = 1 << 31;

/// A thread takes each chunk.
pub(super) fn sort_by_threads<K: Bits, V: AnyBits>(
    on: &impl Enqueue,
    pairs: Pairs<'_, K, V>,
    passes: Passes<K>,
) -> Result<()> {
    let len = pairs.keys.len();
    // With fewer keys to a chunk, its counts would be more work than its keys.
    let chunk_len = len.div_ceil(4 * multiprocessors(on.device())).clamp(4 * DIGITS, LONGEST_CHUNK);
    let chunks = len.div_ceil(chunk_len);
    let (mut counts, mut starts) = (on.zeros(chunks * DIGITS)?, on.zeros(chunks * DIGITS)?);
    let shape = Shape::new(chunks, 1);
    passes.run(on, pairs, |_, pass, (keys, values), to| {
        count_chunks::<K>(keys, chunk_len, pass, &mut counts).launch(on, shape)?;
        on.exclusive_sum(&counts, &mut starts)?;
        move_chunks::<K, V>(keys, values, chunk_len, pass, &starts, &mut to.keys, &mut to.values)
            .launch(on, shape)
    })
}

/// A block takes each chunk.
pub(super) fn sort_by_blocks<K: Bits, V: AnyBits>(
    on: &impl Enqueue,
    pairs: Pairs<'_, K, V>,
    passes: Passes<K>,
) -> Result<()> {
    let (len, device) = (pairs.keys.len(), on.device().properties());
    let lanes = device.warp_size as usize;
    let bytes = |warps| shared_bytes::<K, V>(warps, warps * lanes * ITEMS);
    let fits = |&warps: &usize| {
        warps * lanes <= most_threads(device)
            && bytes(warps) + STATIC_SHARED_BYTES <= device.max_shared_bytes as usize
    };
    let warps = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
    // Several rounds of blocks, so that little of the device idles through the last.
    let chunk_len = len.div_ceil(16 * multiprocessors(on.device())).clamp(1, LONGEST_CHUNK);
    let chunk_len = chunk_len.next_multiple_of(warps * lanes * ITEMS);
    let chunks = len.div_ceil(chunk_len);
    let (mut counts, mut starts) = (on.zeros(chunks * DIGITS)?, on.zeros(chunks * DIGITS)?);
    let shape = Shape::new(chunks, warps * lanes);
    passes.run(on, pairs, |_, pass, (keys, values), to| {
        count_tiles::<K>(keys, chunk_len, pass, &mut counts).launch(on, shape)?;
        on.exclusive_sum(&counts, &mut starts)?;
        move_tiles::<K, V>(keys, values, chunk_len, pass, &starts, &mut to.keys, &mut to.values)
            .launch(on, shape.shared_bytes(bytes(warps)))
    })
}
