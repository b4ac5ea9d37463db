//! The epilogues of the `gemm` suite.

use warpsmith_device::bf16;
use warpsmith_device::math::fast;
use warpsmith_device::prelude::*;
use warpsmith_kernels::gemm::{Entry, PerColumn, PerElement};
use warpsmith_kernels::instantiate_gemm;

/// Adds a bias for each column.
#[closure]
pub fn bias() -> impl Fn(f32, bf16) -> f32 {
    |product, bias| product + bias.to_f32()
}

/// [`bias`], and then GELU in its form with `tanh`, written as a sigmoid.
#[closure]
pub fn gelu() -> impl Fn(f32, bf16) -> f32 {
    |product, bias| {
        let x = product + bias.to_f32();
        fast::div(x, 1.0 + fast::exp(-1.595_769 * (x + 0.044_715 * x * x * x)))
    }
}

/// [`bias`], added to another matrix.
#[closure]
pub fn residual() -> impl Fn(f32, bf16, bf16) -> f32 {
    |product, bias, input| product + bias.to_f32() + input.to_f32()
}

/// [`bias`], read through an entry.
#[closure]
pub fn indexed() -> impl Fn(&Entry) -> f32 {
    |entry| entry.product() + entry.side()[entry.col()]
}

instantiate_gemm!(bf16 => bf16, Bias, (PerColumn<bf16>));
instantiate_gemm!(bf16 => bf16, Gelu, (PerColumn<bf16>));
instantiate_gemm!(bf16 => bf16, Residual, (PerColumn<bf16>, PerElement<bf16>));
instantiate_gemm!(bf16 => bf16, Indexed);
