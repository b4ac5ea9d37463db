//! The types that the kernels compute with.

use core::num::NonZero;

use warpsmith_device::prelude::*;

/// A parameter with padding and fields of every size.
#[derive(Clone, Copy, Debug, Default, Plain)]
#[expect(missing_docs, reason = "the values are arbitrary")]
pub struct Params {
    pub byte: u8,
    pub word: u64,
    pub short: i16,
    pub real: f32,
    pub small: [u8; 3],
    /// Which of the cases the CPU device runs.
    pub case: u32,
}

/// Folds a value into a hash.
pub trait Mix {
    /// The new hash.
    fn mix(self, hash: u32) -> u32;
}

/// Hides what Rust leaves open about floats.
pub trait Tidy {
    /// Itself, or one particular number if it is a NaN.
    fn tidy(self) -> Self;
}

macro_rules! mix_words {
    ($($ty:ty: $($shift:literal)*;)*) => {$(
        impl Mix for $ty {
            fn mix(self, mut hash: u32) -> u32 {
                $(hash = (hash.rotate_left(13) ^ (self >> $shift) as u32).wrapping_mul(0x9E37_79B1);)*
                hash
            }
        }
    )*};
}
mix_words! {
    u8: 0; i8: 0; u16: 0; i16: 0; u32: 0; i32: 0;
    u64: 0 32; i64: 0 32; usize: 0 32; u128: 0 32 64 96; i128: 0 32 64 96;
}

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Tidy for $ty {
            fn tidy(self) -> Self {
                if self.is_nan() { 123.0 } else { self }
            }
        }

        impl Mix for $ty {
            fn mix(self, hash: u32) -> u32 {
                self.tidy().to_bits().mix(hash)
            }
        }
    )*};
}
floats!(f32, f64);

/// A struct with padding.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the values are arbitrary")]
pub struct Record {
    pub tag: u8,
    pub wide: i64,
    pub real: f32,
    pub parts: [u16; 3],
}

impl Record {
    /// Changes every field.
    pub fn stir(mut self, by: u32) -> Self {
        self.parts[by as usize % 3] ^= self.wide as u16;
        Self {
            tag: self.tag.wrapping_add(by as u8),
            wide: self.wide >> (by % 8),
            real: -self.real,
            ..self
        }
    }

    /// The same, by a real call.
    #[inline(never)]
    pub fn stir_apart(self, by: u32) -> Self {
        self.stir(by)
    }
}

impl Mix for Record {
    fn mix(self, hash: u32) -> u32 {
        self.parts
            .iter()
            .fold(self.tag.mix(self.wide.mix(self.real.mix(hash))), |hash, part| part.mix(hash))
    }
}

/// An enum with payloads of several sizes, and a niche.
#[expect(missing_docs, reason = "the values are arbitrary")]
pub enum Shape {
    Empty,
    Small(i8),
    Real(f64),
    Maybe(Option<NonZero<u32>>),
    Whole(Record),
}

impl Shape {
    /// Another variant.
    pub fn turn(self) -> Self {
        match self {
            Self::Empty | Self::Maybe(None) => Self::Small(-1),
            Self::Small(small) => Self::Real(small.into()),
            Self::Real(real) => Self::Maybe(NonZero::new(real as u32)),
            Self::Maybe(Some(by)) if by.get() == 1 => Self::Empty,
            Self::Maybe(some) => Self::Maybe(some),
            Self::Whole(record) => Self::Whole(record.stir(5)),
        }
    }

    /// The same, by a real call.
    #[inline(never)]
    pub fn turn_apart(self) -> Self {
        self.turn()
    }
}

impl Mix for Shape {
    fn mix(self, hash: u32) -> u32 {
        match self {
            Self::Empty => !hash,
            Self::Small(small) => small.mix(hash),
            Self::Real(real) => real.mix(hash),
            Self::Maybe(maybe) => maybe.map_or(9, NonZero::get).mix(hash),
            Self::Whole(record) => record.mix(hash),
        }
    }
}
