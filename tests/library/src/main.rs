//! The kernel library against plain Rust.

use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"));
