//! Compiles the instances for this package's closures.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "all")]
    warpsmith_builder::CudaBuilder::new(".").build().unwrap();
}
