//! Products of batches, with side inputs, and of 8-bit factors. The inputs are small integers,
//! so every order of summing gives the same bits.

mod batched;
mod emulated;
mod fused;
mod quantized;

use std::fmt::Debug;

use fastrand::Rng;
use warpsmith::prelude::*;
use warpsmith::{AnyBits, Error, ErrorKind, Result, ShapedTensor};

/// What lies between and around the elements. It would spoil any sum.
const GUARD: f32 = 96.0;

/// How a batch of matrices lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// Row by row, each at a multiple of 16 elements.
    Rows,
    /// The same, column by column.
    Columns,
    /// Row by row, at odd places.
    OddRows,
    OddColumns,
    /// Each row of all matrices before the next row, as the heads of attention are.
    Heads,
    /// No two elements are neighbours.
    Scattered,
    /// One matrix, repeated by a stride of 0.
    Repeated,
    /// One row, repeated by a stride of 0.
    SameRows,
}

/// A batch of matrices somewhere in a larger buffer, on both sides.
struct Placed<T: AnyBits> {
    values: Vec<f32>,
    buffer: DeviceBuffer<T>,
    convert: fn(f32) -> T,
    start: usize,
    shape: [usize; 3],
    strides: [usize; 3],
}

impl<T: AnyBits + PartialEq + Debug> Placed<T> {
    fn new(on: &Stream, shape: [usize; 3], form: Form, convert: fn(f32) -> T) -> Result<Self> {
        let [count, rows, cols] = shape;
        let [tall, wide] = [rows, cols].map(|size| size.next_multiple_of(16));
        let (start, strides) = match form {
            Form::Rows => (16, [rows * wide + 16, wide, 1]),
            Form::Columns => (16, [cols * tall, 1, tall]),
            Form::OddRows => (1, [rows * (cols + 3) + 1, cols + 3, 1]),
            Form::OddColumns => (3, [cols * (rows + 1), 1, rows + 1]),
            Form::Heads => (0, [wide, count * wide, 1]),
            Form::Scattered => (1, [2, 2 * count * cols, 2 * count]),
            Form::Repeated => (16, [0, wide, 1]),
            Form::SameRows => (1, [cols, 0, 1]),
        };
        let reach: usize = shape.iter().zip(strides).map(|(size, stride)| size * stride).sum();
        let (values, buffer) = (vec![GUARD; start + reach + 16], on.zeros(0)?);
        let mut placed = Self { values, buffer, convert, start, shape, strides };
        let mut rng = Rng::with_seed((rows << 20 ^ cols << 4 ^ form as usize) as u64);
        for index in placed.indices() {
            let place = placed.place(index);
            placed.values[place] = rng.i8(-3..=3).into();
        }
        placed.buffer = on.upload(&Vec::from_iter(placed.values.iter().copied().map(convert)))?;
        Ok(placed)
    }

    fn indices(&self) -> impl Iterator<Item = [usize; 3]> + use<T> {
        let [count, rows, cols] = self.shape;
        (0..count * rows * cols).map(move |i| [i / cols / rows, i / cols % rows, i % cols])
    }

    fn place(&self, [batch, row, col]: [usize; 3]) -> usize {
        let [step, down, across] = self.strides;
        self.start + batch % self.shape[0] * step + row * down + col * across
    }

    fn tensor(&self) -> ShapedTensor<DeviceSlice<'_, T>, 3> {
        self.buffer.slice(self.start..).unwrap().tensor(self.shape).strides(self.strides)
    }

    fn tensor_mut(&mut self) -> ShapedTensor<DeviceSliceMut<'_, T>, 3> {
        self.buffer.slice_mut(self.start..).unwrap().into_tensor(self.shape).strides(self.strides)
    }

    /// Checks that the elements are `finish(sum, index)` of `a * b`, and that all else is unchanged.
    #[track_caller]
    fn assert_product<F: AnyBits + PartialEq + Debug>(
        &self,
        on: &Stream,
        [a, b]: [&Placed<F>; 2],
        finish: impl Fn(f32, [usize; 3]) -> f32,
    ) -> Result<()> {
        let mut expected = self.values.clone();
        for index @ [batch, row, col] in self.indices() {
            let term = |k| a.values[a.place([batch, row, k])] * b.values[b.place([batch, k, col])];
            expected[self.place(index)] = finish((0..a.shape[2]).map(term).sum(), index);
        }
        let layouts = [(a.shape, a.strides), (b.shape, b.strides), (self.shape, self.strides)];
        for (i, (found, expected)) in on.download(&self.buffer)?.iter().zip(expected).enumerate() {
            assert_eq!(*found, (self.convert)(expected), "element {i} with {layouts:?}");
        }
        Ok(())
    }
}

#[track_caller]
fn assert_refused(result: Result<()>, parts: &[&str]) {
    let error: Error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    parts.iter().for_each(|part| assert!(error.to_string().contains(part), "{part}: {error}"));
}
