//! Compiles the kernels for the GPU.

use warpsmith_builder::CudaBuilder;

fn main() {
    // Checking the products would take half the time, and `cargo xtask assemble` checks their like.
    let is_whole = cfg!(feature = "all");
    CudaBuilder::new("kernels").arch("sm_75,sm_90a").ptxas_check(is_whole).build().unwrap();
    let older = |name, arch, feature| {
        let features = is_whole.then_some(feature);
        CudaBuilder::new("ampere").name(name).arch(arch).features(features).build().unwrap();
    };
    older("ampere", "sm_75,sm_80", "ampere");
    older("turing", "sm_75", "turing");
}
