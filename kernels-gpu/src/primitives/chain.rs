//! Carries a running total from block to block within one launch, by decoupled look-back.
//!
//! Each block posts its own total as soon as it has it. It then adds up those of the blocks before
//! it, a warp's worth at a time, until it meets one that has posted the total of all up to itself.
//!
//! That waits for earlier blocks, which not every device promises to run. There the host launches the
//! kernel twice: the first launch only posts totals, so the second finds all that it needs.

use warpsmith_device::prelude::*;

use super::board::{post, read, words};
use super::tiling::{MAX_WARPS, fold_warps, last_lane, rank, scan_lanes, warp_rank, warps};

/// What a launch does with the board.
#[derive(Clone, Copy, Debug, Plain)]
pub struct Chain {
    /// The tag of a block's own total. The next one marks a total that includes all earlier blocks.
    pub tag: u32,
    /// Whether blocks end once they have posted their own totals.
    pub totals_only: bool,
    /// How many elements ahead of its own a block prefetches the input.
    pub ahead: usize,
}

/// The words of the board that each block needs. A total of one word is replaced by the inclusive
/// one; a longer one could then be read half replaced, so it has a place for each.
pub const fn words_per_block<T>() -> usize {
    if words::<T>() == 1 { 1 } else { 2 * words::<T>() }
}

impl Chain {
    /// Given each warp's `total`, combines those of all warps of the launch before this one.
    #[inline(always)]
    pub(super) fn before_warp<T: AnyBits>(
        self,
        board: &[Atomic<u64>],
        total: T,
        identity: T,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let (totals, before_block) = (shared![T; MAX_WARPS], shared![T]);
        if warp::lane() == 0 {
            totals[warp_rank() % MAX_WARPS].set(total);
        }
        block::sync();
        let is_first = warp_rank() == 0;
        let counted = if is_first { warps() } else { warp_rank() };
        let mut in_block = fold_warps(totals, counted, identity, &op);
        let own = block::idx().x * words_per_block::<T>();
        if rank() == 0 {
            post(board, own, in_block, self.tag);
        }
        if self.totals_only {
            return None;
        }
        if is_first {
            let before = self.look_back(board, identity, &op);
            if rank() == 0 {
                let inclusive = own + words_per_block::<T>() - words::<T>();
                post(board, inclusive, op(before, in_block), self.tag + 1);
                before_block.set(before);
            }
            in_block = identity;
        }
        block::sync();
        Some(op(before_block.get(), in_block))
    }

    /// Combines the totals of the blocks before this one. A whole warp calls it.
    #[inline(always)]
    fn look_back<T: AnyBits>(
        self,
        board: &[Atomic<u64>],
        identity: T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let (mut end, mut before) = (block::idx().x, identity);
        loop {
            let (total, tag) = match (end + warp::lane()).checked_sub(warp::size()) {
                Some(block) => self.posted(board, block),
                None => (identity, self.tag + 1),
            };
            let (inclusive, missing) = (warp::ballot(tag > self.tag), warp::ballot(tag < self.tag));
            // The higher mask has the later block: only those after the last inclusive one matter.
            if missing > inclusive {
                thread::pause(0);
                continue;
            }
            let counted = if inclusive >> warp::lane() <= 1 { total } else { identity };
            before = op(last_lane(scan_lanes(counted, &op)), before);
            if inclusive != 0 {
                return before;
            }
            end -= warp::size();
        }
    }

    /// The most that `block` has posted, with its tag.
    #[inline(always)]
    fn posted<T: AnyBits>(self, board: &[Atomic<u64>], block: usize) -> (T, u32) {
        let at = block * words_per_block::<T>();
        let own = read(board, at);
        if words::<T>() == 1 {
            return own;
        }
        let inclusive = read(board, at + words::<T>());
        if inclusive.1 > self.tag { inclusive } else { own }
    }
}
