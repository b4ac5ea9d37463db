//! Adds up the sums of the blocks that have split one tile's depth, through their shared memory.

use core::mem::transmute;

use warpsmith_device::hardware::cluster;
use warpsmith_device::hardware::warpgroup::Accumulators;
use warpsmith_device::prelude::*;

use super::Tiling;

/// Gives whether this `warp` now has the whole sums of its rows. In each block another one does.
///
/// # Safety
/// The multiplying warps of all the cluster's blocks call it, when they have done with the stages for good.
#[inline(always)]
pub(super) unsafe fn add_up<L: Tiling, const WIDTH: usize>(
    sums: &mut Accumulators<WIDTH>,
    warp: usize,
) -> bool {
    let sums = sums.as_flattened_mut().as_chunks_mut::<4>().0;
    let (cells, first) = (shared![u128; ..], 32 * sums.len() * warp + thread::rank() % 32);
    let is_own = warp == block::idx().x % L::PARTS;
    // SAFETY: the stages have room for all the block's sums, and a word is any four floats. No block ends
    // before the second meeting.
    unsafe {
        let cell = |index: usize| cells.get_unchecked(first + 32 * index);
        // Another warp may still read the stages.
        block::sync();
        for (index, quad) in sums.iter().enumerate() {
            hint::unroll_fully();
            cell(index).set(transmute::<[f32; 4], u128>(*quad));
        }
        cluster::sync();
        if is_own {
            for (index, quad) in sums.iter_mut().enumerate() {
                hint::unroll_fully();
                // The order is fixed, so every run gives the same bits.
                let part = |part| transmute::<u128, [f32; 4]>(cluster::read(cell(index), part));
                let add = |a: [f32; 4], b: [f32; 4]| core::array::from_fn(|i| a[i] + b[i]);
                *quad = (1..L::PARTS).map(part).fold(part(0), add);
            }
        }
        cluster::sync();
    }
    is_own
}
