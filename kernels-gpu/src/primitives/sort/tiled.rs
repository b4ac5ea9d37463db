//! A pass for any GPU: its warps may have any size, and no block waits for another.
//!
//! Each block counts the digits of its own chunk of the keys, a scan turns the counts into places,
//! and each block moves its chunk a tile at a time. It sorts a tile in shared memory first, so that
//! the keys of one digit leave together.

use warpsmith_device::prelude::*;

use super::tile::{Tile, take_place};
use super::{DIGITS, Pass};
use crate::primitives::order::Bits;
use crate::primitives::tiling::{rank, unrolled, warp_rank};

/// A thread's keys in one tile: enough to outweigh clearing and summing its warp's counters.
pub const ITEMS: usize = 16;
/// No less than the shared memory that [`move_tiles`] has besides its tile.
pub const STATIC_SHARED_BYTES: usize = 2 * DIGITS * size_of::<usize>() + 256;

/// Counts each digit in each block's chunk, which is whole tiles long. The counts of one digit lie
/// together, in the digits' order. The very last is too high if the last tile is not full.
#[kernel(max_threads = DIGITS)]
pub fn count_tiles<K: Bits>(keys: &[K], chunk_len: usize, pass: Pass<K>, counts: &[Global<u64>]) {
    let counters = shared![u32; DIGITS];
    for_own_digits(|digit| counters[digit].set(0));
    block::sync();
    for_own_tiles(keys.len(), chunk_len, |start| {
        let own = keys.load_runs_or::<1, ITEMS>(start + rank(), block::dim().x, pass.last_key());
        unrolled!(for [key] in own => {
            counters[pass.place(key.fold(pass.fold_in))].atomic().fetch_add(1, Ordering::Relaxed);
        });
    });
    block::sync();
    for_own_digits(|digit| counts[in_table(digit)].set(counters[digit].get().into()));
}

/// Moves each chunk's keys and values to the `starts` that scanning its counts gave. A block has
/// whole warps, and its size divides [`DIGITS`].
#[kernel(max_threads = DIGITS)]
pub fn move_tiles<K: Bits, V: AnyBits>(
    keys: &[K],
    values: &[V],
    chunk_len: usize,
    pass: Pass<K>,
    starts: &[u64],
    sorted_keys: &[Global<K>],
    sorted_values: &[Global<V>],
) {
    let (words, key_cells, value_cells) = (shared![u32; ..], shared![K; ..], shared![V; ..]);
    let tile = Tile::new(words, key_cells, value_cells, ITEMS);
    let (own_counters, has_values) = (&tile.counters[warp_rank()], size_of::<V>() > 0);
    // Where each digit's next key goes, and how far from their places in the tile its keys go.
    let (next, offsets) = (shared![usize; DIGITS], shared![usize; DIGITS]);
    for_own_digits(|digit| next[digit].set(starts[in_table(digit)] as usize));

    for_own_tiles(keys.len(), chunk_len, |start| {
        let (first, lanes) = (start + warp_rank() * warp::size() * ITEMS, warp::size());
        let mut own_keys =
            keys.load_runs_or::<1, ITEMS>(first + warp::lane(), lanes, pass.last_key());
        let own_values =
            values.load_runs_or::<1, ITEMS>(first + warp::lane(), lanes, V::from_words(|| 0));
        for turn in 0..DIGITS / lanes {
            own_counters[(turn * lanes + warp::lane()) % DIGITS].set(0);
        }
        warp::sync();
        let mut places = [0; ITEMS];
        unrolled!(for ([key], place) in own_keys.iter_mut().zip(&mut places) => {
            *key = key.fold(pass.fold_in);
            *place = take_place(own_counters, pass.place(*key) as u32);
        });
        block::sync();

        let mut placed = 0;
        for_own_digits(|digit| {
            let count = tile.count(digit);
            let (before, total) = block::exclusive_scan(count, 0, |a, b| a + b);
            tile.start_at(digit, placed + before);
            offsets[digit].set(next[digit].get().wrapping_sub((placed + before) as usize));
            next[digit].update(|next| next + count as usize);
            placed += total;
        });
        block::sync();

        unrolled!(for item in 0..ITEMS => {
            let [key] = own_keys[item];
            let place = (own_counters[pass.place(key)].get() + places[item]) as usize;
            tile.keys[place].set(key);
            if has_values {
                tile.values[place].set(own_values[item][0]);
            }
        });
        block::sync();

        let (mut place, existing) = (rank(), tile.keys.len().min(keys.len() - start));
        while place < existing {
            hint::unroll::<4>();
            let key = tile.keys[place].get();
            let to = offsets[pass.place(key)].get().wrapping_add(place);
            sorted_keys[to].set(key.fold(pass.fold_out));
            if has_values {
                sorted_values[to].set(tile.values[place].get());
            }
            place += block::dim().x;
        }
    });
}

/// The index of this block's count of `digit`.
#[inline(always)]
fn in_table(digit: usize) -> usize {
    digit * grid::dim().x + block::idx().x
}

/// Shares the digits out in order, with as many turns for each thread.
#[inline(always)]
fn for_own_digits(mut f: impl FnMut(usize)) {
    let mut first = 0;
    while first < DIGITS {
        hint::unroll::<1>();
        f((first + rank()) % DIGITS);
        first += block::dim().x;
    }
}

/// Calls `f` with the start of each tile in this block's chunk of `len` keys.
#[inline(always)]
fn for_own_tiles(len: usize, chunk_len: usize, mut f: impl FnMut(usize)) {
    let mut start = block::idx().x * chunk_len;
    let end = len.min(start + chunk_len);
    while start < end {
        hint::unroll::<1>();
        f(start);
        start += block::dim().x * ITEMS;
    }
}
