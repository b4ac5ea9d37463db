//! The kernel library against plain Rust.

mod gemm;
mod hardware;
mod huge_matrices;
mod loading;
mod primitives;
mod rows;
mod tuner;
mod variants;

use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"), include_kernels!("ampere"), include_kernels!("turing"));

/// Whether the device is fast enough for them, as even a software Vulkan driver is.
fn takes_large_inputs() -> bool {
    matches!(harness::kind(), harness::Kind::Cuda | harness::Kind::Vulkan)
}
