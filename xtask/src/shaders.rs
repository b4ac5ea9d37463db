//! Has Khronos's validator check every shader of the workspace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use warpsmith_builder::process;
use warpsmith_cli::progress;
use warpsmith_image::{DecodeError, Image};

use crate::{cargo, programs, run};

/// `selection` is the packages and features, as cargo's arguments.
pub fn validate(selection: &[&str], is_required: bool) -> Result<()> {
    if !is_required && Command::new("spirv-val").arg("--version").output().is_err() {
        progress::status("Skipped", "`spirv-val` is not on PATH");
        return Ok(());
    }
    let (file, mut seen) = (programs::target_dir()?.join("shader.spv"), HashSet::new());
    for path in images(selection)? {
        let image = Image::decode(&fs::read(&path)?).with_context(|| path.display().to_string())?;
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
            let words = shader.words(|_| true);
            fs::write(&file, Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))?;
            if seen.insert(words) {
                run(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(&file))
                    .with_context(|| format!("the shader of `{}` is invalid", kernel.instance))?;
            }
        }
    }
    ensure!(!seen.is_empty(), "no shader has been built");
    progress::status("Validated", format!("{} shaders", seen.len()));
    Ok(())
}

/// The images that today's build scripts wrote. The target folder holds older ones too.
pub fn images(selection: &[&str]) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Script {
        out_dir: PathBuf,
    }
    let messages = process::output(
        cargo().args(["test", "--no-run", "--message-format=json"]).args(selection),
    )?;
    let mut images = Vec::new();
    for Script { out_dir } in messages.lines().flat_map(serde_json::from_str) {
        for image in images_in(&out_dir)? {
            // After `cargo check`, a script leaves the work to the macro, which uses a subfolder.
            if fs::read(image.with_extension("stamp"))?.is_empty() {
                for entry in fs::read_dir(&out_dir)? {
                    let dir = entry?.path();
                    images.extend(if dir.is_dir() { images_in(&dir)? } else { Vec::new() });
                }
            } else {
                images.push(image);
            }
        }
    }
    // A target that is not built today keeps its last image.
    let is_old = |bytes: Vec<u8>| matches!(Image::decode(&bytes), Err(DecodeError::Version(_)));
    images.retain(|image| !fs::read(image).is_ok_and(is_old));
    Ok(images)
}

fn images_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let paths: Result<Vec<_>> = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect();
    Ok(paths?.into_iter().filter(|path| path.extension().is_some_and(|it| it == "image")).collect())
}
