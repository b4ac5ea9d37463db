//! One instance of each of the library's optional kernels that no other test compiles for a GPU.

use warpsmith_device::{bf16, instantiate};
use warpsmith_kernels::gemm::{PerColumn, PerRow, Scaled};
use warpsmith_kernels::{E4m3, instantiate_attention, tiled_gemm};

instantiate_attention!(backward<bf16, 128>, decode<bf16, 64>);
instantiate!(tiled_gemm!(Medium, E4m3, bf16, (PerRow<f32>, PerColumn<f32>), Scaled));
