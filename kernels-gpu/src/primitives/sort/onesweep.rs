//! A pass that reads and writes each key once, for warps of 32 lanes and blocks that start in order.
//!
//! The digits of all passes are counted beforehand. In a pass, a block sorts its tile in shared
//! memory, so that the keys of one digit leave together, and learns where they go by looking back
//! over the counts of the tiles before it. It posts its own counts before it ranks the keys and
//! looks back only afterwards, when those of the others have long arrived.

use warpsmith_device::prelude::*;

use super::tile::{Tile, take_place};
use super::{DIGITS, Pass};
use crate::primitives::histogram::count;
use crate::primitives::order::Bits;
use crate::primitives::status::count_poll;
use crate::primitives::tiling::{rank, scan_lanes, unrolled, warp_rank};

const LANES: usize = 32;

/// A status word has a state in its two highest bits, and below them a count.
const STATE_SHIFT: u32 = 30;
/// The most keys in one launch.
pub const MAX_KEYS: usize = (1 << STATE_SHIFT) - 1;
/// The state of a tile's own count.
const OWN: u32 = 1 << STATE_SHIFT;
/// The state of a count that includes all earlier tiles. Odd passes flip this bit, and so take what
/// the pass before left for nothing.
const INCLUSIVE: u32 = 2 << STATE_SHIFT;

/// The threads in a block, where there is the shared memory for them.
///
/// Keys leave a tile in runs of a 256th of it, and short runs waste the memory's sectors. So wider
/// keys, and values, get a tile as large as lets two blocks share a multiprocessor.
pub const fn threads<K, V>() -> usize {
    if size_of::<(K, V)>() == 4 { 256 } else { 384 }
}

/// Counts each value of each byte of the keys, lowest byte first, in the halves of `u64`s.
#[kernel(max_threads = 1024)]
pub fn count_digits<K: Bits>(keys: &[K], magnitude: K, halves: &[Atomic<u32>], copies: u32) {
    count(keys, &halves.as_chunks().0[..size_of::<K>() * DIGITS], copies, |key, tally| {
        let key = key.fold(magnitude);
        unrolled!(for byte in 0..size_of::<K>() => {
            tally.add(byte * DIGITS + key.digit(8 * byte as u32) as usize);
        });
    });
}

/// Turns the `N` counts of each pass, one to a block, into the places where its digits start.
#[kernel(block = N)]
pub fn place_digits<const N: usize>(counts: &[Global<u64>], last_flip: u32) {
    let flip = if block::idx().x == grid::dim().x - 1 { last_flip } else { 0 };
    let own = &counts[block::idx().x * N + (rank() ^ flip as usize)];
    own.set(block::exclusive_scan(own.get(), 0, |a, b| a + b).0);
}

/// Moves `keys` and their `values` to their places by one digit, `ITEMS` to a thread. Keys of digit
/// `d` start at `starts[d]`, and `ends[d]` is set to where they end. `status` has a word for each
/// digit of each block, and is zero before the first pass.
///
/// # Safety
/// The launch is one-dimensional, with a block for each tile, and whole warps of 32 that make at
/// least [`DIGITS`] threads. `starts`, `ends` and `status` have their full lengths, and both outputs
/// have one length, which is at least that of the inputs.
#[kernel(max_threads = threads::<K, V>(), min_blocks = if size_of::<(K, V)>() == 4 { 4 } else { 2 })]
pub unsafe fn sweep<K: Bits, V: AnyBits, const ITEMS: usize>(
    keys: &[K],
    values: &[V],
    pass: Pass<K>,
    starts: &[u64],
    ends: &[Global<u64>],
    status: &[Atomic<u32>],
    sorted_keys: &[Global<K>],
    sorted_values: &[Global<V>],
) {
    let (words, key_cells, value_cells) = (shared![u32; ..], shared![K; ..], shared![V; ..]);
    let has_values = size_of::<V>() > 0;
    let offsets = shared![usize; DIGITS];
    let tile = Tile::new(words, key_cells, value_cells, ITEMS);
    let (tile_len, own_counters) = (tile.keys.len(), &tile.counters[warp_rank()]);

    let first = warp_rank() * LANES * ITEMS + warp::lane();
    let start = block::idx().x * tile_len + first;
    let mut own_keys = keys.load_runs_or::<1, ITEMS>(start, LANES, pass.last_key());
    let own_values = values.load_runs_or::<1, ITEMS>(start, LANES, V::from_words(|| 0));
    unrolled!(for turn in 0..DIGITS / LANES => {
        own_counters[turn * LANES + warp::lane() % LANES].set(0);
    });
    warp::sync();
    if pass.fold_in != K::ZERO {
        unrolled!(for [key] in &mut own_keys => {
            *key = key.fold(pass.fold_in);
        });
    }
    unrolled!(for [key] in own_keys => {
        own_counters[key.digit(pass.shift) as usize].atomic().fetch_add(1, Ordering::Relaxed);
    });
    block::sync();

    let status = Status { words: status, flip: if pass.shift & 8 == 0 { 0 } else { INCLUSIVE } };
    let digit = (rank() ^ pass.flip as usize) % DIGITS;
    let (count, place) = place_counters(&tile, digit, status);
    block::sync();

    // The optimiser would keep each key's digit from above, and run out of registers.
    let shift = warp::shuffle(pass.shift, 0);
    unrolled!(for item in 0..ITEMS => {
        let [key] = own_keys[item];
        let place = take_place(own_counters, key.digit(shift)) as usize;
        // SAFETY: the tile's keys were counted, and each takes one of as many places.
        unsafe {
            tile.keys.get_unchecked(place).set(key);
            if has_values {
                tile.values.get_unchecked(place).set(own_values[item][0]);
            }
        }
    });

    if rank() < DIGITS {
        // Where the keys go if this thread is ended while it waits, after a panic.
        offsets[digit].set(0);
        let digit_start = starts[digit];
        let before = status.look_back();
        status.post(INCLUSIVE, before.wrapping_add(count));
        // With true counts the limit changes nothing. It stands in for a check on every key.
        let in_tile = tile_len.min(keys.len() - block::idx().x * tile_len);
        let existing = (count as usize).min(in_tile.saturating_sub(place as usize));
        let start = (digit_start + u64::from(before)).min((sorted_keys.len() - existing) as u64);
        offsets[digit].set((start as usize).wrapping_sub(place as usize));
        if block::idx().x == grid::dim().x - 1 {
            ends[digit].set(start + u64::from(count));
        }
    }
    block::sync();

    let span = (ITEMS - 1) * LANES + 1;
    let own_keys = &tile.keys[first..][..span];
    let own_values = if has_values { &tile.values[first..][..span] } else { &[] };
    let write = |place: usize| {
        let key = own_keys[place].get();
        let offset = offsets[key.digit(shift) as usize].get();
        // SAFETY: each digit's offset keeps its keys within the outputs.
        unsafe {
            cell(sorted_keys, first + place, offset).set(key.fold(pass.fold_out));
            if has_values {
                cell(sorted_values, first + place, offset).set(own_values[place].get());
            }
        }
    };
    let left = keys.len().saturating_sub(start);
    if left >= span {
        unrolled!(for item in 0..ITEMS => {
            write(item * LANES);
        });
    } else {
        for place in (0..left).step_by(LANES) {
            hint::unroll::<1>();
            write(place);
        }
    }
}

