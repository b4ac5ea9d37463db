//! The kernel library against plain Rust.

mod gemm;
mod hardware;
mod primitives;
mod rows;
mod tuner;

use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"), include_kernels!("ampere"));
