//! Products that are built without `wgmma`, so that every GPU runs them as an older one would.

#![no_std]

use warpsmith_kernels::instantiate_gemm;

#[cfg(not(feature = "turing"))]
instantiate_gemm!(warpsmith_kernels::bf16 => f32, warpsmith_kernels::gemm::Product);
#[cfg(feature = "turing")]
instantiate_gemm!(warpsmith_kernels::f16 => f32, warpsmith_kernels::gemm::Product);
