//! The epilogues of the `gemm` suite.

use warpsmith_device::math::fast;
use warpsmith_device::prelude::*;
use warpsmith_kernels::bf16;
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
