//! Batches of matrices.

use std::fmt::Debug;

use warpsmith::Result;
use warpsmith::library::gemm::Element;
use warpsmith::library::{bf16, f16};
use warpsmith::prelude::*;

use super::Form::{self, *};
use super::{Placed, assert_refused};

/// The matrices of `a`, `b` and `c`; then `m`, `n` and `k`; and the forms of the three.
type Case = ([usize; 3], [usize; 3], [Form; 3]);

fn check<T: Element + PartialEq + Debug>(on: &Stream, cases: &[Case]) -> Result<()> {
    cases.iter().try_for_each(|&(counts, [m, n, k], forms)| {
        let a = Placed::new(on, [counts[0], m, k], forms[0], T::narrow)?;
        let b = Placed::new(on, [counts[1], k, n], forms[1], T::narrow)?;
        let mut c = Placed::new(on, [counts[2], m, n], forms[2], T::narrow)?;
        on.gemm(a.tensor(), b.tensor(), c.tensor_mut())?;
        c.assert_product(on, [&a, &b], |sum, _| sum)
    })
}

#[harness::test]
fn small_matrices_have_any_strides(stream: &Stream) -> Result<()> {
    let forms = [Rows, Columns, OddRows, Heads, Scattered, Repeated, SameRows];
    let mut cases = Vec::from_iter(
        (0..14).map(|i| ([5; 3], [3, 4, 7], [forms[i % 7], forms[i / 2], forms[i % 5]])),
    );
    cases.extend([[1, 4, 4], [4, 1, 4], [1, 1, 4]].map(|counts| (counts, [2, 3, 5], [Rows; 3])));
    cases.extend([[1, 5, 3], [5, 1, 3], [5, 3, 1]].map(|sizes| ([2; 3], sizes, [Scattered; 3])));
    check::<f32>(stream, &cases)?;
    check::<f16>(stream, &cases[..2])?;
    check::<bf16>(stream, &cases[2..4])
}

#[harness::test]
fn empty_products_write_zeros_or_nothing(stream: &Stream) -> Result<()> {
    let sizes = [[0, 50, 50], [50, 0, 50], [200, 200, 0]];
    check::<bf16>(stream, &sizes.map(|sizes| ([2; 3], sizes, [OddRows; 3])))?;
    check::<bf16>(stream, &[[0; 3], [1, 1, 0]].map(|counts| (counts, [50; 3], [OddRows; 3])))
}

#[harness::test]
fn tiles_take_each_layout(stream: &Stream) -> Result<()> {
    let layouts = [[Rows, Rows], [Rows, Columns], [Columns, Rows], [Columns, Columns]];
    let cases = layouts.map(|[a, b]| ([2; 3], [33, 17, 70], [a, b, Rows]));
    check::<bf16>(stream, &cases)?;
    check::<f16>(stream, &cases[..if crate::takes_large_inputs() { 4 } else { 1 }])
}

#[harness::test]
fn tiles_take_odd_and_repeated_operands(stream: &Stream) -> Result<()> {
    let cases = [
        ([2; 3], [130, 9, 33], [OddRows, OddColumns, OddRows]),
        ([1, 2, 2], [9, 67, 60], [Scattered, OddColumns, Columns]),
        ([2, 1, 2], [24, 24, 60], [Heads, Columns, Heads]),
        ([2; 3], [24, 24, 60], [SameRows, Repeated, Scattered]),
        ([1; 3], [24, 24, 60], [Rows, Rows, Columns]),
    ];
    check::<bf16>(stream, &cases)
}

#[harness::test]
fn a_batch_of_one_is_a_single_product(stream: &Stream) -> Result<()> {
    let cases = [[Rows, Columns, OddRows], [OddColumns, Rows, Rows]];
    check::<f32>(stream, &cases.map(|forms| ([1; 3], [35, 33, 31], forms)))
}

#[harness::test]
fn large_batches_are_one_launch(stream: &Stream) -> Result<()> {
    if !crate::takes_large_inputs() {
        harness::skip("needs a GPU");
    }
    // More tiles than blocks, more steps than stages, and then large tiles.
    let cases = [
        ([70; 3], [130, 136, 72], [Rows, Columns, Rows]),
        ([3; 3], [129, 64, 1201], [Columns, Rows, Heads]),
        ([1, 2, 2], [1700, 1600, 9], [Rows, OddColumns, Rows]),
    ];
    check::<bf16>(stream, &cases)?;
    check::<f16>(stream, &cases)?;
    check::<f32>(stream, &cases)
}

#[harness::test]
fn swapped_axes_transpose_and_a_recording_replays(stream: &Stream) -> Result<()> {
    let x = stream.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 1.0, 0.0, 2.0, 0.0, 0.0f32])?;
    let mut y = stream.zeros(8)?;
    let (mut sequence, ()) = stream.record(|on| {
        let x = x.tensor([2, 2, 3]);
        on.gemm(x, x.swap_axes(1, 2), y.tensor_mut([2, 2, 2]))
    })?;
    sequence.replay(stream)?;
    drop(sequence);
    assert_eq!(stream.download(&y)?, [14.0, 32.0, 32.0, 77.0, 1.0, 0.0, 0.0, 4.0]);
    Ok(())
}

#[harness::test]
fn shapes_that_do_not_fit_are_refused(stream: &Stream) -> Result<()> {
    let (x, mut y) = (stream.filled(1 << 14, 1.0f32)?, stream.zeros(1 << 14)?);
    let mut product =
        |a, b, c, strides| stream.gemm(x.tensor(a), x.tensor(b), y.tensor_mut(c).strides(strides));
    let dense = [64 * 64, 64, 1];
    assert_refused(product([2, 3, 4], [2, 5, 6], [2, 3, 6], dense), &["3 x 4", "5 x 6"]);
    assert_refused(product([2, 3, 4], [2, 4, 6], [2, 3, 7], dense), &["3 x 7", "3 x 6"]);
    assert_refused(product([2, 3, 4], [3, 4, 6], [3, 3, 6], dense), &["[2, 3, 4]", "[3, 3, 6]"]);
    assert_refused(product([5, 64, 64], [1, 64, 64], [5, 64, 64], dense), &["16384 elements"]);
    assert_refused(product([2, 4, 4], [2, 4, 4], [2, 4, 4], [8, 4, 1]), &["may overlap"]);
    assert!(stream.download(&y)?.iter().all(|&y| y == 0.0));
    Ok(())
}
