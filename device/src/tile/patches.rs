//! The partition that deals a tensor out to blocks, patch by patch.

use super::PatchMut;
use crate::grid_stride::{GridStride, GridStrideNd};
use crate::partition::TensorPartition;
use crate::partition::sealed::Sealed;
use crate::position::{Fit, ThreadPosition};
use crate::view::{RawTensor, each_axis, per_axis, product};

/// The partition that gives a block `ROWS` by `COLS` elements of a
/// [`DisjointTensor`](crate::DisjointTensor)'s last two axes: `(corner, PatchMut)`.
///
/// Any grid covers them all. `Shape::blocks([across, down, others])` has a block for each. The kernel panics
/// if there are 2³² patches or more.
///
/// They are dealt out in bands of `BAND` rows of patches, column by column. With a `BAND` of 8 or so, the
/// blocks of a large product that run at once share more of their factors in the L2 cache.
pub enum Patches<const ROWS: usize, const COLS: usize, const BAND: usize = 1> {}

impl<const ROWS: usize, const COLS: usize, const BAND: usize> Sealed for Patches<ROWS, COLS, BAND> {}

impl<const ROWS: usize, const COLS: usize, const BAND: usize> TensorPartition
    for Patches<ROWS, COLS, BAND>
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
        let index = nth::<N, BAND>(patches(whole.parts().1, [ROWS, COLS]), turn[N - 1] as u32);
        // SAFETY: each turn gives another patch, which is in bounds.
        unsafe { PatchMut::new(whole, position, index) }
    }
}

/// The patches along each axis.
#[inline(always)]
pub(super) fn patches<const N: usize>(
    mut shape: [usize; N],
    [rows, cols]: [usize; 2],
) -> [usize; N] {
    const { assert!(N >= 2, "tiles need a tensor of at least two axes") };
    (shape[N - 2], shape[N - 1]) = (shape[N - 2].div_ceil(rows), shape[N - 1].div_ceil(cols));
    shape
}

/// A block's share of the `patches`, which the last axis of a turn counts.
#[inline(always)]
pub(super) fn turns<const N: usize>(
    patches: [usize; N],
    position: ThreadPosition,
) -> GridStrideNd<N> {
    let count = product(patches);
    assert!(count <= u32::MAX as usize, "a tensor has fewer than 2^32 patches; make them larger");
    let turns = GridStride::new(position.blocks(), count, Fit::Any);
    GridStrideNd::in_order(turns, per_axis(|axis| if axis + 1 < N { 1 } else { count }), N - 1)
}

/// The quotient and the remainder. Tensor cores wait for these, and the reciprocal is worked out once.
#[inline(always)]
fn divide(number: u32, by: u32) -> (u32, u32) {
    // It is right, or 1 too little.
    let guess = ((u64::from(number) * u64::from(u32::MAX / by.max(1))) >> 32) as u32;
    let rest = number - guess * by;
    if rest < by { (guess, rest) } else { (guess + 1, rest - by) }
}

/// The index of the patch whose turn it is.
#[inline(always)]
fn nth<const N: usize, const BAND: usize>(patches: [usize; N], turn: u32) -> [usize; N] {
    const { assert!(matches!(BAND, 1..=64), "a band has 1 to 64 rows of patches") };
    let (down, across, height) = (patches[N - 2] as u32, patches[N - 1] as u32, BAND as u32);
    let (mut left, within) = if N > 2 { divide(turn, down * across) } else { (0, turn) };
    let (band, place) = divide(within, height.min(down) * across);
    let (col, row) = match BAND == 1 || band < down / height {
        true => (place / height, place % height),
        false => divide(place, down % height),
    };
    // Every other band runs backwards, and so starts with what the last has left in the cache.
    let col = if BAND == 1 || band.is_multiple_of(2) { col } else { across - 1 - col };
    let mut index = [0; N];
    each_axis::<N>(|from_end| {
        let axis = N - 1 - from_end;
        (left, index[axis]) = match from_end {
            0 => (left, col),
            1 => (left, band * height + row),
            _ if axis == 0 => (0, left),
            _ => divide(left, patches[axis] as u32),
        };
    });
    per_axis(|axis| index[axis] as usize)
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn check<const N: usize, const BAND: usize>(patches: [usize; N]) {
        let mut all =
            Vec::from_iter((0..product(patches)).map(|turn| nth::<N, BAND>(patches, turn as u32)));
        assert!(all.iter().all(|index| (0..N).all(|axis| index[axis] < patches[axis])));
        assert!(BAND > 1 || all.is_sorted());
        all.sort();
        assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "{patches:?} in bands of {BAND}");
    }

    #[test]
    fn each_patch_has_one_turn() {
        for rows in [1, 3, 8, 17] {
            check::<2, 1>([rows, 5]);
            check::<2, 8>([rows, 5]);
            check::<3, 3>([7, rows, 1]);
            check::<4, 8>([3, 2, rows, 2]);
            check::<4, 1>([2, 3, rows, 4]);
        }
    }

    #[test]
    fn a_division_is_exact_at_any_size() {
        let edges = Vec::from_iter(
            (0..32).flat_map(|bit| [-1, 0, 1, 7].map(|off| (1u32 << bit).wrapping_add_signed(off))),
        );
        for &by in edges.iter().chain(&[u32::MAX]).filter(|&&by| by > 0) {
            let last = u32::MAX / by * by;
            for &number in edges.iter().chain(&[last - 1, last, u32::MAX]) {
                assert_eq!(divide(number, by), (number / by, number % by));
            }
        }
    }
}
