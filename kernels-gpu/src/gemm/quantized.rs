//! Products of 8-bit factors. The depth runs along the rows of both, since `wgmma` turns no bytes.

#![forbid(unsafe_code)]

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{E4m3, E5m2, Factor, Float, Memory, PerColumn, PerRow, Tile};

use super::tiled::{Parts, ROWS, STAGES, require_tiling};

/// One panel of shared memory.
const DEPTH: usize = 128;

/// An 8-bit factor: `E4m3`, `E5m2` or `i8`.
pub trait Quantized: Factor + sealed::Sealed {
    /// The greatest depth at which no sum can overflow.
    const DEEPEST: usize;

    /// The nearest `f32`.
    #[doc(hidden)]
    fn widen(sum: Self::Sum) -> f32;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! quantized {
    ($($ty:ty: $deepest:expr;)*) => {$(
        impl sealed::Sealed for $ty {}

        impl Quantized for $ty {
            const DEEPEST: usize = $deepest;

            #[inline(always)]
            fn widen(sum: Self::Sum) -> f32 {
                sum as f32
            }
        }
    )*};
}

quantized! {
    E4m3: usize::MAX;
    E5m2: usize::MAX;
    i8: i32::MAX as usize / (128 * 128);
}

/// `c = a * bᵀ`, times a scale for each row and one for each column. A single scale serves for all.
#[kernel(tile_rows = ROWS, overlap)]
pub fn scaled<T: Quantized, O: Float, const COLS: usize>(
    a: Tensor<T, 2>,
    b: Tensor<T, 2>,
    row_scales: &[f32],
    column_scales: &[f32],
    c: DisjointTensor<O, 2, Parts<COLS>>,
) {
    require_tiling::<COLS>();
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<2>();
    for (corner @ [top, left], out) in c {
        let sums = sums::<T, COLS>(&mut memory, a, b, corner).map(T::widen);
        let rows = PerRow::from_fn(|row| scale(row_scales, top + row));
        let cols = PerColumn::from_fn(|col| scale(column_scales, left + col));
        outlet.store(out, (sums * rows * cols).cast());
    }
}

/// `c = a * bᵀ`.
#[kernel(tile_rows = ROWS, overlap)]
pub fn integers<const COLS: usize>(
    a: Tensor<i8, 2>,
    b: Tensor<i8, 2>,
    c: DisjointTensor<i32, 2, Parts<COLS>>,
) {
    require_tiling::<COLS>();
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<2>();
    for (corner, out) in c {
        outlet.store(out, sums::<i8, COLS>(&mut memory, a, b, corner));
    }
}

#[inline(always)]
fn sums<T: Factor, const COLS: usize>(
    memory: &mut Memory,
    a: Tensor<T, 2>,
    b: Tensor<T, 2>,
    [top, left]: [usize; 2],
) -> Tile<T::Sum, ROWS, COLS> {
    let loads = move |k| (a.patch::<ROWS, DEPTH>([top, k]), b.patch::<COLS, DEPTH>([left, k]));
    let mut sums = Tile::zeros();
    let steps = memory.pipeline(STAGES, (0..a.shape()[1]).step_by(DEPTH).map(loads));
    steps.add_products(&mut sums, |(a, b), sums| sums.add_product(a, b.t()));
    sums
}

/// The last scale also stands for all that come after it.
#[inline(always)]
fn scale(scales: &[f32], index: usize) -> f32 {
    scales.get(index.min(scales.len().wrapping_sub(1))).copied().unwrap_or(1.0)
}

#[cfg(feature = "quantized")]
mod instances {
    use warpsmith_device::{bf16, f16, instantiate};

    use super::{E4m3, E5m2, integers, scaled};
    use crate::gemm::tiled::{NARROW, WIDE};

    macro_rules! factors {
        ($($ty:ty),*) => {$(
            instantiate!(scaled::<$ty, f32, NARROW>, scaled::<$ty, f32, WIDE>);
            instantiate!(scaled::<$ty, f16, NARROW>, scaled::<$ty, f16, WIDE>);
            instantiate!(scaled::<$ty, bf16, NARROW>, scaled::<$ty, bf16, WIDE>);
        )*};
    }

    factors!(E4m3, E5m2, i8);
    instantiate!(integers::<NARROW>, integers::<WIDE>);
}
