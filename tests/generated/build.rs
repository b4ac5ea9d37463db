//! Compiles each shard of the kernels for the GPU, and writes a test for it.

#[path = "kernels/generator/plan.rs"]
mod plan;

use std::path::Path;
use std::{env, fs, thread};

const LINKS_AT_ONCE: usize = 4;

fn main() {
    let plan = plan::Plan::from_environment();
    let seed = plan::setting("WARPSMITH_SEED", 1);
    thread::scope(|scope| {
        for first in 0..LINKS_AT_ONCE {
            scope.spawn(move || (first..plan.shards).step_by(LINKS_AT_ONCE).for_each(compile));
        }
    });

    let mut tests = format!("const SEED: u64 = {seed};\nconst COUNT: usize = {};\n", plan.count);
    for shard in 0..plan.shards {
        let name = format!("shard{shard}");
        let limit = match plan::is_portable(shard) {
            true => "",
            false => r#", except(Vulkan) = "it has subnormal numbers, which may be flushed""#,
        };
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

fn compile(shard: usize) {
    let name = format!("shard{shard}");
    let builder = warpsmith_builder::CudaBuilder::new("kernels").name(&name).features([&name]);
    // Line tables are slow to compile, so only one shard has them.
    builder.fma_contraction(false).line_info(shard == 1).build().unwrap();
}
