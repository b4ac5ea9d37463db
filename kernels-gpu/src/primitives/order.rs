//! Numbers as bits, so that one kernel orders the unsigned, signed and float types of its width.

use core::ops::{BitAnd, BitXor, Not, Shr};

use warpsmith_device::prelude::*;

/// `u32` or `u64`.
pub trait Bits:
    AnyBits
    + Ord
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shr<u32, Output = Self>
{
    /// No bit.
    const ZERO: Self;
    /// The highest bit.
    const SIGN: Self;
    /// The bits of the float of this width that is infinite.
    const INFINITY: Self;

    /// The highest bit in every place.
    fn spread_sign(self) -> Self;
    /// The eight bits from `shift` up.
    fn digit(self, shift: u32) -> u32;

    /// Flips the bits of `mask` if the sign is set. With all bits but the sign, this takes a
    /// float's `total_cmp` order to that of signed integers, and back.
    #[inline(always)]
    fn fold(self, mask: Self) -> Self {
        self ^ (self.spread_sign() & mask)
    }
}

macro_rules! bits {
    ($($bits:ident $float:ident),*) => {$(
        impl Bits for $bits {
            const ZERO: Self = 0;
            const SIGN: Self = 1 << (Self::BITS - 1);
            const INFINITY: Self = $float::INFINITY.to_bits();

            #[inline(always)]
            fn spread_sign(self) -> Self {
                (self.cast_signed() >> (Self::BITS - 1)).cast_unsigned()
            }

            #[inline(always)]
            fn digit(self, shift: u32) -> u32 {
                (self.wrapping_shr(shift) as u8).into()
            }
        }
    )*};
}
bits!(u32 f32, u64 f64);

/// An order on numbers that are given as bits, in which NaN comes last.
#[derive(Clone, Copy, Debug, Plain)]
pub struct Order<B> {
    /// All but the sign for floats, and nothing for integers.
    pub magnitude: B,
    /// The bits to flip after folding: the sign of a signed type, and all for a descending order.
    pub flip: B,
}

impl<B: Bits> Order<B> {
    /// The unsigned number that has the place of `number` in the order.
    #[inline(always)]
    pub(super) fn key(self, number: B) -> B {
        let is_nan = number & self.magnitude > B::INFINITY;
        if is_nan { !B::ZERO } else { number.fold(self.magnitude) ^ self.flip }
    }

    /// The number that has this key.
    #[inline(always)]
    pub(super) fn number(self, key: B) -> B {
        (key ^ self.flip).fold(self.magnitude)
    }
}
