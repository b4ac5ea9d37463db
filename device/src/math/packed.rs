//! Pairs of 16-bit floats, which the GPU computes on together.

use core::ops::{Add, Mul, Neg, Sub};

use half::{bf16, f16};
use warpsmith_image::abi::code;

use crate::{AnyBits, Plain, sys};

macro_rules! pair {
    ($name:ident, $half:ident, $format:ident) => {
        #[doc = concat!("Two `", stringify!($half), "` values in one word, as they lie in memory.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name(u32);

        // SAFETY: it is a `u32`.
        unsafe impl Plain for $name {
            crate::plain::opaque!(stringify!($name));
            const PADDED: bool = false;
            const __ANY_BITS: bool = true;
        }
        // SAFETY: as above.
        unsafe impl AnyBits for $name {}

        impl $name {
            /// The pair of `first` and `second`.
            #[inline(always)]
            pub fn new(first: $half, second: $half) -> Self {
                Self(u32::from(first.to_bits()) | u32::from(second.to_bits()) << 16)
            }

            /// The nearest pair to two `f32` values.
            #[inline(always)]
            pub fn from_f32([first, second]: [f32; 2]) -> Self {
                // Two single conversions take eight times as long.
                #[cfg(target_arch = "nvptx64")]
                if sys::arch() >= 80 {
                    let word;
                    // SAFETY: it only computes, and the architecture has it.
                    unsafe {
                        core::arch::asm!(
                            concat!("cvt.rn.", stringify!($half), "x2.f32 {}, {}, {};"),
                            out(reg32) word,
                            in(reg32) second,
                            in(reg32) first,
                            options(pure, nomem),
                        );
                    }
                    return Self(word);
                }
                Self::new($half::from_f32(first), $half::from_f32(second))
            }

            /// The two values.
            #[inline(always)]
            pub fn to_array(self) -> [$half; 2] {
                [$half::from_bits(self.0 as u16), $half::from_bits((self.0 >> 16) as u16)]
            }

            /// The two values as `f32`.
            #[inline(always)]
            pub fn to_f32(self) -> [f32; 2] {
                self.to_array().map($half::to_f32)
            }

            /// The pair whose first value has the low bits of `word`.
            #[inline(always)]
            pub const fn from_bits(word: u32) -> Self {
                Self(word)
            }

            /// The word whose low bits are the first value's.
            #[inline(always)]
            pub const fn to_bits(self) -> u32 {
                self.0
            }

            /// `self * a + b`, rounded once.
            #[inline(always)]
            pub fn mul_add(self, a: Self, b: Self) -> Self {
                Self(sys::packed_half(code::$format, code::MUL_ADD, self.0, a.0, b.0))
            }

            pair!(@binary $format, pub min MIN, "The lesser in each place, ignoring NaN.");
            pair!(@binary $format, pub max MAX, "The greater in each place, ignoring NaN.");
        }

        pair!(@operators $name, $format: Add add ADD, Sub sub SUB, Mul mul MUL);

        impl Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(self.0 ^ 0x8000_8000)
            }
        }
    };
    (@operators $name:ident, $format:ident: $($operator:ident $method:ident $op:ident),*) => {$(
        impl $operator for $name {
            type Output = Self;

            pair!(@binary $format, $method $op, "Computes in each place.");
        }
    )*};
    (@binary $format:ident, $vis:vis $method:ident $op:ident, $doc:literal) => {
        #[doc = $doc]
        #[inline(always)]
        $vis fn $method(self, other: Self) -> Self {
            Self(sys::packed_half(code::$format, code::$op, self.0, other.0, 0))
        }
    };
}

pair!(F16x2, f16, F16);
pair!(Bf16x2, bf16, BF16);
