//! The kernel of `pipeline`.

use warpsmith_device::prelude::*;

/// Hashes every word in place.
#[kernel]
pub fn hash_all(words: Disjoint<u32>) {
    for (_, word) in words {
        *word = hash(*word);
    }
}

/// Stirs the bits of `word`.
pub fn hash(word: u32) -> u32 {
    (0..4).fold(word, |word, _| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d))
}
