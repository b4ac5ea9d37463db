use core::ops::Neg;

use crate::AnyBits;

/// What an [`Atomic`](super::Atomic) can hold: an integer of up to 64 bits, `f32` or `f64`.
pub trait AtomicValue: AnyBits + Word {}

/// The integers among [`AtomicValue`].
pub trait AtomicInteger: AtomicValue {}

pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// A value as the atomic intrinsics take it. Unnameable outside, which seals [`AtomicValue`].
pub trait Word: Sized {
    const BITS: u32 = size_of::<Self>() as u32 * 8;
    const KIND: Kind;

    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
    fn negated(self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! words {
    ($kind:ident, $negate:ident: $($ty:ident $bits:ident),*) => {$(
        impl AtomicValue for $ty {}

        impl Word for $ty {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn to_word(self) -> u64 {
                $bits::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }

            #[inline(always)]
            fn negated(self) -> Self {
                self.$negate()
            }

            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

macro_rules! integers {
    ($kind:ident: $($ty:ident $bits:ident),*) => {
        words!($kind, wrapping_neg: $($ty $bits),*);
        $(impl AtomicInteger for $ty {})*
    };
}

integers!(Unsigned: u8 u8, u16 u16, u32 u32, u64 u64, usize u64);
integers!(Signed: i8 u8, i16 u16, i32 u32, i64 u64, isize u64);
words!(Float, neg: f32 u32, f64 u64);
