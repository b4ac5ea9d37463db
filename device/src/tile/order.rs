//! Partitions that even out the blocks' shares, where the work is a triangle.

use super::PatchMut;
use super::patches::{patches, turns};
use crate::grid_stride::GridStrideNd;
use crate::partition::TensorPartition;
use crate::partition::sealed::Sealed;
use crate::position::ThreadPosition;
use crate::view::{RawTensor, each_axis, per_axis, product};

/// As [`Patches`](super::Patches), for work that grows from each patch to the one below it, as in causal attention.
///
/// Any grid covers them all. With a block for each, as `Shape::blocks(count)`, the lowest patches of
/// several matrices come first, so that the launch ends with short ones. With fewer blocks, each takes a
/// long patch and a short one by turns.
pub type BottomUp<const ROWS: usize, const COLS: usize> = LongestFirst<ROWS, COLS, true>;

/// As [`BottomUp`], for work that shrinks from each patch to the one below it.
pub type TopDown<const ROWS: usize, const COLS: usize> = LongestFirst<ROWS, COLS, false>;

/// [`BottomUp`] or [`TopDown`].
pub enum LongestFirst<const ROWS: usize, const COLS: usize, const BOTTOM_FIRST: bool> {}

impl<const ROWS: usize, const COLS: usize, const BOTTOM_FIRST: bool> Sealed
    for LongestFirst<ROWS, COLS, BOTTOM_FIRST>
{
}

impl<const ROWS: usize, const COLS: usize, const BOTTOM_FIRST: bool> TensorPartition
    for LongestFirst<ROWS, COLS, BOTTOM_FIRST>
{
    type Piece<'k, T: 'k> = PatchMut<'k, T, ROWS, COLS>;
    const NEEDS_ROWS: bool = false;
    const FEWER_AXES: usize = usize::MAX;

    #[inline(always)]
    fn turns<const N: usize>(shape: [usize; N], position: ThreadPosition) -> GridStrideNd<N> {
        turns(patches(shape, [ROWS, COLS]), position)
    }

    #[inline(always)]
    unsafe fn piece<'k, T, const N: usize>(
        whole: RawTensor<T, N>,
        position: ThreadPosition,
        turn: [usize; N],
    ) -> ([usize; N], Self::Piece<'k, T>) {
        // SAFETY: the turn is below the count, which was checked. All blocks agree on their number, so each
        // turn gives another patch, which is in bounds.
        unsafe {
            let turn = (turn[N - 1], position.blocks().count);
            let patch = nth(patches(whole.parts().1, [ROWS, COLS]), turn, BOTTOM_FIRST);
            PatchMut::new(whole, position, patch)
        }
    }
}

/// The index of the patch whose turn it is, if so many `blocks` take turns.
///
/// # Safety
/// `turn` is below the product of `patches`, which fits a `u32`, and there is a block.
#[inline(always)]
unsafe fn nth<const N: usize>(
    patches: [usize; N],
    (turn, blocks): (usize, usize),
    bottom_first: bool,
) -> [usize; N] {
    /// A band has over half as many patches: enough to even out the blocks of a large GPU, and few
    /// enough for what they read to stay in its cache.
    const BAND: u32 = 512;
    let divide = |number: u32, by: u32| {
        // SAFETY: there is a turn, so no axis is empty, nor is its band.
        unsafe { core::hint::assert_unchecked(by > 0) };
        (number / by, number % by)
    };
    let columns =
        product::<N>(per_axis(|axis| if axis + 2 == N { 1 } else { patches[axis] })) as u32;
    let (rows, turn) = (patches[N - 2] as u32, turn as u32);
    let count = columns * rows;
    // The rank of the patch's length within its column, and that column.
    let (rank, mut left) = if blocks >= count as usize {
        // Counting from the end leaves the narrow band for the start.
        let width = BAND >> rows.min(BAND).next_power_of_two().trailing_zeros();
        let (band, within) = divide(count - 1 - turn, width * rows);
        let (rank, column) = divide(within, width.min(columns - band * width));
        (rank, band * width + column)
    } else {
        // Two rounds give each block two neighbours of a list in which long and short alternate.
        let (blocks, (round, block)) = (blocks as u32, divide(turn, blocks as u32));
        let start = (round & !1) * blocks;
        let pairs = (count - start).saturating_sub(blocks);
        let (column, place) = divide(start + block + block.min(pairs) + round % 2, rows);
        // Every other list runs backwards, so that the middles of odd ones meet.
        let place = if column % 2 == 0 { place } else { rows - 1 - place };
        (if place % 2 == 0 { rows - 1 - place / 2 } else { place / 2 }, column)
    };
    let mut index = [0; N];
    each_axis::<N>(|from_end| {
        let axis = N - 1 - from_end;
        let (rest, own) = match patches[axis] as u32 {
            _ if axis + 2 == N => (left, if bottom_first { rank } else { rows - 1 - rank }),
            _ if axis == 0 => (0, left),
            1 => (left, 0),
            size => divide(left, size),
        };
        (left, index[axis]) = (rest, own as usize);
    });
    index
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::vec::Vec;

    use super::*;

    fn order<const N: usize>(
        patches: [usize; N],
        blocks: usize,
        bottom_first: bool,
    ) -> Vec<[usize; N]> {
        // SAFETY: the turns are below the product.
        let nth = |turn| unsafe { nth(patches, (turn, blocks), bottom_first) };
        Vec::from_iter((0..product(patches)).map(nth))
    }

    fn check<const N: usize>(patches: [usize; N]) {
        for blocks in [1, 2, 5, 132, usize::MAX] {
            let all = BTreeSet::from_iter(order(patches, blocks, patches[0] == 3));
            assert_eq!(all.len(), product(patches), "{patches:?} for {blocks} blocks");
            assert!(all.iter().all(|index| (0..N).all(|axis| index[axis] < patches[axis])));
        }
    }

    #[test]
    fn each_patch_has_one_turn() {
        for rows in [1, 3, 64, 129, 600] {
            check([rows, 5]);
            check([7, rows, 1]);
            check([3, 1, rows, 2]);
            check([2, 3, rows, 1]);
        }
    }

    #[test]
    fn the_longest_come_first_or_are_paired_with_the_shortest() {
        let rows = |blocks, bottom_first| {
            Vec::from_iter(order([2, 4, 1], blocks, bottom_first).iter().map(|index| index[1]))
        };
        assert_eq!(rows(8, true), [3, 3, 2, 2, 1, 1, 0, 0]);
        assert_eq!(rows(8, false), [0, 0, 1, 1, 2, 2, 3, 3]);
        assert_eq!(rows(4, true), [3, 2, 1, 0, 0, 1, 2, 3]);
    }
}
