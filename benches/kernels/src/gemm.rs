//! The epilogues of the `gemm` suite, and its product of 8-bit floats.

use warpsmith_device::bf16;
use warpsmith_device::math::fast;
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{E4m3, Memory, Patches, Tile};
use warpsmith_kernels::gemm::Entry;

#[inline(always)]
fn biased(entry: &Entry) -> f32 {
    entry.product() + entry.side()[entry.col()]
}

/// Adds a bias for each column.
#[closure]
pub fn bias() -> impl Fn(&Entry) -> f32 {
    |entry| biased(entry)
}

/// [`bias`], and then GELU in its form with `tanh`, written as a sigmoid.
#[closure]
pub fn gelu() -> impl Fn(&Entry) -> f32 {
    |entry| {
        let x = biased(entry);
        fast::div(x, 1.0 + fast::exp(-1.595_769 * (x + 0.044_715 * x * x * x)))
    }
}

/// [`bias`], added to what the result holds.
#[closure]
pub fn residual() -> impl Fn(&Entry) -> f32 {
    |entry| biased(entry) + entry.previous()
}

warpsmith_kernels::instantiate_gemm!(bf16 => bf16, Bias);
warpsmith_kernels::instantiate_gemm!(bf16 => bf16, Gelu);
warpsmith_kernels::instantiate_gemm!(bf16 => bf16, Residual);

/// The rows and columns of one tile of [`scaled`].
pub const TILE: usize = 128;

/// `c = scale * a * bᵀ`.
#[kernel(tile_rows = 128)]
pub fn scaled(
    a: Tensor<E4m3, 2>,
    b: Tensor<E4m3, 2>,
    scale: f32,
    c: DisjointTensor<bf16, 2, Patches<TILE, TILE, 8>>,
) {
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<2>();
    for ([top, left], out) in c {
        let steps = (0..a.shape()[1])
            .step_by(128)
            .map(|k| (a.patch::<TILE, 128>([top, k]), b.patch::<TILE, 128>([left, k])));
        let mut sums = Tile::<f32, TILE, TILE>::zeros();
        memory
            .pipeline(8, steps)
            .add_products(&mut sums, |(a, b), sums| sums.add_product(a, b.t()));
        outlet.store(out, sums.map(|sum| bf16::from_f32(scale * sum)));
    }
}
