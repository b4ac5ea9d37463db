//! Products that are built without `wgmma`, so that every GPU runs them as an older one would.

#![no_std]

use warpsmith_device::prelude::*;

/// Adds a value for each column.
#[closure]
pub fn biased() -> impl Fn(f32, f32) -> f32 {
    |product, bias| product + bias
}

#[cfg(any(feature = "ampere", feature = "turing"))]
mod instances {
    use warpsmith_kernels::gemm::PerColumn;
    use warpsmith_kernels::instantiate_gemm;

    #[cfg(feature = "ampere")]
    instantiate_gemm!(warpsmith_kernels::bf16 => f32, super::Biased, (PerColumn<f32>));
    #[cfg(feature = "turing")]
    instantiate_gemm!(warpsmith_kernels::f16 => f32, super::Biased, (PerColumn<f32>));
}
