//! A product whose image is built for `sm_80` and Vulkan, so that CUDA runs it on `mma.sync`.

#![no_std]

use warpsmith_device::f16;
use warpsmith_device::prelude::*;
use warpsmith_kernels::gemm::PerColumn;

/// Adds a bias for each column.
#[closure]
pub fn bias() -> impl Fn(f32, f32) -> f32 {
    |product, bias| product + bias
}

warpsmith_kernels::instantiate_gemm!(f16 => f16, Bias, (PerColumn<f32>));
