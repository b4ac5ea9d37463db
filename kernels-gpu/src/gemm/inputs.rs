//! An epilogue with all that it reads, and how a kernel applies it.

#![forbid(unsafe_code)]

use core::iter;

use warpsmith_device::tile::{Loads, Memory, PatchMut, Tile};
use warpsmith_device::{Plain, Tensor};

use super::Entry;
use super::epilogue::{Covered, Stored};
use super::sides::{Kind, Side, Sides, bytes};
use super::types::{Output, Sum};

/// As many as fit.
pub const STAGES: usize = 8;

type PatchOf<'k, S, const ROWS: usize, const COLS: usize> = <S as Side>::Patch<'k, ROWS, COLS>;

/// What a tile of the result needs of all its sides.
type Patches<'k, S, E, const ROWS: usize, const COLS: usize> = (
    PatchOf<'k, <S as Sides<E>>::A, ROWS, COLS>,
    PatchOf<'k, <S as Sides<E>>::B, ROWS, COLS>,
    PatchOf<'k, <S as Sides<E>>::C, ROWS, COLS>,
);

pub struct Inputs<'k, S: Sides<E>, E: Plain> {
    pub epilogue: E,
    pub side: &'k [f32],
    pub first: Tensor<'k, <S::A as Side>::Element, 3>,
    pub second: Tensor<'k, <S::B as Side>::Element, 3>,
    pub third: Tensor<'k, <S::C as Side>::Element, 3>,
}

impl<'k, S: Sides<E>, E: Plain> Inputs<'k, S, E> {
    /// The epilogue's value at a `place` in the result.
    #[inline(always)]
    pub fn apply_at(&self, place: [usize; 3], product: f32, stored: Stored) -> f32 {
        let first = S::A::read(self.first, place);
        let (second, third) = (S::B::read(self.second, place), S::C::read(self.third, place));
        Entry::lend(product, place, stored, self.side, |entry| {
            S::apply(&self.epilogue, entry, (first, second, third))
        })
    }

    /// Sizes the stages for the sides, if they need more than a `step` does, so that no later pipeline must
    /// wait to enlarge them.
    #[inline(always)]
    pub fn reserve<const ROWS: usize, const COLS: usize>(&self, memory: &mut Memory, step: usize) {
        if const { matches!(S::SIDE_KIND, Kind::Typed) } && bytes::<S, E>([ROWS, COLS]) > step {
            memory.pipeline(STAGES, iter::empty::<Patches<S, E, ROWS, COLS>>());
        }
    }

    /// What the `sums` at this `corner` become in `out`.
    #[inline(always)]
    pub fn finish_tile<Z: Sum, O: Output<Z>, const ROWS: usize, const COLS: usize>(
        &self,
        memory: &mut Memory,
        corner @ [batch, top, left]: [usize; 3],
        out: &PatchMut<O, ROWS, COLS>,
        sums: Tile<Z, ROWS, COLS>,
    ) -> Tile<O, ROWS, COLS> {
        if const { matches!(S::SIDE_KIND, Kind::Bare) } {
            O::cast(sums)
        } else if const { matches!(S::SIDE_KIND, Kind::Typed) } {
            // They come as one more step, and so are loaded during the last products.
            let patches: Patches<S, E, ROWS, COLS> = (
                S::A::patch(self.first, corner),
                S::B::patch(self.second, corner),
                S::C::patch(self.third, corner),
            );
            let mut stages = memory.pipeline(STAGES, iter::once(patches));
            let tiles: <Patches<S, E, ROWS, COLS> as Loads>::Tiles<'_> =
                stages.next().expect("there is one");
            O::tile(
                out,
                sums,
                #[inline(always)]
                |row, col, sum, stored| {
                    let items = (
                        S::A::get::<ROWS, COLS>(&tiles.0, row, col),
                        S::B::get::<ROWS, COLS>(&tiles.1, row, col),
                        S::C::get::<ROWS, COLS>(&tiles.2, row, col),
                    );
                    Entry::lend(sum, corner, stored, &[], |it| S::apply(&self.epilogue, it, items))
                },
            )
        } else if let Some(columns) = Covered::<COLS>::new(self.side, left)
            && out.shape() == [ROWS, COLS]
        {
            // With no check on the index of a bias, the loads for many elements are in flight at once.
            O::tile(
                out,
                sums,
                #[inline(always)]
                |row, col, sum, stored| {
                    self.apply_at([batch, top + row, columns.at(col)], sum, stored)
                },
            )
        } else {
            O::tile(
                out,
                sums,
                #[inline(always)]
                |row, col, sum, stored| self.apply_at([batch, top + row, left + col], sum, stored),
            )
        }
    }
}
