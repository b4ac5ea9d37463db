//! The sort for devices without warps of 32 lanes, or whose blocks cannot wait for one another.

use warpsmith_kernels::primitives::order::Bits;
use warpsmith_kernels::primitives::sort::DIGITS;
use warpsmith_kernels::primitives::sort::portable::{count_chunks, move_chunks};

use super::{Pairs, Passes};
use crate::library::primitives::{Scan, multiprocessors};
use crate::{AnyBits, DeviceKind, Enqueue, Result, Shape};

/// With fewer keys to a chunk, its counts would be more work than its keys.
const SHORTEST_CHUNK: usize = 4 * DIGITS;

pub(super) fn sort<K: Bits, V: AnyBits>(
    on: &impl Enqueue,
    pairs: Pairs<'_, K, V>,
    passes: Passes<K>,
) -> Result<()> {
    let (len, device) = (pairs.keys.len(), on.device());
    let (threads, most_chunks) = match device.kind() {
        DeviceKind::Cpu | DeviceKind::Check => (1, 4 * multiprocessors(device)),
        _ => (64, 1 << 15),
    };
    // A chunk's own counts have 32 bits.
    let chunk_len = len.div_ceil(most_chunks).clamp(SHORTEST_CHUNK, 1 << 31);
    let chunks = len.div_ceil(chunk_len);
    let (mut counts, mut starts) = (on.zeros(chunks * DIGITS)?, on.zeros(chunks * DIGITS)?);
    let shape = Shape::threads(chunks).block(threads);
    passes.run(on, pairs, |_, pass, (keys, values), to| {
        count_chunks::<K>(keys, chunk_len, pass, &mut counts).launch(on, shape)?;
        on.exclusive_sum(&counts, &mut starts)?;
        move_chunks::<K, V>(keys, values, chunk_len, pass, &starts, &mut to.keys, &mut to.values)
            .launch(on, shape)
    })
}
