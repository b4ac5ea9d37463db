//! Softmax, norms and casts, against `f64`.

use fastrand::Rng;
use warpsmith::library::{Float, bf16, f16};
use warpsmith::prelude::*;
use warpsmith::{Result, Shaped};

const UNTOUCHED: f32 = 77.0;

/// Shapes around each size of team, and beyond what a team can hold.
fn shapes<T>() -> Vec<(usize, usize)> {
    let mut shapes = vec![(0, 5), (5, 0), (1, 1), (37, 2), (3, 7), (70, 64), (5, 131), (2, 4201)];
    if crate::compiles_slowly() {
        // These take blocks of one size, and the narrow rows of `f32` one more.
        shapes.retain(|&(rows, cols)| {
            rows * cols == 0 || cols > 130 || (cols < 8 && size_of::<T>() == 4)
        });
    }
    if crate::takes_large_inputs() {
        shapes.extend([(1100, 127), (300, 1023), (9, 1024), (7, 1025), (2, 32768), (3, 50257)]);
    }
    shapes
}

fn upload<T: Float>(stream: &Stream, values: &[f64]) -> Result<DeviceBuffer<T>> {
    stream.upload(&values.iter().map(|&x| T::narrow(x as f32)).collect::<Vec<_>>())
}

/// Values around `centre` that a `T` holds exactly.
fn random<T: Float>(rng: &mut Rng, len: usize, centre: f32) -> Vec<f64> {
    (0..len).map(|_| T::narrow(centre + 8.0 * rng.f32() - 4.0).widen().into()).collect()
}

/// Runs `ours` on strided rows at odd addresses, and compares each row with `reference` of it.
fn compare<T: Float, O: Float>(
    stream: &Stream,
    (rows, cols): (usize, usize),
    centre: f32,
    is_close: impl Fn(f64, f64) -> bool,
    ours: impl for<'a> FnOnce(Shaped<DeviceSlice<'a, T>>, Shaped<DeviceSliceMut<'a, O>>) -> Result<()>,
    reference: impl Fn(&[f64]) -> Vec<f64>,
) -> Result<()> {
    let rng = &mut Rng::with_seed((rows * cols) as u64);
    let [(x_start, x_stride), (start, stride)] =
        [(); 2].map(|()| (rng.usize(..4), cols + rng.usize(..3)));
    let values = random::<T>(rng, x_start + rows * x_stride, centre);
    let mut expected = vec![f64::from(UNTOUCHED); start + rows * stride + 4];
    let (x, mut out) = (upload::<T>(stream, &values)?, upload::<O>(stream, &expected)?);
    let to = Shaped::new(out.slice_mut(start..)?, rows, cols).stride(stride);
    ours(x.slice(x_start..)?.matrix(rows, cols).stride(x_stride), to)?;
    for row in 0..rows {
        let result = reference(&values[x_start + row * x_stride..][..cols]);
        expected[start + row * stride..][..cols].copy_from_slice(&result);
    }
    for (i, (found, expected)) in stream.download(&out)?.iter().zip(expected).enumerate() {
        let found = f64::from(found.widen());
        assert!(
            is_close(found, expected),
            "{rows} x {cols}: element {i} is {found}, not {expected}"
        );
    }
    Ok(())
}

#[harness::test]
fn softmax_is_accurate_and_does_not_overflow(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream, tolerance: f64, floor: f64) -> Result<()> {
        let is_close =
            |found: f64, expected: f64| (found - expected).abs() <= tolerance * expected + floor;
        let reference = |row: &[f64]| {
            let sum: f64 = row.iter().map(|x| x.exp()).sum();
            row.iter().map(|x| x.exp() / sum).collect()
        };
        shapes::<T>().into_iter().try_for_each(|shape| {
            compare::<T, T>(
                stream,
                shape,
                100.0,
                is_close,
                |x, out| stream.softmax(x, out),
                reference,
            )
        })
    }
    check::<f32>(stream, 1e-5, 0.0)?;
    check::<f16>(stream, 1e-3, 1e-7)?;
    check::<bf16>(stream, 1e-2, 0.0)
}

#[harness::test]
fn softmax_masks_and_spreads_nan_within_a_row(stream: &Stream) -> Result<()> {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let x = stream.upload(&[3.0, -inf, 3.0, 1.0, nan, 2.0, -inf, -inf, -inf, 1.0, inf, 2.0])?;
    let mut out = stream.zeros(12)?;
    stream.record(|on| on.softmax(x.matrix(4, 3), out.matrix_mut(4, 3)))?.0.replay(stream)?;
    let out = stream.download(&out)?;
    assert_eq!(out[..3], [0.5, 0.0, 0.5]);
    assert!(out[3..].iter().all(|x| x.is_nan()), "{out:?}");
    Ok(())
}

