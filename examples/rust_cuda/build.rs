//! Compiles the kernels to PTX.

use std::env;
use std::path::PathBuf;

use cuda_builder::CudaBuilder;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=kernels");

    let folder = |variable| PathBuf::from(env::var(variable).unwrap());
    CudaBuilder::new(folder("CARGO_MANIFEST_DIR").join("kernels"))
        .copy_to(folder("OUT_DIR").join("kernels.ptx"))
        .build()
        .unwrap();
}
