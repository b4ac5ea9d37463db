//! Compiles each shard of the kernels for the GPU.

use std::{env, thread};

use warpsmith_builder::CudaBuilder;

fn main() {
    // A large run leaves out all that running the kernels does not need.
    println!("cargo::rerun-if-env-changed=WARPSMITH_BARE");
    let is_bare = env::var_os("WARPSMITH_BARE").is_some();
    writer::Plan::from_environment();
    thread::scope(|scope| {
        for shard in 0..writer::SHARDS {
            scope.spawn(move || compile(shard, is_bare));
        }
    });
}

fn compile(shard: usize, is_bare: bool) {
    let name = format!("shard{shard}");
    let builder = CudaBuilder::new("kernels").name(&name).features([&name]).fma_contraction(false);
    let builder = match is_bare {
        true => builder.ptxas_check(false).build_args(&["--config=profile.gpu.debug=false"]),
        false => builder,
    };
    // Line tables are slow to compile, so only one shard has them.
    builder.line_info(shard == 1 && !is_bare).build().unwrap();
}
