//! The factors are small integers, so that every order of summation gives the same result.

use std::fmt::Debug;

use kernels::products::*;
use warpsmith::prelude::*;
use warpsmith::{AnyBits, Result};
use warpsmith_device::tile::{E4m3, E5m2, Float};

/// The strides of a matrix whose lines are a multiple of `pitch` apart, and the elements that it needs.
fn lay_out([rows, cols]: [usize; 2], is_turned: bool, pitch: usize) -> ([usize; 2], usize) {
    match is_turned {
        false => ([cols.next_multiple_of(pitch), 1], rows * cols.next_multiple_of(pitch)),
        true => ([1, rows.next_multiple_of(pitch)], cols * rows.next_multiple_of(pitch)),
    }
}

/// From integers to the factors and to the sums.
type Conversions<T, S> = (fn(i32) -> T, fn(i32) -> S);
type Input<'a, T> = warpsmith::ShapedTensor<DeviceSlice<'a, T>, 2>;
type Output<'a, T> = warpsmith::ShapedTensor<DeviceSliceMut<'a, T>, 2>;

/// Tries a ragged size, and one of whole runs in both orientations, of which one loads fast.
fn check<T: AnyBits, S: AnyBits + PartialEq + Debug>(
    stream: &Stream,
    [rows, cols, depth]: [usize; 3],
    (factor, sum): Conversions<T, S>,
    kernel: for<'a> fn(Input<'a, T>, Input<'a, T>, Output<'a, S>) -> warpsmith::Call<'a>,
) -> Result<()> {
    const GUARD: i32 = 12345;
    let mut rng = fastrand::Rng::with_seed((rows * cols + depth) as u64);
    let cases = [
        ([rows + 1, cols - 1, depth + 3], false, 1),
        ([rows - 16, cols, depth], false, 16),
        ([rows, cols, depth], true, 16),
    ];
    for ([m, n, k], is_turned, pitch) in cases {
        let mut matrix = |shape| {
            let (strides, len) = lay_out(shape, is_turned, pitch);
            (strides, Vec::from_iter((0..len).map(|_| rng.i32(-4..=4))))
        };
        let ((a_strides, a), (b_strides, b)) = (matrix([m, k]), matrix([k, n]));
        let mut wanted = vec![sum(GUARD); (m + 1) * (n + 2)];
        let mut c = stream.upload(&wanted)?;
        for (row, col) in (0..m * n).map(|i| (i / n, i % n)) {
            let at = |[down, across]: [usize; 2], row, col| row * down + col * across;
            let terms = (0..k).map(|k| a[at(a_strides, row, k)] * b[at(b_strides, k, col)]);
            wanted[row * (n + 2) + col] = sum(terms.sum());
        }
        let upload =
            |values: Vec<i32>| stream.upload(&Vec::from_iter(values.into_iter().map(factor)));
        let (a, b) = (upload(a)?, upload(b)?);
        let (a, b) = (a.tensor([m, k]).strides(a_strides), b.tensor([k, n]).strides(b_strides));
        kernel(a, b, c.tensor_mut([m, n]).strides([n + 2, 1])).launch(stream, Shape::blocks(1))?;
        assert_eq!(stream.download(&c)?, wanted, "{m} x {n} x {k}, turned: {is_turned}");
    }
    Ok(())
}

fn floats<T: Float>() -> Conversions<T, f32> {
    (|value| T::from_f32(value as f32), |sum| sum as f32)
}

const INTEGERS: Conversions<i8, i32> = (|value| value as i8, |sum| sum);

macro_rules! cases {
    ($($name:ident: $kernel:ident, $shape:expr, $types:expr;)*) => {$(
        #[harness::test]
        fn $name(stream: &Stream) -> Result<()> {
            check(stream, $shape, $types, |a, b, c| $kernel(a, b, c))
        }
    )*};
}

cases! {
    bf16_over_four_panels: bf16_wide, [64, 256, 16], floats();
    bf16_with_both_sides_transposed: bf16_tall, [192, 24, 16], floats();
    f16_with_the_left_side_transposed: f16_turned, [128, 64, 32], floats();
    f16_of_eight_columns: f16_narrow, [64, 8, 32], floats();
    f16_deeper_than_a_panel: f16_deep, [64, 32, 80], floats();
    tf32_from_registers: tf32_direct, [64, 16, 40], floats();
    tf32_stored_across_the_depth: tf32_gathered, [64, 8, 16], floats();
    e4m3_from_shared_memory: e4m3, [128, 16, 32], floats();
    e5m2_from_registers: e5m2, [64, 16, 32], floats();
    i8_from_registers: i8_direct, [64, 32, 64], INTEGERS;
    i8_stored_across_the_depth: i8_gathered, [64, 16, 32], INTEGERS;
}

fn check_every_value<T: Float>(
    stream: &Stream,
    from_bits: fn(u8) -> T,
    kernel: for<'a> fn(Input<'a, T>, Input<'a, T>, Output<'a, f32>) -> warpsmith::Call<'a>,
) -> Result<()> {
    let all = Vec::from_iter((0..=u8::MAX).map(from_bits));
    let (a, one) = (stream.upload(&all)?, stream.upload(&[T::from_f32(1.0)])?);
    let mut c = stream.zeros(256)?;
    kernel(a.tensor([256, 1]), one.tensor([1, 1]), c.tensor_mut([256, 1]))
        .launch(stream, Shape::blocks(2))?;
    for (got, wanted) in stream.download(&c)?.into_iter().zip(all.into_iter().map(T::to_f32)) {
        assert!(got == wanted || got.is_nan() && wanted.is_nan(), "{got} in place of {wanted}");
    }
    Ok(())
}

#[harness::test]
fn every_8_bit_float_is_multiplied_as_its_value(stream: &Stream) -> Result<()> {
    check_every_value(stream, E4m3::from_bits, |a, b, c| e4m3(a, b, c))?;
    check_every_value(stream, E5m2::from_bits, |a, b, c| e5m2(a, b, c))
}

#[harness::test]
fn small_8_bit_products_count_beside_a_large_sum(stream: &Stream) -> Result<()> {
    let values = (0..96).map(|k| if k == 0 { 448.0 } else { f32::from(k >= 32) / 4.0 });
    let (x, mut c) =
        (stream.upload(&Vec::from_iter(values.map(E4m3::from_f32)))?, stream.zeros(1)?);
    e4m3(x.tensor([1, 96]), x.tensor([96, 1]), c.tensor_mut([1, 1]))
        .launch(stream, Shape::blocks(1))?;
    assert_eq!(stream.download(&c)?, [448.0 * 448.0 + 4.0]);
    Ok(())
}
