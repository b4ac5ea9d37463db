//! `gemm_fused`.

use kernels::epilogues::{blend, mix};
use warpsmith::Result;
use warpsmith::library::gemm::{per_column, per_element, per_row};
use warpsmith::library::{Float, bf16, f16};
use warpsmith::prelude::*;

use super::Form::{self, *};
use super::{Placed, assert_refused};

/// The batches, `m`, `n` and `k`; the forms of `a`, `b`, `c` and the side of that shape; and how many values
/// the two vectors have for each line, where 0 stands for one in all.
type Case = ([usize; 4], [Form; 4], usize);

fn check(on: &Stream, ([count, m, n, k], forms, each): Case) -> Result<()> {
    let a = Placed::new(on, [count, m, k], forms[0], bf16::narrow)?;
    let b = Placed::new(on, [count, k, n], forms[1], bf16::narrow)?;
    let mut c = Placed::new(on, [count, m, n], forms[2], f32::narrow)?;
    let elements = Placed::new(on, [each.max(1), m, n], forms[3], f16::narrow)?;
    let cols = Vec::from_iter((0..(each * n).max(1)).map(|i| [1, -2, 3, 4, 6i8][i % 5]));
    let rows = Vec::from_iter((0..(each * m).max(1)).map(|i| i as f32 + 0.5));
    let vectors = (on.upload(&rows)?, on.upload(&cols)?);
    let sides = (per_row(&vectors.0), per_column(&vectors.1), per_element(elements.tensor()));
    on.gemm_fused(a.tensor(), b.tensor(), c.tensor_mut(), sides, blend())?;
    c.assert_product(on, [&a, &b], |sum, index @ [batch, row, col]| {
        let (row, col) =
            (rows[(batch * m + row) % rows.len()], cols[(batch * n + col) % cols.len()]);
        sum * f32::from(12 / col) + row - elements.values[elements.place(index)]
    })
}

#[harness::test]
fn each_element_gets_its_sides(stream: &Stream) -> Result<()> {
    let cases = [
        ([1, 67, 9, 35], [Rows, Columns, Rows, Rows], 1),
        ([3, 5, 70, 9], [Columns, OddRows, OddRows, Columns], 3),
        ([2, 5, 7, 9], [Scattered, Repeated, Scattered, Scattered], 0),
        ([2, 5, 7, 0], [Rows, Rows, Heads, Rows], 1),
    ];
    cases.into_iter().try_for_each(|case| check(stream, case))
}

#[harness::test(only(Cuda))]
fn each_tiling_gives_the_sides(stream: &Stream) -> Result<()> {
    let sizes = [[1, 2300, 2040, 9], [9, 500, 376, 3], [1, 760, 1000, 70], [1, 9, 300, 9000]];
    sizes.into_iter().try_for_each(|sizes| {
        check(stream, (sizes, [Rows, Columns, Rows, Rows], sizes[0]))?;
        check(stream, (sizes, [Columns, Rows, OddRows, OddColumns], 0))
    })
}

#[harness::test]
fn an_entry_knows_its_batch(stream: &Stream) -> Result<()> {
    let [a, b, mut c] =
        [(); 3].map(|()| Placed::new(stream, [3, 8, 8], Rows, f16::narrow).unwrap());
    let (old, side) = (c.values.clone(), stream.zeros(8)?);
    stream.gemm_with(a.tensor(), b.tensor(), c.tensor_mut(), mix(1.0), Some(side.as_slice()))?;
    c.assert_product(stream, [&a, &b], |sum, index @ [batch, row, _]| {
        sum.max(0.0) + old[c.place(index)] + (row + batch) as f32
    })
}

#[harness::test]
fn sides_that_do_not_fit_are_refused(stream: &Stream) -> Result<()> {
    let (x, mut y) = (stream.zeros::<bf16>(24)?, stream.zeros::<f32>(18)?);
    let sides = (stream.zeros::<f32>(9)?, stream.filled(9, 1i8)?, stream.zeros::<f16>(18)?);
    let mut product = |rows, cols, [down, across]: [usize; 2]| {
        let vectors = (per_row(sides.0.slice(..rows)?), per_column(sides.1.slice(..cols)?));
        let sides = (vectors.0, vectors.1, per_element(sides.2.matrix(down, across)));
        stream.gemm_fused(x.matrix(3, 4), x.matrix(4, 6), y.matrix_mut(3, 6), sides, blend())
    };
    assert_refused(product(6, 6, [3, 6]), &["3 x 6", "6 values for its rows; give 3"]);
    assert_refused(product(3, 3, [3, 6]), &["3 x 6", "3 values for its columns; give 6"]);
    assert_refused(product(3, 6, [6, 3]), &["3 x 6", "6 x 3"]);
    product(3, 6, [3, 6])
}
