//! Compiles the kernel library for the GPU.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "library")]
    {
        let library = || warpsmith_builder::CudaBuilder::dependency("warpsmith-kernels");
        library().arch("sm_75,sm_80,sm_90a").features(["instances"]).build().unwrap();
        // These need nothing of newer GPUs, so one architecture serves all.
        library().name("warpsmith-primitives").features(["primitives"]).build().unwrap();
    }
}
