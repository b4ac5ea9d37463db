//! The kernel library against plain Rust.

mod gemm;
mod hardware;
mod huge_matrices;
mod loading;
mod primitives;
mod products;
mod rows;
mod top_k;
mod tuner;
mod variants;

use std::sync::LazyLock;

use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"), include_kernels!("ampere"), include_kernels!("turing"));

/// Skips a test whose kernels only that feature compiles.
fn needs_all() {
    if !cfg!(feature = "all") {
        harness::skip("needs the feature `all`");
    }
}

/// Whether the device is fast enough for them, and has blocks large enough to need them.
fn takes_large_inputs() -> bool {
    static IS_GPU: LazyLock<bool> = LazyLock::new(|| Device::best().unwrap().properties().is_gpu);
    *IS_GPU
}

/// Whether the device is a software Vulkan driver, which takes a second or two to compile each
/// instance for each size of block. The other devices test the combinations that it is spared.
fn compiles_slowly() -> bool {
    harness::kind() == harness::Kind::Vulkan && !takes_large_inputs()
}
