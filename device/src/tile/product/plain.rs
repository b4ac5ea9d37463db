//! The product without tensor cores, in which each thread works out its own sums.

use super::{Factor, Left};
use crate::tile::layout::{self, Place};
use crate::tile::{SharedTile, Tile, each};
use crate::{hint, thread};

/// # Safety
/// All the threads of a block of the tile's size call it together.
#[inline(always)]
pub unsafe fn multiply<
    T: Factor,
    const ROWS: usize,
    const DEPTH: usize,
    const COLS: usize,
    const TRANSPOSED: bool,
>(
    sums: &mut Tile<T::Sum, ROWS, COLS>,
    a: impl Left<T, ROWS, DEPTH>,
    b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
) {
    let (place, sums) = (Place::of(thread::rank()), sums.slots_mut());
    for pair in 0..DEPTH / 2 {
        hint::unroll::<1>();
        // SAFETY: the caller's promise.
        let a = unsafe { a.pairs(pair) };
        each(COLS / 4, |index| {
            let slot = layout::pair(index / 2, 0) + index % 2;
            // SAFETY: the pair and the thread's columns are in the tile.
            let at = |depth| unsafe { b.read(2 * pair + depth, place.col(slot)) };
            let add = |sum, [first, second]: [T; 2], b: [T; 2]| {
                T::multiply_add(T::multiply_add(sum, first, b[0]), second, b[1])
            };
            let b = [at(0), at(1)];
            (sums[slot], sums[slot + 2]) = (add(sums[slot], a[0], b), add(sums[slot + 2], a[1], b));
        });
    }
}
