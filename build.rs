//! Compiles the kernel library for the GPU.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "library")]
    warpsmith_builder::CudaBuilder::dependency("warpsmith-kernels")
        .arch("sm_75,sm_80,sm_90a")
        .features(["instances"])
        .build()
        .unwrap();
}
