//! Partitions that start the longest patches first, where the work is a triangle.

use super::{PatchMut, Patches};
use crate::grid_stride::{GridStride, GridStrideNd};
use crate::partition::TensorPartition;
use crate::partition::sealed::Sealed;
use crate::position::{Fit, ThreadPosition};
use crate::view::{RawTensor, each_axis, per_axis, product};

/// As [`Patches`], for work that grows from each patch to the one below it, as in causal attention.
///
/// The lowest patches of several matrices come first, so that a launch ends with short ones. Any grid
/// covers them all, and `Shape::blocks(count)` has a block for each.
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

    /// The last axis of a turn counts all the patches.
    #[inline(always)]
    fn turns<const N: usize>(shape: [usize; N], position: ThreadPosition) -> GridStrideNd<N> {
        let ([x, y, z], count) = (position.block_space(), product(patches(shape, [ROWS, COLS])));
        let turns = GridStride::new(x.within(y.within(z)), count, Fit::Any);
        GridStrideNd::in_order(turns, per_axis(|axis| if axis + 1 < N { 1 } else { count }), N - 1)
    }

    #[inline(always)]
    unsafe fn piece<'k, T, const N: usize>(
        whole: RawTensor<T, N>,
        position: ThreadPosition,
        turn: [usize; N],
    ) -> ([usize; N], Self::Piece<'k, T>) {
        // SAFETY: the turn is below the count. Each turn gives another patch, which is in bounds.
        unsafe {
            let patch = nth(patches(whole.shape, [ROWS, COLS]), turn[N - 1], BOTTOM_FIRST);
            Patches::<ROWS, COLS>::piece(whole, position, patch)
        }
    }
}

/// The patches along each axis.
#[inline(always)]
fn patches<const N: usize>(mut shape: [usize; N], [rows, cols]: [usize; 2]) -> [usize; N] {
    const { assert!(N >= 2, "tiles need a tensor of at least two axes") };
    (shape[N - 2], shape[N - 1]) = (shape[N - 2].div_ceil(rows), shape[N - 1].div_ceil(cols));
    shape
}

/// The index of the patch whose turn it is. The columns of patches go in bands, each row by row.
///
/// # Safety
/// `turn` is below the product of `patches`.
#[inline(always)]
unsafe fn nth<const N: usize>(patches: [usize; N], turn: usize, bottom_first: bool) -> [usize; N] {
    /// A band has over half as many patches: enough to even out the blocks of a large GPU, and few
    /// enough for what they read to stay in its cache.
    const BAND: usize = 512;
    let divide = |number: usize, by: usize| {
        // SAFETY: there is a turn, so no axis is empty, nor is its band.
        unsafe { core::hint::assert_unchecked(by > 0) };
        (number / by, number % by)
    };
    let rows = patches[N - 2];
    let columns = product::<N>(per_axis(|axis| if axis + 2 == N { 1 } else { patches[axis] }));
    let width = BAND >> (rows.min(BAND) as u32).next_power_of_two().trailing_zeros();
    // Counting from the end leaves the narrow band for the start.
    let (band, within) = divide(columns * rows - 1 - turn, width * rows);
    let (row, column) = divide(within, width.min(columns - band * width));
    let (mut left, mut index) = (band * width + column, [0; N]);
    each_axis::<N>(|from_end| match N - 1 - from_end {
        axis if axis + 2 == N => index[axis] = if bottom_first { row } else { rows - 1 - row },
        axis if axis == 0 => index[axis] = left,
        axis if patches[axis] == 1 => {}
        axis => (left, index[axis]) = divide(left, patches[axis]),
    });
    index
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::vec::Vec;

    use super::*;

    fn order<const N: usize>(patches: [usize; N], bottom_first: bool) -> Vec<[usize; N]> {
        // SAFETY: the turns are below the product.
        Vec::from_iter(
            (0..product(patches)).map(|turn| unsafe { nth(patches, turn, bottom_first) }),
        )
    }

    fn check<const N: usize>(patches: [usize; N]) {
        for bottom_first in [false, true] {
            let all = BTreeSet::from_iter(order(patches, bottom_first));
            assert_eq!(all.len(), product(patches), "{patches:?}");
            assert!(all.iter().all(|index| (0..N).all(|axis| index[axis] < patches[axis])));
        }
    }

    #[test]
    fn each_patch_has_one_turn() {
        for rows in [1, 3, 64, 129, 600] {
            check([rows, 5]);
            check([7, rows, 1]);
            check([3, 1, rows, 2]);
            check([2, 9, rows, 1]);
        }
    }

    #[test]
    fn the_longest_patches_come_first() {
        let rows =
            |bottom_first| Vec::from_iter(order([2, 3, 1], bottom_first).iter().map(|it| it[1]));
        assert_eq!(
            (rows(true), rows(false)),
            ([2, 2, 1, 1, 0, 0].into(), [0, 0, 1, 1, 2, 2].into())
        );
    }
}
