//! Compiles the kernels for the GPU.

fn main() {
    warpsmith_builder::CudaBuilder::new("kernels").arch("sm_75,sm_90a").build().unwrap();
    warpsmith_builder::CudaBuilder::new("ampere").arch("sm_75,sm_80").build().unwrap();
    let turing = warpsmith_builder::CudaBuilder::new("ampere").name("turing").features(["turing"]);
    turing.arch("sm_75").build().unwrap();
}
