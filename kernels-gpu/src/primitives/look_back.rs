//! Gives each block the total of all before it within one launch, by look-back in a fixed tree.
//!
//! Decoupled look-back stops at whichever earlier block happens to have finished, so its float sums
//! differ between runs. Here a block's index alone decides how the totals are grouped.
//!
//! The tree's leaves are the blocks' totals, and a node has as many children as a warp has lanes.
//! On each level a block reads two *windows*, each with a warp of its own: the earlier nodes of its
//! own group, and the whole group before that. All earlier groups are read a level higher. A node
//! is posted by the first block that has its children as a window, a whole group of blocks before
//! any needs it, so a block seldom waits for anything but the leaves.
//!
//! Not every device promises to run an earlier block while a later one waits. There the host builds
//! the same tree in launches of its own; see [`Stage`].

use warpsmith_device::prelude::*;

use super::status::{count_poll, post, read, words};
use super::tiling::{MAX_WARPS, fold_warps, rank, scan_lanes, warp_index, warp_rank, warps};

/// Enough for 2^31 blocks with warps of 4 lanes.
const MAX_LEVELS: usize = 16;

/// What a launch does with the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Plain)]
pub enum Stage {
    /// It posts the nodes, waits for those that it needs, and writes the results.
    SinglePass,
    /// It only posts the leaves, for [`combine_level`] to build on.
    Leaves,
    /// It finds the tree whole, and writes the results without waiting.
    Results,
}

/// One launch's part in a look-back.
#[derive(Clone, Copy, Debug, Plain)]
pub struct LookBack {
    /// What the launch does.
    pub stage: Stage,
    /// What marks the nodes of this tree.
    pub tag: u16,
    /// The tree's [`levels`].
    pub levels: u32,
    /// How many elements ahead of its own a block prefetches the input.
    pub ahead: usize,
}

/// The levels of the tree that some block reads.
pub fn levels(blocks: usize, lanes: usize) -> u32 {
    let above = |before: &usize| (before / lanes).checked_sub(1);
    let before = core::iter::successors(blocks.checked_sub(1), above);
    before.take_while(|&before| before > 0).count() as u32
}

/// The status words of a tree of `T`s.
pub const fn tree_words<T>(blocks: usize) -> usize {
    2 * blocks * words::<T>()
}

impl LookBack {
    /// Given each warp's `total`, combines those of all warps of the launch before this one.
    #[inline(always)]
    pub(super) fn before_warp<T: AnyBits>(
        self,
        status: &[Atomic<u32>],
        total: T,
        identity: T,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let (totals, windows) = (shared![T; MAX_WARPS], shared![[T; 2]; MAX_LEVELS]);
        if warp::lane() == 0 {
            totals[warp_rank() % MAX_WARPS].set(total);
        }
        block::sync();
        let is_first = warp_rank() == 0;
        let counted = if is_first { warps() } else { warp_rank() };
        let in_block = fold_warps(totals, counted, identity, &op);
        if rank() == 0 && self.stage != Stage::Results {
            post(status, block::idx().x as u32, in_block, self.tag);
        }
        if self.stage == Stage::Leaves {
            return None;
        }

        let (windows, mut window) = (&windows[..MAX_LEVELS.min(self.levels as usize)], warp_rank());
        while let Some(of_level) = windows.get(window / 2) {
            hint::unroll::<1>();
            let total = self.combine_window(status, window as u32, identity, &op);
            if is_last_lane() {
                of_level[window % 2].set(total);
            }
            window += warps();
        }
        block::sync();
        let mut before = if is_first { identity } else { in_block };
        for [own_group, previous_group] in windows {
            hint::unroll::<1>();
            before = op(op(previous_group.get(), own_group.get()), before);
        }
        Some(before)
    }

    /// Combines a window's nodes into the last lane. A whole warp calls it.
    #[inline(always)]
    fn combine_window<T: AnyBits>(
        self,
        status: &[Atomic<u32>],
        window: u32,
        identity: T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let (lanes, level, is_previous) = (warp::size() as u32, window / 2, window % 2 == 1);
        // The nodes that this block must cover from this level up, and whether it is the first
        // block that has the previous group as a window.
        let mut before = block::idx().x as u32;
        let mut is_first = before.is_multiple_of(lanes);
        for _ in 0..level {
            hint::unroll::<1>();
            before = (before / lanes).saturating_sub(1);
            is_first &= before.is_multiple_of(lanes);
        }
        // The group before the first has indices that wrap around, and so is empty.
        let group = (before / lanes).wrapping_sub(is_previous.into());
        let node = group.wrapping_mul(lanes).wrapping_add(warp::lane() as u32);
        let (exists, is_single_pass) = (node < before, self.stage == Stage::SinglePass);
        let slot = |level, node| slot(grid::dim().x as u32, level, node);

        let (mut total, mut is_there, mut polls) = (identity, !exists, 0u32);
        loop {
            hint::unroll::<1>();
            if !is_there {
                (total, is_there) = read(status, slot(level, node), self.tag);
            }
            if !is_single_pass || warp::all(is_there) {
                break;
            }
            count_poll(&mut polls);
        }
        let total = scan_lanes(total, op);
        if is_single_pass & is_previous & is_first & exists & is_last_lane() {
            post(status, slot(level + 1, node / lanes), total, self.tag);
        }
        total
    }
}

/// Posts the nodes above `level` in the tree of `blocks` leaves, with a warp for each.
#[kernel(max_threads = 1024)]
pub fn combine_level<T: AnyBits, F: Fn(T, T) -> T>(
    status: &[Atomic<u32>],
    blocks: u32,
    level: u32,
    tag: u16,
    op: F,
) {
    let (lanes, group) = (warp::size() as u32, warp_index() as u32);
    if group < blocks >> (lanes.ilog2() * (level + 1)) {
        let node = group * lanes + warp::lane() as u32;
        let total = scan_lanes(read(status, slot(blocks, level, node), tag).0, op);
        if is_last_lane() {
            post(status, slot(blocks, level + 1, group), total, tag);
        }
    }
}

/// Where a node lies. Each level has half the room of the one below, which is more than it needs
/// but takes no register to track.
#[inline(always)]
fn slot(blocks: u32, level: u32, node: u32) -> u32 {
    2 * blocks - ((2 * blocks) >> level) + node
}

#[inline(always)]
fn is_last_lane() -> bool {
    warp::lane() == warp::size() - 1
}
