//! Builds many kernels as several programs, which a machine then runs on all its cores.

use std::fs;

use anyhow::{Result, ensure};
use warpsmith_cli::progress;
use writer::{Kernel, Recipe};

use crate::{bundle, programs, root};

/// The most kernels in one program. Each program costs a few seconds of its own.
const BATCH: usize = 320;

#[derive(clap::Args)]
pub struct Args {
    /// Chooses the kernels. The tests' own is 1
    #[arg(long)]
    seed: u32,
    /// How many kernels there are
    #[arg(long, default_value_t = 5000)]
    kernels: u32,
    /// How many of them also run through Vulkan
    #[arg(long, default_value_t = 1000)]
    shaders: usize,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let folder = programs::target_dir()?.join("generated");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let recipe = |number| Recipe { seed: self.seed, number, cuts: Vec::new() };
        let mut rest: Vec<_> = (0..self.kernels).map(recipe).collect();
        let portable = rest.extract_if(.., |recipe| Kernel::new(recipe).is_portable);
        let portable: Vec<_> = portable.take(self.shaders).collect();

        let mut failed = Vec::new();
        for (group, recipes) in [("vulkan", portable), ("cuda", rest)] {
            let size = recipes.len().div_ceil(recipes.len().div_ceil(BATCH).max(1)).max(1);
            for (index, batch) in recipes.chunks(size).enumerate() {
                let name = format!("tests/{group}{index}");
                let what = format!("{name}, {} kernels", batch.len());
                match progress::step("Building", what, || super::build(batch, group == "vulkan")) {
                    Ok(built) => bundle::strip(&built, &folder.join(name))?,
                    Err(_) => failed.push(format!("{} to {}", batch[0], batch[batch.len() - 1])),
                }
            }
        }
        ensure!(folder.exists(), "no kernel was built");
        progress::step("Compressing", "the programs", || bundle::compress(&folder))?;
        for script in ["tests/generated/run.sh", "xtask/bundle/unpack.sh"].map(|s| root().join(s)) {
            fs::copy(&script, folder.join(script.file_name().unwrap_or_default()))?;
        }
        let size = bundle::size_of_folder(&folder)? as f64 / f64::from(1 << 20);
        progress::status("Bundled", format!("{} ({size:.1} MiB)", folder.display()));
        ensure!(failed.is_empty(), "it lacks batches that did not build: {}", failed.join(", "));
        Ok(())
    }
}
