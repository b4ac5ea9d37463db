//! Compiles the kernels for the GPU, and the `vulkan` suite's GLSL twins.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const GLSL: &str = "glsl/twins.comp";

fn main() {
    warpsmith_builder::CudaBuilder::new("kernels").build().unwrap();
    if cfg!(feature = "attention") {
        warpsmith_builder::CudaBuilder::dependency("attention-kernels")
            .arch("sm_90a")
            .build()
            .unwrap();
    }
    if cfg!(feature = "gemm") {
        warpsmith_builder::CudaBuilder::new("ampere").arch("sm_80").build().unwrap();
    }
    if cfg!(feature = "first_try") {
        warpsmith_builder::CudaBuilder::new("first_try").build().unwrap();
    }

    println!("cargo::rerun-if-changed={GLSL}");
    let out = PathBuf::from(env::var("OUT_DIR").unwrap());
    let mut list = String::new();
    for name in fs::read_to_string(GLSL).unwrap().lines().filter_map(|l| l.strip_prefix("#ifdef "))
    {
        let path = out.join(format!("{name}.spv"));
        let mut glslang = Command::new("glslang");
        glslang.args(["--quiet", "--target-env", "vulkan1.2", &format!("-D{name}"), GLSL, "-o"]);
        match glslang.arg(&path).status() {
            // Only that suite needs it, and says so when it is run.
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            status => assert!(status.unwrap().success(), "glslang rejects `{name}`"),
        }
        list += &format!("({name:?}, include_bytes!({path:?})),");
    }
    fs::write(out.join("glsl.rs"), format!("[{list}]")).unwrap();
}
