//! Tiles in registers, and what is done to each of their elements.

use core::mem::MaybeUninit;

use super::layout::Place;
use super::{Broadcast, Element, Float, each};

/// `ROWS` by `COLS` elements in the registers of a block's threads.
///
/// `ROWS` is the kernel's `tile_rows`, and `COLS` a multiple of 8 up to 256. An `f32` tile takes
/// `COLS / 2` of each thread's registers, of which there are 255, or 168 for 192 rows and 128 for 256.
///
/// `+`, `-`, `*` and `/` work on each element, with any [`Broadcast`] on the right. The closures here
/// see every element, even those that will not be stored because they are beyond a tensor's edge.
#[repr(C, align(4))]
#[derive(Clone, Copy)]
pub struct Tile<T: Element, const ROWS: usize, const COLS: usize>([MaybeUninit<T::Half>; COLS]);

impl<T: Element, const ROWS: usize, const COLS: usize> Tile<T, ROWS, COLS> {
    /// The elements that each thread holds.
    const LEN: usize = {
        assert!(matches!(COLS, 8..=256), "a tile has 8 to 256 columns");
        assert!(COLS.is_multiple_of(8), "a tile's columns are a multiple of 8");
        COLS / 2
    };

    /// It must be assigned before its slots are used.
    pub(super) const UNWRITTEN: Self = Self([MaybeUninit::uninit(); COLS]);

    #[inline(always)]
    pub(super) fn from_slots(mut f: impl FnMut(usize) -> T) -> Self {
        Self::from_pairs(|slot| [f(slot), f(slot + 1)])
    }

    /// `f` gets every other slot, and gives that element and its neighbour.
    #[inline(always)]
    pub(super) fn from_pairs(mut f: impl FnMut(usize) -> [T; 2]) -> Self {
        let mut tile = Self::UNWRITTEN;
        let slots = tile.0.as_mut_ptr().cast::<T>();
        each(Self::LEN / 2, |pair| {
            let [first, second] = f(2 * pair);
            // SAFETY: the array has room for `LEN` elements, and is aligned for them.
            unsafe {
                slots.add(2 * pair).write(first);
                slots.add(2 * pair + 1).write(second);
            }
        });
        tile
    }

    #[inline(always)]
    pub(super) fn slots(&self) -> &[T] {
        // SAFETY: `from_pairs` wrote them.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast(), Self::LEN) }
    }

    #[inline(always)]
    pub(super) fn slots_mut(&mut self) -> &mut [T] {
        // SAFETY: `from_pairs` wrote them.
        unsafe { core::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), Self::LEN) }
    }

    /// A tile of zeros.
    #[inline(always)]
    pub fn zeros() -> Self {
        Self::filled(T::ZERO)
    }

    /// The tile that has `value` in each element: a number, or one for each row or column.
    #[inline(always)]
    pub fn filled(value: impl Broadcast<ROWS, COLS, Item = T>) -> Self {
        Self::from_slots(|slot| value.at(slot))
    }

    /// The tile of `f(row, col)`. Both count from the tile's corner.
    #[inline(always)]
    #[track_caller]
    pub fn from_fn(f: impl Fn(usize, usize) -> T) -> Self {
        let place = Place::own::<ROWS>();
        Self::from_slots(|slot| f(place.row(slot), place.col(slot)))
    }

    /// Puts each element through `f`.
    #[inline(always)]
    #[must_use]
    pub fn map<U: Element>(self, f: impl Fn(T) -> U) -> Tile<U, ROWS, COLS> {
        Tile::from_slots(|slot| f(self.slots()[slot]))
    }

    /// The tile of `f(row, col, element)`.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn map_indexed<U: Element>(self, f: impl Fn(usize, usize, T) -> U) -> Tile<U, ROWS, COLS> {
        let place = Place::own::<ROWS>();
        Tile::from_slots(|slot| f(place.row(slot), place.col(slot), self.slots()[slot]))
    }

    /// Combines each element with the one that `other` has for its place.
    #[inline(always)]
    #[must_use]
    pub fn zip<B: Broadcast<ROWS, COLS>, U: Element>(
        self,
        other: B,
        f: impl Fn(T, B::Item) -> U,
    ) -> Tile<U, ROWS, COLS> {
        Tile::from_slots(|slot| f(self.slots()[slot], other.at(slot)))
    }

    /// Puts `fill` in place of each element for which `keep(row, col)` is false.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn masked(self, fill: T, keep: impl Fn(usize, usize) -> bool) -> Self {
        self.map_indexed(|row, col, element| if keep(row, col) { element } else { fill })
    }
}

impl<T: Float, const ROWS: usize, const COLS: usize> Tile<T, ROWS, COLS> {
    /// Rounds each element to the nearest `U`.
    #[inline(always)]
    #[must_use]
    pub fn cast<U: Float>(self) -> Tile<U, ROWS, COLS> {
        let wide = |slot: usize| self.slots()[slot].to_f32();
        Tile::from_pairs(|slot| U::from_pair([wide(slot), wide(slot + 1)]))
    }
}
