//! Top-k, against a stable sort.

use fastrand::Rng;
use warpsmith::Result;
use warpsmith::library::{Float, bf16, f16};
use warpsmith::prelude::*;

/// The rows of both the input and the results have gaps between them.
fn check<T: Float>(
    stream: &Stream,
    [rows, cols, k]: [usize; 3],
    mut value: impl FnMut(usize) -> f32,
) -> Result<()> {
    let all = Vec::from_iter((0..rows * (cols + 1)).map(|i| T::narrow(value(i))));
    let (x, len) = (stream.upload(&all)?, rows * (k + 1));
    let (mut values, mut indices) = (stream.zeros::<T>(len)?, stream.filled(len, u32::MAX)?);
    let (mut sequence, ()) = stream.record(|on| {
        let to =
            (values.matrix_mut(rows, k).stride(k + 1), indices.matrix_mut(rows, k).stride(k + 1));
        on.top_k(x.matrix(rows, cols).stride(cols + 1), to.0, to.1)
    })?;
    sequence.replay(stream)?;
    let (values, indices) = (stream.download(&values)?, stream.download(&indices)?);
    for ((row, values), indices) in
        all.chunks(cols + 1).zip(values.chunks(k + 1)).zip(indices.chunks(k + 1))
    {
        let (mut order, at) =
            (Vec::from_iter(0..cols as u32), |col: u32| row[col as usize].widen());
        order.sort_by(|&a, &b| match (at(a).is_nan(), at(b).is_nan()) {
            (false, false) => at(b).total_cmp(&at(a)),
            (a, b) => a.cmp(&b),
        });
        assert_eq!(indices, [&order[..k], &[u32::MAX]].concat(), "{k} of {rows} x {cols}");
        for (value, &col) in values.iter().zip(&order[..k]) {
            assert_eq!(value.widen().to_bits(), at(col).to_bits());
        }
    }
    Ok(())
}

#[harness::test]
fn the_greatest_come_in_order(stream: &Stream) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut shapes = vec![[0, 5, 2], [2, 5, 0], [1, 9001, 40]];
    if crate::takes_large_inputs() {
        shapes.extend([[3, 128_256, 1024], [700, 1025, 1000], [500, 64, 8], [2, 50_257, 1]]);
    }
    shapes.into_iter().try_for_each(|shape| check::<f32>(stream, shape, |_| rng.f32() - 0.5))
}

#[harness::test]
fn a_rising_row_keeps_its_end(stream: &Stream) -> Result<()> {
    let shape = if crate::takes_large_inputs() { [300, 7000, 1024] } else { [1, 1100, 3] };
    check::<f32>(stream, shape, |i| i as f32)
}

#[harness::test]
fn ties_go_to_the_earlier_and_nan_comes_last(stream: &Stream) -> Result<()> {
    let (mut rng, inf) = (Rng::with_seed(2), f32::INFINITY);
    let mut value = |_| [0.0, -0.0, 1.0, -1.0, inf, -inf, f32::NAN, -f32::NAN][rng.usize(..8)];
    check::<bf16>(stream, [3, 21, 21], &mut value)?;
    if crate::compiles_slowly() {
        return Ok(());
    }
    check::<f16>(stream, [2, if crate::takes_large_inputs() { 20_000 } else { 9 }, 5], value)
}

#[harness::test]
fn shapes_that_do_not_fit_are_printed(stream: &Stream) -> Result<()> {
    let x = stream.zeros::<f32>(4000)?;
    let (mut values, mut indices) = (stream.zeros(4000)?, stream.zeros(4000)?);
    for (cols, [rows, k], other, text) in [
        (
            5,
            [1, 3],
            3,
            "a 2 x 5 matrix in 1 x 3 values and 1 x 3 indices; give both results 2 rows",
        ),
        (5, [2, 3], 4, "2 x 3 values and 2 x 4 indices"),
        (5, [2, 6], 6, "at most 5"),
        (2000, [2, 1025], 1025, "at most 1024"),
    ] {
        let to = (values.matrix_mut(rows, k), indices.matrix_mut(rows, other));
        let error = stream.top_k(x.matrix(2, cols), to.0, to.1).unwrap_err().to_string();
        assert!(error.contains(text), "{error}");
    }
    Ok(())
}
