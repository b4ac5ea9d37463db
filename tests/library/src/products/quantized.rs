//! `gemm_scaled` and `gemm_integers`.

use std::fmt::Debug;

use warpsmith::device::tile;
use warpsmith::library::gemm::{E4m3, E5m2, Factor, Quantized, transposed};
use warpsmith::library::{Float, bf16, f16};
use warpsmith::prelude::*;
use warpsmith::{AnyBits, Result, Shaped};

use super::Form::{self, *};
use super::{Placed, assert_refused};

/// `m`, `n` and `k`, and the forms of `a`, `b` and `c`.
type Case = ([usize; 3], [Form; 3]);

const LAYER: Case = ([9, 67, 130], [Rows, Columns, Rows]);

/// The sample of the kernels lacks those that a GPU would choose.
fn needs_sample() {
    if crate::takes_large_inputs() {
        crate::needs_all();
    }
}

fn cases() -> Vec<Case> {
    let mut cases = vec![
        ([130, 5, 33], [OddRows, OddColumns, OddRows]),
        ([7, 9, 35], [Columns, Rows, Rows]),
        ([7, 9, 35], [SameRows, SameRows, Rows]),
    ];
    cases.extend([[0, 5, 3], [5, 0, 3], [3, 5, 0]].map(|sizes| (sizes, [OddRows; 3])));
    if crate::takes_large_inputs() {
        // More steps than stages, more tiles than blocks, large tiles, and a split depth.
        cases.extend(
            [[257, 136, 1300], [1700, 1608, 16], [2300, 2040, 16], [9, 200, 20000]]
                .map(|sizes| (sizes, LAYER.1)),
        );
    }
    cases
}

impl<T: AnyBits> Placed<T> {
    fn factor(&self) -> Factor<'_, T> {
        let (memory, [_, rows, cols]) = (self.buffer.slice(self.start..).unwrap(), self.shape);
        match self.strides {
            [_, down, 1] => memory.matrix(rows, cols).stride(down).into(),
            [_, _, across] => transposed(memory.matrix(cols, rows).stride(across)),
        }
    }

    fn result(&mut self) -> Shaped<DeviceSliceMut<'_, T>> {
        let (memory, [_, rows, cols]) = (self.buffer.slice_mut(self.start..).unwrap(), self.shape);
        Shaped::new(memory, rows, cols).stride(self.strides[1])
    }
}

type FromF32<T> = fn(f32) -> T;

fn operands<T: AnyBits + PartialEq + Debug, O: AnyBits + PartialEq + Debug>(
    on: &Stream,
    ([m, n, k], forms): Case,
    (factor, result): (FromF32<T>, FromF32<O>),
) -> Result<(Placed<T>, Placed<T>, Placed<O>)> {
    needs_sample();
    let a = Placed::new(on, [1, m, k], forms[0], factor)?;
    let b = Placed::new(on, [1, k, n], forms[1], factor)?;
    Ok((a, b, Placed::new(on, [1, m, n], forms[2], result)?))
}

/// `is_single` says of the rows and of the columns whether one scale serves for all.
fn check_scaled<T: Quantized + PartialEq + Debug, O: Float + PartialEq + Debug>(
    on: &Stream,
    case: Case,
    convert: fn(f32) -> T,
    is_single: [bool; 2],
) -> Result<()> {
    let (a, b, mut c) = operands(on, case, (convert, O::narrow))?;
    let scale = |axis: usize, i| [0.5, -3.0, 1.25, 2.0, 7.0][(axis + i) % (5 - 2 * axis)];
    let [rows, cols] = [0, 1].map(|axis| {
        let count = if is_single[axis] { 1 } else { case.0[axis] };
        on.upload(&Vec::from_iter((0..count).map(|i| scale(axis, i))))
    });
    on.gemm_scaled(a.factor(), b.factor(), c.result(), &rows?, &cols?)?;
    let scale = |axis: usize, i| scale(axis, if is_single[axis] { 0 } else { i });
    c.assert_product(on, [&a, &b], |sum, [_, row, col]| sum * scale(0, row) * scale(1, col))
}

