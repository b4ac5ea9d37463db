//! Which thread holds which elements of a tile.
//!
//! It is the layout of `wgmma`'s sums, in which each 32 threads have that of `mma.sync`. Four neighbours,
//! a *quad*, share two rows that lie 8 apart. Of each 8 columns, each of the four has two. A thread
//! numbers its elements by *slots*: those of the first 8 columns first, and of those the upper two.
//!
//! It follows from a thread's rank alone, so it holds for warps of any size from 4 on.

use crate::{block, thread};

/// The slots for each 8 columns.
pub const SLOTS: usize = 4;

/// The rows that each 32 threads hold.
pub const WARP_ROWS: usize = 16;

/// A thread's first element.
#[derive(Clone, Copy)]
pub struct Place {
    row: usize,
    col: usize,
}

impl Place {
    #[inline(always)]
    pub fn of(rank: usize) -> Self {
        Self { row: rank / 32 * WARP_ROWS + rank % 32 / 4, col: rank % 4 * 2 }
    }

    /// This thread's, in a tile of `ROWS`.
    #[inline(always)]
    #[track_caller]
    pub fn own<const ROWS: usize>() -> Self {
        require_block::<ROWS>();
        Self::of(thread::rank())
    }

    /// The same, but worked out [`afresh`].
    #[inline(always)]
    pub fn afresh(self) -> Self {
        Self { row: afresh(self.row), col: afresh(self.col) }
    }

    #[inline(always)]
    pub fn row(self, slot: usize) -> usize {
        self.row + 8 * half(slot)
    }

    #[inline(always)]
    pub fn col(self, slot: usize) -> usize {
        self.col + slot / SLOTS * 8 + slot % 2
    }
}

/// The same small number, but worked out here. The optimiser would otherwise find each element's address
/// ahead of the loop over patches, and hold them all in registers through the products.
#[inline(always)]
pub fn afresh(number: usize) -> usize {
    #[cfg(target_arch = "nvptx64")]
    if crate::sys::tile_arch() > 0 {
        let mut number = number as u16;
        // SAFETY: it does nothing.
        unsafe { core::arch::asm!("/* {} */", inout(reg16) number, options(nomem)) };
        return number.into();
    }
    number
}

/// Which of a thread's two rows `slot` is in.
#[inline(always)]
pub fn half(slot: usize) -> usize {
    slot / 2 % 2
}

/// The first of the two slots that a thread has in one `half` of the `group`-th 8 columns.
#[inline(always)]
pub fn pair(group: usize, half: usize) -> usize {
    group * SLOTS + 2 * half
}

#[inline(always)]
#[track_caller]
pub fn require_block<const ROWS: usize>() {
    assert!(
        block::size() == const { crate::kernel::tile_dims(ROWS)[0] as usize },
        "this tile has {ROWS} rows, as all tiles in registers must; give the kernel that `tile_rows`"
    );
}
