//! The ways in which the threads of a block pass words to one another.

use warpsmith_device::prelude::*;
use warpsmith_device::warp::Group;

/// The threads in a block.
pub const BLOCK: usize = 64;

/// Gives each thread a word made from those of its warp or block.
#[derive(Clone, Copy, Debug)]
pub enum Exchange {
    /// From the lane this far before.
    Up(usize),
    /// From the lane this far after.
    Down(usize),
    /// From the lane that differs in these bits.
    Xor(usize),
    /// From the lane that the word itself names.
    ShuffleByValue,
    /// The lanes whose word is odd.
    Ballot,
    /// The warp's greatest.
    WarpMax,
    /// The sum up to this lane.
    WarpScan,
    /// From the thread at this odd multiple of the rank, through shared memory.
    Permute(usize),
    /// The sum of the words that agree in their low bits, by shared atomics.
    Histogram,
    /// The threads whose word is odd.
    Count,
    /// The block's sum.
    BlockSum,
}

impl Exchange {
    /// What a thread gets for its `word`, added to that word.
    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    pub fn apply(self, word: u32) -> u32 {
        let (warp, rank) = (Group::warp(), thread::rank());
        word.rotate_left(7).wrapping_add(match self {
            Self::Up(distance) => warp.shuffle_up(word, distance),
            Self::Down(distance) => warp.shuffle_down(word, distance),
            Self::Xor(bits) => warp.shuffle_xor(word, bits),
            Self::ShuffleByValue => warp.shuffle(word, word as usize),
            Self::Ballot => warp.ballot(word & 1 == 1),
            Self::WarpMax => warp.reduce(word, u32::max),
            Self::WarpScan => warp.inclusive_scan(word, u32::wrapping_add),
            Self::Permute(by) => {
                let slots = shared![u32; BLOCK];
                slots[rank].set(word);
                block::sync();
                let other = slots[rank * by % BLOCK].get();
                block::sync();
                other
            }
            Self::Histogram => {
                let bins = shared![u32; BLOCK];
                bins[rank].set(0);
                block::sync();
                bins[word as usize % 8].atomic().fetch_add(word, Ordering::Relaxed);
                block::sync();
                let sum = bins[word as usize % 8].get();
                block::sync();
                sum
            }
            Self::Count => block::sync_count(word & 1 == 1) as u32,
            Self::BlockSum => block::reduce(word, u32::wrapping_add),
        })
    }

    /// What [`apply`](Self::apply) must give to thread `rank`, from all of its block's `words`.
    pub fn expected(self, words: &[u32], rank: usize, warp_size: usize) -> u32 {
        let (word, lane) = (words[rank], rank % warp_size);
        let warp = &words[rank - lane..][..warp_size];
        let sum = |words: &[u32], keep: &dyn Fn(u32) -> bool| {
            words.iter().filter(|&&w| keep(w)).fold(0, |sum, w| w.wrapping_add(sum))
        };
        word.rotate_left(7).wrapping_add(match self {
            Self::Up(distance) => warp[lane.checked_sub(distance).unwrap_or(lane)],
            Self::Down(distance) => *warp.get(lane + distance).unwrap_or(&word),
            Self::Xor(bits) => warp[lane ^ bits],
            Self::ShuffleByValue => warp[word as usize % warp_size],
            Self::Ballot => warp.iter().rev().fold(0, |bits, w| bits << 1 | w & 1),
            Self::WarpMax => warp.iter().copied().fold(0, u32::max),
            Self::WarpScan => sum(&warp[..=lane], &|_| true),
            Self::Permute(by) => words[rank * by % BLOCK],
            Self::Histogram => sum(words, &|w| w % 8 == word % 8),
            Self::Count => words.iter().map(|w| w & 1).sum(),
            Self::BlockSum => sum(words, &|_| true),
        })
    }
}
