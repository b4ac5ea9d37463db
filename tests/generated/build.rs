//! Compiles each shard of the kernels for the GPU, and writes a test for it.

#[path = "kernels/generator/plan.rs"]
mod plan;

use std::path::Path;
use std::{env, fs};

fn main() {
    let plan = plan::Plan::from_environment();
    let seed = plan::setting("WARPSMITH_SEED", 1);
    let mut tests = format!("const SEED: u64 = {seed};\nconst COUNT: usize = {};\n", plan.count);
    for shard in 0..plan.shards {
        let name = format!("shard{shard}");
        let builder = warpsmith_builder::CudaBuilder::new("kernels").name(&name).features([&name]);
        builder.fma_contraction(false).build().unwrap();
        let limit = if plan::is_portable(shard) { "" } else { ", except(Vulkan)" };
        let cases: String = plan
            .numbers(shard)
            .map(|n| format!("(k{n}::CASE, |x, p, out| k{n}::k{n}(x, p, out)),\n"))
            .collect();
        tests += &format!(
            "#[harness::test(faults{limit})]
            fn {name}(device: &Device) -> Result<()> {{
                device.load(include_kernels!({name:?}))?;
                use kernels::{name}::*;
                compare_all(device, &[{cases}])
            }}\n"
        );
    }
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("tests.rs"), tests).unwrap();
}
