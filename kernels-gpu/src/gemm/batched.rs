//! Many products of one shape, in one launch. Each tensor is `[batch, row, column]`.

#![forbid(unsafe_code)]

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{self, Factor, Memory, Tile};

use super::tiled::{Parts, ROWS, STAGES, require_tiling};
use crate::Float;

/// One panel of shared memory.
const DEPTH: usize = 64;

/// `c = a * b`, with a thread for each element. It suits small matrices, and takes any strides.
#[kernel(overlap)]
pub fn direct<T: Float>(a: Tensor<T, 3>, b: Tensor<T, 3>, c: DisjointTensor<T, 3>) {
    for ([batch, row, col], out) in c {
        let term = |k| a[[batch, row, k]].widen() * b[[batch, k, col]].widen();
        *out = T::narrow((0..a.shape()[2]).map(term).fold(0.0, |sum, term| sum + term));
    }
}

/// `c = a * b` on tensor cores, with each factor as it is stored: `A` and `B` say whether the depth runs
/// along its rows. A factor that has one matrix serves every batch.
#[kernel(tile_rows = ROWS, overlap)]
pub fn gemm<T: tile::Float + Factor<Sum = f32>, const A: bool, const B: bool, const COLS: usize>(
    a: Tensor<T, 3>,
    b: Tensor<T, 3>,
    c: DisjointTensor<T, 3, Parts<COLS>>,
) {
    require_tiling::<COLS>();
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<2>();
    for ([batch, top, left], out) in c {
        let [i, j] = [a, b].map(|factor| if factor.shape()[0] == 1 { 0 } else { batch });
        let a_along = move |k| a.patch::<ROWS, DEPTH>([i, top, k]);
        let a_across = move |k| a.patch::<DEPTH, ROWS>([i, k, top]);
        let b_along = move |k| b.patch::<COLS, DEPTH>([j, left, k]);
        let b_across = move |k| b.patch::<DEPTH, COLS>([j, k, left]);
        let depths = (0..a.shape()[if A { 2 } else { 1 }]).step_by(DEPTH);
        let mut sums = Tile::<f32, ROWS, COLS>::zeros();
        if const { A && B } {
            let steps = memory.pipeline(STAGES, depths.map(move |k| (a_along(k), b_along(k))));
            steps.add_products(&mut sums, |(a, b), sums| sums.add_product(a, b.t()));
        } else if const { A } {
            let steps = memory.pipeline(STAGES, depths.map(move |k| (a_along(k), b_across(k))));
            steps.add_products(&mut sums, |(a, b), sums| sums.add_product(a, b));
        } else if const { B } {
            let steps = memory.pipeline(STAGES, depths.map(move |k| (a_across(k), b_along(k))));
            steps.add_products(&mut sums, |(a, b), sums| sums.add_product(a.t(), b.t()));
        } else {
            let steps = memory.pipeline(STAGES, depths.map(move |k| (a_across(k), b_across(k))));
            steps.add_products(&mut sums, |(a, b), sums| sums.add_product(a.t(), b));
        }
        outlet.store(out, sums.cast());
    }
}

/// Copies a factor to where its rows are aligned.
#[kernel(overlap)]
pub fn pack<T: Float>(from: Tensor<T, 3>, to: DisjointTensor<T, 3>) {
    for (index, to) in to {
        *to = from[index];
    }
}

#[cfg(feature = "batched")]
mod instances {
    use warpsmith_device::{bf16, f16, instantiate};

    use super::{direct, gemm, pack};
    use crate::gemm::tiled::{NARROW, WIDE};

    macro_rules! halves {
        ($($half:ty),*) => {$(
            instantiate!(direct::<$half>, pack::<$half>);
            halves!(@ $half, NARROW);
            halves!(@ $half, WIDE);
        )*};
        (@ $half:ty, $cols:ident) => {
            instantiate!(gemm::<$half, true, true, $cols>, gemm::<$half, true, false, $cols>);
            instantiate!(gemm::<$half, false, true, $cols>, gemm::<$half, false, false, $cols>);
        };
    }

    instantiate!(direct::<f32>);
    halves!(f16, bf16);
}
