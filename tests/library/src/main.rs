//! The kernel library against plain Rust.

mod gemm;
mod hardware;
mod huge_matrices;
mod loading;
mod primitives;
mod rows;
mod tuner;

use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"), include_kernels!("ampere"), include_kernels!("turing"));