/// The cell at `place + offset`, summed so that all but the offset is worked out once.
///
/// # Safety
/// The wrapping sum is in bounds.
#[inline(always)]
unsafe fn cell<T>(cells: &[Global<T>], place: usize, offset: usize) -> &Global<T> {
    // SAFETY: the caller's promise.
    unsafe { &*cells.as_ptr().wrapping_add(place).wrapping_add(offset) }
}

/// Posts the tile's count of this thread's digit, and replaces each warp's by the place in the tile
/// where its keys of that digit start. Gives the count, and the place of the first.
#[inline(always)]
fn place_counters<K, V>(tile: &Tile<'_, K, V>, digit: usize, status: Status<'_>) -> (u32, u32) {
    let totals = shared![u32; DIGITS / LANES];
    let has_digit = rank() < DIGITS;
    let (mut count, mut place) = (0, 0);
    if has_digit {
        count = tile.count(digit);
        status.post(OWN, count);
        let through = scan_lanes(count, |a, b| a + b);
        place = through - count;
        if warp::lane() == LANES - 1 {
            totals[warp_rank()].set(through);
        }
    }
    block::sync();
    if has_digit {
        unrolled!(for (warp, total) in totals.iter().enumerate() => {
            place += if warp < warp_rank() { total.get() } else { 0 };
        });
        tile.start_at(digit, place);
    }
    (count, place)
}

/// The status words of this thread's digit.
#[derive(Clone, Copy)]
struct Status<'a> {
    words: &'a [Atomic<u32>],
    flip: u32,
}

impl Status<'_> {
    #[inline(always)]
    fn post(self, state: u32, count: u32) {
        let word = &self.words[block::idx().x * DIGITS + rank()];
        word.store((state ^ self.flip) | count, Ordering::Relaxed);
    }

    /// The keys of this digit in earlier tiles. Tiles finish many times faster than a load returns,
    /// so it reads several of them at once.
    #[inline(always)]
    fn look_back(self) -> u32 {
        const BATCH: usize = 4;
        let (mut end, mut before, mut polls) = (block::idx().x as u32, 0u32, 0);
        loop {
            let mut words = [INCLUSIVE; BATCH];
            unrolled!(for (back, word) in (1..).zip(&mut words) => {
                let index = (end.wrapping_sub(back) as usize) * DIGITS + rank();
                if let Some(cell) = self.words.get(index) {
                    *word = cell.load(Ordering::Relaxed) ^ self.flip;
                }
            });
            let mut state = OWN;
            unrolled!(for word in words => {
                if state == OWN {
                    state = word & (OWN | INCLUSIVE);
                    if state != 0 {
                        before = before.wrapping_add(word & MAX_KEYS as u32);
                        end = end.wrapping_sub(1);
                    }
                }
            });
            match state {
                OWN => {}
                0 => count_poll(&mut polls),
                _ => return before,
            }
        }
    }
}