#[harness::test]
fn rows_and_columns_are_scaled(stream: &Stream) -> Result<()> {
    let convert = <E4m3 as tile::Float>::from_f32;
    for is_single in [[false; 2], [true, false], [false, true]] {
        check_scaled::<_, bf16>(stream, LAYER, convert, is_single)?;
    }
    cases()
        .into_iter()
        .try_for_each(|case| check_scaled::<_, bf16>(stream, case, convert, [false; 2]))
}

#[harness::test]
fn each_type_of_factor_and_result_is_scaled(stream: &Stream) -> Result<()> {
    crate::needs_all();
    check_scaled::<_, f32>(stream, LAYER, <E5m2 as tile::Float>::from_f32, [true; 2])?;
    check_scaled::<_, f16>(stream, LAYER, |x| x as i8, [false; 2])
}

#[harness::test]
fn integers_are_exact(stream: &Stream) -> Result<()> {
    cases().into_iter().chain([LAYER]).try_for_each(|case| {
        let (a, b, mut c) = operands(stream, case, (|x| x as i8, |x| x as i32))?;
        stream.gemm_integers(a.factor(), b.factor(), c.result())?;
        c.assert_product(stream, [&a, &b], |sum, _| sum)
    })
}

#[harness::test]
fn a_depth_at_which_integers_could_overflow_is_refused(stream: &Stream) -> Result<()> {
    needs_sample();
    let (x, one) = (stream.filled(1 << 17, i8::MIN)?, stream.filled(1, 1.0f32)?);
    let (mut sum, mut scaled) = (stream.zeros(1)?, stream.zeros::<f32>(1)?);
    let (a, b) = (x.matrix(1, 1 << 17), x.matrix(1 << 17, 1));
    assert_refused(stream.gemm_integers(a, b, sum.matrix_mut(1, 1)), &["131072", "131071"]);
    assert_refused(stream.gemm_scaled(a, b, scaled.matrix_mut(1, 1), &one, &one), &["131071"]);
    if crate::takes_large_inputs() {
        let row = x.matrix(1, (1 << 17) - 1);
        stream.gemm_integers(row, transposed(row), sum.matrix_mut(1, 1))?;
        assert_eq!(stream.download(&sum)?, [i32::MAX - (128 * 128 - 1)]);
    }
    Ok(())
}

#[harness::test]
fn shapes_that_do_not_fit_are_refused(stream: &Stream) -> Result<()> {
    let (x, scales) = (stream.filled(24, 1i8)?, stream.filled(8, 1.0f32)?);
    let mut y = stream.zeros::<f32>(18)?;
    let mut product = |depth, rows, counts: [usize; 2]| {
        let (a, b, c) = (x.matrix(3, 4), x.matrix(depth, 6), y.matrix_mut(rows, 6));
        stream.gemm_scaled(a, b, c, scales.slice(..counts[0])?, scales.slice(..counts[1])?)
    };
    assert_refused(product(2, 3, [3, 6]), &["3 x 4", "2 x 6"]);
    assert_refused(product(4, 2, [3, 6]), &["2 x 6", "3 x 6"]);
    assert_refused(product(4, 3, [6, 6]), &["3 x 6", "6 values for its rows"]);
    assert_refused(product(4, 3, [1, 0]), &["3 x 6", "0 values for its columns"]);
    assert_eq!(stream.download(&y)?, [0.0; 18]);
    Ok(())
}

#[cfg(not(feature = "all"))]
#[harness::test]
fn a_missing_kernel_names_its_feature(stream: &Stream) -> Result<()> {
    let (x, mut y) = (stream.zeros::<i8>(1)?, stream.zeros::<f32>(1)?);
    let (x, scale) = (x.matrix(1, 1), stream.zeros(1)?);
    let error = stream.gemm_scaled(x, x, y.matrix_mut(1, 1), &scale, &scale).unwrap_err();
    assert!(error.to_string().contains("the feature `quantized`"), "{error}");
    Ok(())
}
