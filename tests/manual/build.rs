//! Compiles the kernels for the GPU.

use warpsmith_builder::CudaBuilder;

fn main() {
    CudaBuilder::new("kernels").arch("sm_75,sm_80,sm_90a").build().unwrap();
}