#[harness::test]
fn layer_norm_is_accurate_around_a_large_mean(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream, centre: f32, tolerance: f64) -> Result<()> {
        let is_close = |found: f64, expected: f64| {
            (found - expected).abs() <= tolerance * expected.abs().max(1.0)
        };
        shapes::<T>().into_iter().try_for_each(|shape @ (_, cols)| {
            let rng = &mut Rng::with_seed(1);
            let [weight, bias] = [(); 2].map(|()| random::<T>(rng, cols, 0.0));
            let reference = |row: &[f64]| {
                let mean = row.iter().sum::<f64>() / cols as f64;
                let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / cols as f64;
                let scale = (variance + 0.25).sqrt().recip();
                (0..cols).map(|i| (row[i] - mean) * scale * weight[i] + bias[i]).collect()
            };
            let (weight, bias) = (upload::<T>(stream, &weight)?, upload::<T>(stream, &bias)?);
            compare::<T, T>(
                stream,
                shape,
                centre,
                is_close,
                |x, out| stream.layer_norm(x, &weight, &bias, 0.25, out),
                reference,
            )
        })
    }
    check::<f32>(stream, 1000.0, 1e-5)?;
    check::<f16>(stream, 10.0, 1e-3)?;
    check::<bf16>(stream, 10.0, 1e-2)
}

#[harness::test]
fn norms_take_one_type_and_give_another(stream: &Stream) -> Result<()> {
    fn check<T: Float, O: Float>(stream: &Stream, is_rms: bool, tolerance: f64) -> Result<()> {
        let is_close = |found: f64, expected: f64| {
            (found - expected).abs() <= tolerance * expected.abs().max(1.0)
        };
        shapes::<O>().into_iter().try_for_each(|shape @ (_, cols)| {
            let rng = &mut Rng::with_seed(2);
            let [weight, bias] = [(); 2].map(|()| random::<O>(rng, cols, 0.0));
            let reference = |row: &[f64]| {
                let mean = if is_rms { 0.0 } else { row.iter().sum::<f64>() / cols as f64 };
                let squares = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / cols as f64;
                let (scale, bias) =
                    ((squares + 0.25).sqrt().recip(), |i| f64::from(!is_rms) * bias[i]);
                (0..cols).map(|i| (row[i] - mean) * scale * weight[i] + bias(i)).collect()
            };
            let (weight, bias) = (upload::<O>(stream, &weight)?, upload::<O>(stream, &bias)?);
            compare::<T, O>(
                stream,
                shape,
                3.0,
                is_close,
                |x, out| match is_rms {
                    true => stream.rms_norm_mixed(x, &weight, 0.25, out),
                    false => stream.layer_norm_mixed(x, &weight, &bias, 0.25, out),
                },
                reference,
            )
        })
    }
    check::<f32, bf16>(stream, true, 4e-3)?;
    if crate::compiles_slowly() {
        return Ok(());
    }
    check::<bf16, f32>(stream, true, 1e-5)?;
    check::<f16, f32>(stream, false, 1e-5)?;
    check::<f32, f16>(stream, false, 5e-4)?;
    check::<bf16, f16>(stream, true, 5e-4)?;
    check::<f16, bf16>(stream, false, 4e-3)
}

#[harness::test]
fn a_cast_rounds_to_the_nearest(stream: &Stream) -> Result<()> {
    fn check<T: Float, O: Float>(stream: &Stream) -> Result<()> {
        let ties = [1.0 + 1.0 / 256.0, 1.0 + 3.0 / 256.0, 1.0 + 1.0 / 2048.0, 1.0 + 3.0 / 2048.0];
        let edges = [0.0, -0.0, 1e-7, 65519.0, 65520.0, f32::MAX, f32::NEG_INFINITY, f32::NAN];
        let values = Vec::from_iter(edges.into_iter().chain(ties).chain([-0.3]).map(T::narrow));
        let mut out = stream.filled(values.len(), O::narrow(UNTOUCHED))?;
        stream.cast(&stream.upload(&values)?, &mut out)?;
        for (found, value) in stream.download(&out)?.into_iter().zip(values) {
            let (found, wanted) = (found.widen(), O::narrow(value.widen()).widen());
            assert!(found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan());
        }
        Ok(())
    }
    check::<f32, f32>(stream)?;
    check::<f32, f16>(stream)?;
    check::<f32, bf16>(stream)?;
    check::<f16, f32>(stream)?;
    check::<f16, bf16>(stream)?;
    check::<bf16, f32>(stream)?;
    check::<bf16, f16>(stream)
}

