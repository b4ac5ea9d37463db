//! Compiles the kernels for the GPU.

use warpsmith_builder::CudaBuilder;

fn main() {
    CudaBuilder::new("kernels").build().unwrap();
    CudaBuilder::new("ordinary").build().unwrap();
}
