//! Products on tiles for the devices that CI has.

use warpsmith_device::{bf16, instantiate};
use warpsmith_kernels::gemm::sides::Bare;
use warpsmith_kernels::gemm::{PerColumn, PerRow, Product, Scaled, tiles};
use warpsmith_kernels::{E4m3, tiled_gemm};

// The library has this kernel for 16-bit factors only on tensor cores.
instantiate!(tiles::gemm::<bf16, f32, Bare, Product, 128, 64, 64, 0>);

// A sample of the feature `quantized`.
instantiate!(tiled_gemm!(Anywhere, E4m3, bf16, (PerRow<f32>, PerColumn<f32>), Scaled));
instantiate!(tiled_gemm!(Anywhere, i8, i32, Bare, Product));