/// The rows' layer norm, with weights of 1 and biases of 0.
fn normalized<T: Float>(stream: &Stream, values: &[f64], cols: usize) -> Result<Vec<f64>> {
    let (x, rows) = (upload::<T>(stream, values)?, values.len() / cols);
    let (ones, zeros) = (stream.filled(cols, T::narrow(1.0))?, stream.zeros(cols)?);
    let mut out = stream.filled(values.len(), T::narrow(UNTOUCHED))?;
    stream.layer_norm(x.matrix(rows, cols), &ones, &zeros, 1e-5, out.matrix_mut(rows, cols))?;
    Ok(stream.download(&out)?.iter().map(|x| x.widen().into()).collect())
}

fn widths() -> Vec<usize> {
    match (crate::compiles_slowly(), crate::takes_large_inputs()) {
        (true, _) => vec![131, 4201],
        (_, true) => vec![3, 100, 4201, 50257],
        _ => vec![3, 100, 4201],
    }
}

/// PyTorch rounds the mean to `f32`, so its error grows with the mean, from about this at 0.
#[harness::test]
fn the_error_of_layer_norm_does_not_grow_with_the_mean(stream: &Stream) -> Result<()> {
    for cols in widths() {
        let rng = &mut Rng::with_seed(cols as u64);
        let mut values = Vec::new();
        for (mean, spread) in [(0.0, 1.0), (1e4, 1e-2), (-1e4, 1.0), (1e7, 4.0), (1e20, 1e14)] {
            values.extend((0..cols).map(|_| f64::from(mean + spread * (rng.f32() - 0.5))));
        }
        // One element stands out: by much, at the start, and by one unit in the last place.
        values.extend((0..cols).map(|col| if col == 0 { 3000.0 } else { rng.f32().into() }));
        values.extend((0..cols).map(|col| if col == 2 { 16_777_215.0 } else { 16_777_214.0 }));

        // On a device with small blocks, a thread adds up hundreds of a long row's elements.
        let tolerance = 5e-7 * (cols as f64 / 512.0).max(1.0);
        let found = normalized::<f32>(stream, &values, cols)?;
        for (row, found) in values.chunks(cols).zip(found.chunks(cols)) {
            let mean = row.iter().map(|x| x - row[1]).sum::<f64>() / cols as f64;
            let deviations = Vec::from_iter(row.iter().map(|x| x - row[1] - mean));
            let variance = deviations.iter().map(|x| x * x).sum::<f64>() / cols as f64;
            for (deviation, found) in deviations.iter().zip(found) {
                let expected = deviation / (variance + f64::from(1e-5f32)).sqrt();
                let is_close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
                assert!(is_close, "{cols} columns from {}: {found} is not {expected}", row[0]);
            }
        }
    }
    Ok(())
}

#[harness::test]
fn layer_norm_makes_a_constant_row_zero(stream: &Stream) -> Result<()> {
    fn check<T: Float>(stream: &Stream, constants: &[f64]) -> Result<()> {
        widths().into_iter().try_for_each(|cols| {
            let values = Vec::from_iter(constants.iter().flat_map(|&x| vec![x; cols]));
            let stray = normalized::<T>(stream, &values, cols)?.iter().position(|&x| x != 0.0);
            assert_eq!(stray.map(|index| values[index]), None, "in {cols} columns");
            Ok(())
        })
    }
    check::<f32>(stream, &[1234.567, -0.1, 1e-30, f32::MAX.into()])?;
    check::<f16>(stream, &[1234.567, 65504.0])?;
    check::<bf16>(stream, &[1234.567, -3e38])
}

#[harness::test]
fn shapes_that_do_not_fit_are_printed(stream: &Stream) -> Result<()> {
    let (x, mut out) = (stream.zeros::<f32>(6)?, stream.zeros(6)?);
    let error = stream.softmax(x.matrix(2, 3), out.matrix_mut(3, 2)).unwrap_err().to_string();
    assert!(error.contains("a 2 x 3 matrix in one of 3 x 2"), "{error}");
    let error = stream.layer_norm(x.matrix(2, 3), &x, x.slice(..3)?, 0.0, out.matrix_mut(2, 3));
    let error = error.unwrap_err().to_string();
    assert!(error.contains("a 2 x 3 matrix with 6 weights and 3 biases"), "{error}");
    let error = stream.rms_norm(x.matrix(2, 3), &x, 0.0, out.matrix_mut(2, 3)).unwrap_err();
    assert!(error.to_string().contains("a 2 x 3 matrix with 6 weights; give 3"), "{error}");
    let error = stream.cast(x.slice(..5)?, &mut out).unwrap_err().to_string();
    assert!(error.contains("has 5 elements and `output` has 6"), "{error}");
    Ok(())
}
