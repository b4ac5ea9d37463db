//! The types of a product's sums and of its result.

#![forbid(unsafe_code)]

use warpsmith_device::tile::{Element, PatchMut, Tile};

use super::epilogue::Stored;
use crate::Float;

/// What products are added up in: `f32`, or `i32` for factors of `i8`.
pub trait Sum: Element + Default {
    /// The nearest `f32`.
    fn widen(self) -> f32;

    /// Their sum, which the host has made sure does not wrap.
    fn add(self, other: Self) -> Self;
}

impl Sum for f32 {
    #[inline(always)]
    fn widen(self) -> f32 {
        self
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self + other
    }
}

impl Sum for i32 {
    #[inline(always)]
    fn widen(self) -> f32 {
        self as f32
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

/// An element of a result whose sums are `Z`: any [`Float`], or `i32`, which takes no epilogue.
pub trait Output<Z: Sum>: Element {
    /// What `sum` becomes in place of `self`.
    fn one(&self, sum: Z, epilogue: impl Fn(f32, Stored) -> f32) -> Self;

    /// What `sums` become with no epilogue.
    fn cast<const ROWS: usize, const COLS: usize>(
        sums: Tile<Z, ROWS, COLS>,
    ) -> Tile<Self, ROWS, COLS>;

    /// What `sums` become in `out`. The epilogue also gets the row and the column within the tile.
    fn tile<const ROWS: usize, const COLS: usize>(
        out: &PatchMut<Self, ROWS, COLS>,
        sums: Tile<Z, ROWS, COLS>,
        epilogue: impl Fn(usize, usize, f32, Stored) -> f32,
    ) -> Tile<Self, ROWS, COLS>;
}

impl<Z: Sum, O: Float> Output<Z> for O {
    #[inline(always)]
    fn one(&self, sum: Z, epilogue: impl Fn(f32, Stored) -> f32) -> O {
        O::narrow(epilogue(sum.widen(), Stored::new(self)))
    }

    #[inline(always)]
    fn cast<const ROWS: usize, const COLS: usize>(
        sums: Tile<Z, ROWS, COLS>,
    ) -> Tile<O, ROWS, COLS> {
        sums.map(Z::widen).cast()
    }

    #[inline(always)]
    fn tile<const ROWS: usize, const COLS: usize>(
        out: &PatchMut<O, ROWS, COLS>,
        sums: Tile<Z, ROWS, COLS>,
        epilogue: impl Fn(usize, usize, f32, Stored) -> f32,
    ) -> Tile<O, ROWS, COLS> {
        let values = out.map_inside(
            sums.map(Z::widen),
            #[inline(always)]
            |row, col, sum, stored| epilogue(row, col, sum, Stored::new(stored)),
        );
        values.cast()
    }
}

impl Output<i32> for i32 {
    #[inline(always)]
    fn one(&self, sum: i32, _: impl Fn(f32, Stored) -> f32) -> i32 {
        sum
    }

    #[inline(always)]
    fn cast<const ROWS: usize, const COLS: usize>(
        sums: Tile<i32, ROWS, COLS>,
    ) -> Tile<i32, ROWS, COLS> {
        sums
    }

    #[inline(always)]
    fn tile<const ROWS: usize, const COLS: usize>(
        _: &PatchMut<i32, ROWS, COLS>,
        sums: Tile<i32, ROWS, COLS>,
        _: impl Fn(usize, usize, f32, Stored) -> f32,
    ) -> Tile<i32, ROWS, COLS> {
        sums
    }
}
