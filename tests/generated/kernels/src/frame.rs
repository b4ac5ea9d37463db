//! Enums and structs in a buffer, for which some bits are no value.

use warpsmith_device::prelude::*;

use crate::Mix;

/// An enum whose payloads overlap, and are valid for one variant but not for another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(u32)]
#[expect(missing_docs, reason = "the values are arbitrary")]
pub enum Cell {
    Number(u32),
    Letter(char),
    Pair(bool, u16),
    Wide(u64),
    #[default]
    Empty,
}

/// A struct that is stored whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(C)]
#[expect(missing_docs, reason = "the values are arbitrary")]
pub struct Span {
    pub start: u32,
    pub mark: char,
    pub is_open: bool,
}

/// One thread's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
#[repr(C)]
#[expect(missing_docs, reason = "the values are arbitrary")]
pub struct Frame {
    pub cells: [Cell; 2],
    pub span: Span,
}

impl Cell {
    /// Another variant.
    pub fn turn(self) -> Self {
        match self {
            Self::Number(number) => char::from_u32(number).map_or(Self::Empty, Self::Letter),
            Self::Letter(letter) => Self::Pair(letter.is_ascii_digit(), letter as u16),
            Self::Wide(wide) => Self::Number(wide as u32),
            Self::Pair(..) | Self::Empty => Self::Wide(7),
        }
    }

    fn decode(words: &[u32]) -> Option<Self> {
        Some(match words[0] {
            0 => Self::Number(words[1]),
            1 => Self::Letter(char::from_u32(words[1])?),
            2 => Self::Pair(flag(words[1])?, (words[1] >> 16) as u16),
            3 => Self::Wide(u64::from(words[3]) << 32 | u64::from(words[2])),
            4 => Self::Empty,
            _ => return None,
        })
    }
}

impl Mix for Cell {
    fn mix(self, hash: u32) -> u32 {
        match self {
            Self::Number(number) => number.mix(hash),
            Self::Letter(letter) => (letter as u32).mix(!hash),
            Self::Pair(flag, number) => number.mix(hash ^ flag as u32),
            Self::Wide(wide) => wide.mix(hash),
            Self::Empty => !hash,
        }
    }
}

impl Frame {
    /// The 32-bit words that it takes up.
    pub const WORDS: usize = size_of::<Self>() / 4;

    /// The value that memory holds, if it holds one.
    pub fn decode(words: &[u32; Self::WORDS]) -> Option<Self> {
        let (mark, is_open) = (char::from_u32(words[9])?, flag(words[10])?);
        let cells = [Cell::decode(&words[..4])?, Cell::decode(&words[4..8])?];
        Some(Self { cells, span: Span { start: words[8], mark, is_open } })
    }
}

/// The `bool` in the first byte of a word.
fn flag(word: u32) -> Option<bool> {
    (word as u8 <= 1).then_some(word & 1 == 1)
}
