//! Has Khronos's validator check every shader that the workspace has built.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use warpsmith_cli::progress;
use warpsmith_image::Image;

use crate::{programs, run};

pub fn validate(is_required: bool) -> Result<()> {
    if !is_required && Command::new("spirv-val").arg("--version").output().is_err() {
        progress::status("Skipped", "`spirv-val` is not on PATH");
        return Ok(());
    }
    let target = programs::target_dir()?;
    let (file, mut seen) = (target.join("shader.spv"), HashSet::new());
    for script in fs::read_dir(target.join("debug/build"))? {
        for output in fs::read_dir(script?.path().join("out")).into_iter().flatten() {
            let path = output?.path();
            if path.extension().is_none_or(|extension| extension != "image") {
                continue;
            }
            let image =
                Image::decode(&fs::read(&path)?).with_context(|| path.display().to_string())?;
            let shaders = image.spirv.map(|spirv| spirv.shaders).unwrap_or_default();
            for (kernel, shader) in image.kernels.iter().zip(shaders) {
                let shader = match shader {
                    Ok(shader) => shader,
                    Err(reason) if reason.contains("please report") => {
                        bail!("`{}`: {reason}", kernel.instance)
                    }
                    Err(_) => continue,
                };
                // The validation layer sees the form for a device that lacks some extras.
                let bytes: Vec<_> =
                    shader.words(|_| true).into_iter().flat_map(u32::to_le_bytes).collect();
                fs::write(&file, &bytes)?;
                if seen.insert(bytes) {
                    run(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(&file))
                        .with_context(|| format!("the shader of `{}` is invalid", kernel.instance))?;
                }
            }
        }
    }
    ensure!(!seen.is_empty(), "no shader has been built");
    progress::status("Validated", format!("{} shaders", seen.len()));
    Ok(())
}
