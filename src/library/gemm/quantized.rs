//! Launches the products of 8-bit factors.

use warpsmith_device::hardware::Feature;
use warpsmith_device::tile;
use warpsmith_kernels::gemm::quantized::{self as kernel, Quantized};
use warpsmith_kernels::gemm::tiled::{NARROW, WIDE};

use super::padded::Padded;
use super::{Factor, Stored, check_shapes};
use crate::library::{Optional, Tuning, invalid};
use crate::{Call, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Result, ShapedTensor};

type Matrix<'a, T> = ShapedTensor<DeviceSlice<'a, T>, 2>;
type MatrixMut<'a, T> = ShapedTensor<DeviceSliceMut<'a, T>, 2>;

pub(super) fn scaled<T: Quantized, O: tile::Float>(
    on: &impl Enqueue,
    factors: [Factor<'_, T>; 2],
    c: Stored<DeviceSliceMut<'_, O>>,
    scales: [DeviceSlice<'_, f32>; 2],
) -> Result<()> {
    let (m, n) = (c.rows, c.cols);
    check_shapes(factors[0].shape(), factors[1].shape(), (m, n))?;
    for (scales, count, axis) in [(scales[0], m, "row"), (scales[1], n, "column")] {
        if ![1, count].contains(&scales.len()) {
            return Err(invalid(format!(
                "cannot scale a product of {m} x {n} by {} `{axis}_scales`; give {count}, which is \
                 one for each {axis}, or one for all",
                scales.len()
            )));
        }
    }
    multiply(on, factors, c, scales, |is_wide, a, b, [rows, cols], c| match is_wide {
        true => kernel::scaled::<T, O, WIDE>(a, b, rows, cols, c),
        false => kernel::scaled::<T, O, NARROW>(a, b, rows, cols, c),
    })
}

pub(super) fn integers(
    on: &impl Enqueue,
    factors: [Factor<'_, i8>; 2],
    c: Stored<DeviceSliceMut<'_, i32>>,
) -> Result<()> {
    check_shapes(factors[0].shape(), factors[1].shape(), (c.rows, c.cols))?;
    multiply(on, factors, c, [], |is_wide, a, b, [], c| match is_wide {
        true => kernel::integers::<WIDE>(a, b, c),
        false => kernel::integers::<NARROW>(a, b, c),
    })
}

/// Launches the `call` for this device, with the depth along the aligned rows of both factors.
fn multiply<T: Quantized, O: Plain, const SCALES: usize>(
    on: &impl Enqueue,
    [a, b]: [Factor<'_, T>; 2],
    mut c: Stored<DeviceSliceMut<'_, O>>,
    scales: [DeviceSlice<'_, f32>; SCALES],
    call: impl for<'a> Fn(
        bool,
        Matrix<'a, T>,
        Matrix<'a, T>,
        [DeviceSlice<'a, f32>; SCALES],
        MatrixMut<'a, O>,
    ) -> Call<'a>,
) -> Result<()> {
    let (m, k) = a.shape();
    if k > T::DEEPEST {
        return Err(invalid(format!(
            "cannot multiply a {m} x {k} matrix of `i8`, since a sum of more than {} products may \
             overflow an `i32`; multiply parts of the depth, and add those",
            T::DEEPEST
        )));
    }
    Optional::Quantized.offer(on);
    // Before any of the arguments is copied.
    let trial = call(false, a.stored.tensor(), b.stored.tensor(), scales, c.reborrow().tensor());
    on.device().validate(&trial).map_err(|error| Optional::Quantized.explain(error))?;
    let is_wide = on.device().has_feature(&trial, Feature::Warpgroup)?;
    drop(trial);

    let copy = |matrix, is_turned| match is_turned {
        true => Padded::transpose_of(on, matrix).map(Some),
        false => Padded::if_needed(on, matrix, 0),
    };
    let copies = (copy(a.stored, a.is_transposed)?, copy(b.stored, !b.is_transposed)?);
    let a = copies.0.as_ref().map_or(a.stored, Padded::stored);
    let b = copies.1.as_ref().map_or(b.stored, Padded::stored);
    let grid = Tuning::of(on).tiled_grid([1, c.rows, c.cols], is_wide);
    call(is_wide, a.tensor(), b.tensor(), scales, c.tensor()).overwrites("c").launch(on, grid)
}
