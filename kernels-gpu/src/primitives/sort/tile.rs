//! The shared memory in which a block sorts a tile of keys by one digit.

use warpsmith_device::prelude::*;

use super::DIGITS;
use crate::primitives::tiling::warps;

/// The dynamic shared memory of a block: each warp's counters, the keys, and the values.
pub const fn shared_bytes<K, V>(warps: usize, keys: usize) -> usize {
    warps * DIGITS * size_of::<u32>() + keys * (size_of::<K>() + size_of::<V>())
}

/// The parts of that memory.
pub(super) struct Tile<'a, K, V> {
    pub counters: &'a [[Shared<u32>; DIGITS]],
    pub keys: &'a [Shared<K>],
    /// Empty for values of no size.
    pub values: &'a [Shared<V>],
}

impl<'a, K, V> Tile<'a, K, V> {
    /// Takes three views of all the dynamic shared memory.
    #[inline(always)]
    pub fn new(
        words: &'a [Shared<u32>],
        keys: &'a [Shared<K>],
        values: &'a [Shared<V>],
        per_thread: usize,
    ) -> Self {
        let len = block::dim().x * per_thread;
        let keys_start = shared_bytes::<K, ()>(warps(), 0) / size_of::<K>();
        let values_start = shared_bytes::<K, ()>(warps(), len).checked_div(size_of::<V>());
        Self {
            counters: words[..warps() * DIGITS].as_chunks().0,
            keys: &keys[keys_start..][..len],
            values: values_start.map_or(&[], |start| &values[start..][..len]),
        }
    }

    /// The sum of the warps' counts of `digit`.
    #[inline(always)]
    pub fn count(&self, digit: usize) -> u32 {
        let mut count = 0;
        for of_warp in self.counters {
            hint::unroll::<4>();
            count += of_warp[digit].get();
        }
        count
    }

    /// Replaces each warp's count of `digit` by where its keys start, if the first's do at `place`.
    #[inline(always)]
    pub fn start_at(&self, digit: usize, mut place: u32) {
        for of_warp in self.counters {
            hint::unroll::<4>();
            let own = of_warp[digit].get();
            of_warp[digit].set(place);
            place += own;
        }
    }
}

/// The place of a key with this `digit`, after those of earlier calls and lower lanes.
#[inline(always)]
pub(super) fn take_place(counters: &[Shared<u32>; DIGITS], digit: u32) -> u32 {
    let peers = warp::match_any(digit as u8);
    let counter = &counters[digit as usize];
    let place = counter.get() + (peers & ((1 << warp::lane()) - 1)).count_ones();
    warp::sync();
    if peers >> warp::lane() == 1 {
        counter.set(place + 1);
    }
    warp::sync();
    place
}
