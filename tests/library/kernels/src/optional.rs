//! One instance of each of the library's optional kernels that no other test compiles for a GPU.

use warpsmith_device::tile::E4m3;
use warpsmith_device::{bf16, instantiate};
use warpsmith_kernels::gemm::tiled::{NARROW, WIDE};
use warpsmith_kernels::gemm::{batched, quantized};
use warpsmith_kernels::instantiate_attention;

instantiate_attention!(backward<bf16, 128>, decode<bf16, 64>);
instantiate!(batched::gemm::<bf16, true, false, NARROW>, batched::gemm::<bf16, true, false, WIDE>);
instantiate!(quantized::scaled::<E4m3, bf16, WIDE>, quantized::integers::<NARROW>);
