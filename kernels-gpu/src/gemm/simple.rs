//! The kernels that have a thread for each element.

#![forbid(unsafe_code)]

use warpsmith_device::AnyBits;
use warpsmith_device::prelude::*;

use super::inputs::Inputs;
use super::sides::{Side, Sides};
use super::types::{Output, Sum};
use crate::Float;

/// `c = a * b`. It suits a batch of tiny matrices, and takes any strides.
#[kernel(overlap)]
pub fn direct<T: Float>(a: Tensor<T, 3>, b: Tensor<T, 3>, c: DisjointTensor<T, 3>) {
    for ([batch, row, col], out) in c {
        let term = |k| a[[batch, row, k]].widen() * b[[batch, k, col]].widen();
        *out = T::narrow((0..a.shape()[2]).map(term).fold(0.0, |sum, term| sum + term));
    }
}

/// The most that a thread moves at once.
pub type Run = u128;

/// Copies a factor to where its rows are aligned.
#[kernel(overlap)]
pub fn pack<T: AnyBits>(from: Tensor<T, 3>, to: DisjointTensor<T, 3>) {
    for (index, to) in to {
        *to = from[index];
    }
}

/// `c = epilogue(sums)`, where `sums` is `[batch, part, row, column]`. The parts are added in order.
#[kernel(overlap)]
pub fn finish<Z: Sum, O: Output<Z>, S: Sides<E>, E: Plain>(
    sums: Tensor<Z, 4>,
    epilogue: E,
    side: &[f32],
    first: Tensor<<S::A as Side>::Element, 3>,
    second: Tensor<<S::B as Side>::Element, 3>,
    third: Tensor<<S::C as Side>::Element, 3>,
    c: DisjointTensor<O, 3>,
) {
    let inputs = Inputs::<S, E> { epilogue, side, first, second, third };
    for (place @ [batch, row, col], out) in c {
        let parts = sums.line(1, [batch, 0, row, col]);
        let sum = parts.iter().fold(Z::default(), |sum, &part| sum.add(part));
        *out = out.one(sum, |sum, stored| inputs.apply_at(place, sum, stored));
    }
}
