//! Stable radix sort, a byte at a time from the lowest.
//!
//! Keys are sorted as bits. The first pass folds floats into the order of signed integers, and the
//! last unfolds them; a sign only changes the order in which the last pass lays its digits out.

pub mod onesweep;
pub mod serial;
pub mod tile;
pub mod tiled;

use warpsmith_device::prelude::*;

use super::order::Bits;

/// The values of a digit.
pub const DIGITS: usize = 256;

/// One pass over keys of the type `K`.
#[derive(Clone, Copy, Debug, Plain)]
pub struct Pass<K> {
    /// The bits below the digit.
    pub shift: u32,
    /// Flipping these bits of a digit gives its place among the digits.
    pub flip: u32,
    /// The mask with which keys are [folded](Bits::fold) as they are read.
    pub fold_in: K,
    /// The same, as they are written.
    pub fold_out: K,
}

impl<K: Bits> Pass<K> {
    /// The pass for byte `index` of keys that may be `signed`, and that have a float's `magnitude`.
    pub fn new(index: usize, signed: bool, magnitude: K) -> Self {
        let is_last = index == size_of::<K>() - 1;
        Self {
            shift: 8 * index as u32,
            flip: if signed && is_last { 0x80 } else { 0 },
            fold_in: if index == 0 { magnitude } else { K::ZERO },
            fold_out: if is_last { magnitude } else { K::ZERO },
        }
    }

    /// The place among the digits of a folded key's digit.
    #[inline(always)]
    fn place(self, key: K) -> usize {
        (key.digit(self.shift) ^ self.flip) as usize % DIGITS
    }

    /// A key, not yet folded, whose digit has the last place. Those that fill a tile stay at its end.
    #[inline(always)]
    fn last_key(self) -> K {
        let folded = if self.flip == 0 { !K::ZERO } else { !K::SIGN };
        folded.fold(self.fold_in)
    }
}

/// Sets each element to its index.
#[kernel]
pub fn number<I: Plain + From<u64>>(indices: Disjoint<I>) {
    for (index, element) in indices {
        *element = (index as u64).into();
    }
}
