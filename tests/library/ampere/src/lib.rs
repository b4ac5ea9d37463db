//! A product that is built without `wgmma`, so that every GPU runs it as an older one would.

#![no_std]

warpsmith_kernels::instantiate_gemm!(warpsmith_kernels::bf16 => f32, warpsmith_kernels::gemm::Product);
