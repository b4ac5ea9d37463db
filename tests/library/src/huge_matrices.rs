//! Matrices of more than 2^32 elements. They are made on the device, and some rows are checked.

use warpsmith::Result;
use warpsmith::library::gemm::{Element, per_column, transposed};
use warpsmith::library::{Float, bf16};
use warpsmith::prelude::*;

const SIDE: usize = 65_600;
const DEPTH: usize = 8;
/// The first and the last, and those that hold elements 2^31 and 2^32.
const CHECKED: [usize; DEPTH] = {
    let (half, whole) = ((1 << 31) / SIDE, (1 << 32) / SIDE);
    [0, 1, half, half + 1, whole, whole + 1, SIDE - 2, SIDE - 1]
};

/// An element of a matrix of `SIDE` by `DEPTH`, from -2 to 2.
fn factor(row: usize, col: usize) -> f32 {
    ((row * 2_654_435_761) >> (8 + 3 * col)).rem_euclid(5) as f32 - 2.0
}

/// A row of that matrix times its transpose.
fn square_row(row: usize) -> Vec<f32> {
    (0..SIDE).map(|col| (0..DEPTH).map(|i| factor(row, i) * factor(col, i)).sum()).collect()
}

fn thin<T: Float>(stream: &Stream, at: impl Fn(usize, usize) -> f32) -> Result<DeviceBuffer<T>> {
    stream.upload(&Vec::from_iter((0..SIDE * DEPTH).map(|i| T::narrow(at(i / DEPTH, i % DEPTH)))))
}

fn huge<T: Float>(stream: &Stream) -> Result<DeviceBuffer<T>> {
    stream.device().trim()?;
    if stream.device().memory()?.free < size_of::<T>() * SIDE * SIDE + (1 << 30) {
        harness::skip("it needs 18 GiB of device memory");
    }
    stream.filled(SIDE * SIDE, T::narrow(f32::NAN))
}

fn row_of<T: Float>(stream: &Stream, matrix: &DeviceBuffer<T>, row: usize) -> Result<Vec<f32>> {
    let row = stream.download(matrix.slice(row * SIDE..(row + 1) * SIDE)?)?;
    Ok(row.into_iter().map(T::widen).collect())
}

fn square<T: Element>(stream: &Stream) -> Result<DeviceBuffer<T>> {
    let (x, mut square) = (thin::<T>(stream, factor)?, huge(stream)?);
    let x = x.matrix(SIDE, DEPTH);
    stream.gemm(x, transposed(x), square.matrix_mut(SIDE, SIDE))?;
    Ok(square)
}

#[harness::test(only(Cuda), alone)]
fn products_pass_32_bits(stream: &Stream) -> Result<()> {
    fn check<T: Element>(stream: &Stream) -> Result<()> {
        let square = square::<T>(stream)?;
        let expected = CHECKED.map(square_row);
        for (row, expected) in CHECKED.into_iter().zip(&expected) {
            assert!(row_of(stream, &square, row)? == *expected, "row {row}");
        }
        // As a factor, either way round: this picks columns, and the square is symmetric.
        let picks = thin::<T>(stream, |row, col| f32::from(row == CHECKED[col]))?;
        for a in [square.matrix(SIDE, SIDE).into(), transposed(square.matrix(SIDE, SIDE))] {
            let mut picked = stream.zeros::<T>(SIDE * DEPTH)?;
            stream.gemm(a, picks.matrix(SIDE, DEPTH), picked.matrix_mut(SIDE, DEPTH))?;
            for (i, found) in stream.download(&picked)?.into_iter().enumerate() {
                assert_eq!(found.widen(), expected[i % DEPTH][i / DEPTH], "element {i}");
            }
        }
        Ok(())
    }
    check::<f32>(stream)?;
    check::<bf16>(stream)
}

#[harness::test(only(Cuda), alone)]
fn a_product_without_wgmma_passes_32_bits(stream: &Stream) -> Result<()> {
    crate::needs_all();
    let (x, mut square) = (thin::<bf16>(stream, factor)?, huge::<f32>(stream)?);
    let x = x.matrix(SIDE, DEPTH);
    let (c, zero) = (square.matrix_mut(SIDE, SIDE), stream.zeros::<f32>(1)?);
    stream.gemm_fused(x, transposed(x), c, per_column(&zero), ampere::biased())?;
    for row in CHECKED {
        assert!(row_of(stream, &square, row)? == square_row(row), "row {row}");
    }
    Ok(())
}

#[harness::test(only(Cuda), alone)]
fn softmax_and_layer_norm_pass_32_bits(stream: &Stream) -> Result<()> {
    let (square, mut out) = (square::<bf16>(stream)?, huge::<bf16>(stream)?);
    let check = |out: &DeviceBuffer<bf16>, floor: f64, reference: fn(&[f64]) -> Vec<f64>| {
        for row in CHECKED {
            let expected = reference(&Vec::from_iter(square_row(row).into_iter().map(f64::from)));
            for (found, expected) in row_of(stream, out, row)?.into_iter().zip(expected) {
                let error = (f64::from(found) - expected).abs();
                assert!(error <= 0.01 * expected.abs() + floor, "row {row}: {found}, {expected}");
            }
        }
        Result::<()>::Ok(())
    };
    let x = square.matrix(SIDE, SIDE);
    stream.softmax(x, out.matrix_mut(SIDE, SIDE))?;
    check(&out, 0.0, |x| {
        let sum: f64 = x.iter().map(|x| x.exp()).sum();
        x.iter().map(|x| x.exp() / sum).collect()
    })?;

    let (ones, zeros) = (stream.filled(SIDE, bf16::ONE)?, stream.zeros(SIDE)?);
    stream.layer_norm(x, &ones, &zeros, 1.0, out.matrix_mut(SIDE, SIDE))?;
    check(&out, 1e-4, |x| {
        let mean = x.iter().sum::<f64>() / SIDE as f64;
        let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / SIDE as f64;
        x.iter().map(|x| (x - mean) / (variance + 1.0).sqrt()).collect()
    })
}
