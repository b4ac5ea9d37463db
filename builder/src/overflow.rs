//! The checker's bitcode with overflow checks, for a host whose profile has them.
//!
//! The GPU's has none, and most builds never meet the checker. So a build only leaves a recipe, and
//! the checker starts the build script's program to follow it when it first needs the result.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use warpsmith_compiler::Options;
use warpsmith_image::{CheckableFile, OnDemand};

use crate::compile::{Built, HostBuild};
use crate::error::{Error, IoContext, Result};
use crate::{files, process};

/// It is large, and its own tests run it with overflow checks on the CPU.
const LIBRARY: &str = "warpsmith-kernels";

#[derive(Serialize, Deserialize)]
struct Recipe {
    /// The run of cargo: its program and arguments, its folder, and its changes to the environment.
    command: Vec<OsString>,
    dir: Option<PathBuf>,
    variables: Vec<(OsString, Option<OsString>)>,
    archive: PathBuf,
    lock: PathBuf,
    /// The files that the image was made from, as they were then.
    sources: Vec<(PathBuf, (u64, SystemTime))>,
    libllvm: PathBuf,
    override_libm: bool,
    cache: Option<PathBuf>,
}

/// The packages that `host` compiles with overflow checks, as cargo's profiles name them.
pub fn checked_packages(host: &HostBuild) -> Vec<String> {
    let is_library = host.kernel.as_ref().is_some_and(|kernel| kernel.name == LIBRARY);
    let checked = host.crates.iter().filter(|(package, found)| {
        found.profile.overflow_checks && !is_library && package.name != LIBRARY
    });
    checked.map(|(package, _)| format!("{}@{}", package.name, package.version)).collect()
}

fn recipe_path(result: &Path) -> PathBuf {
    result.with_extension("recipe")
}

/// Leaves the recipe for what `built` would be with checks in `packages`, and notes it in `file`.
pub fn offer(
    file: &mut CheckableFile,
    built: &Built,
    packages: &[String],
    options: &Options,
) -> Result<()> {
    let result = Path::new(&file.path).with_extension("overflow.check");
    if result.exists() {
        fs::remove_file(&result).context("remove", &result)?;
    }
    let Built { cargo, inputs, .. } = built;
    let mut command = Vec::from_iter(
        [cargo.get_program()].into_iter().chain(cargo.get_args()).map(OsString::from),
    );
    command.extend(packages.iter().map(|package| {
        format!("--config=profile.gpu.package.\"{package}\".overflow-checks=true").into()
    }));
    let read = inputs.variables.iter().map(|name| (name.into(), env::var_os(name)));
    let set = cargo.get_envs().map(|(name, value)| (name.into(), value.map(OsString::from)));
    let recipe = Recipe {
        command,
        dir: cargo.get_current_dir().map(PathBuf::from),
        variables: read.chain(set).collect(),
        archive: built.archive.clone(),
        lock: built.lock_path.clone(),
        sources: inputs.source_versions(),
        libllvm: options.libllvm.clone(),
        override_libm: options.override_libm,
        cache: options.cache.clone(),
    };
    files::write(&recipe_path(&result), files::json(&recipe)?)?;
    let builder = env::current_exe().context("find", "the running program")?.display().to_string();
    file.overflow_checks = Some(OnDemand { path: result.display().to_string(), builder });
    Ok(())
}

/// Writes `result` by its recipe, unless another process has.
pub fn make(result: &Path) -> Result<()> {
    let recipe: Recipe = files::read_recipe(&recipe_path(result))?;
    let _lock = files::lock(&recipe.lock)?;
    if result.exists() {
        return Ok(());
    }
    files::require_unchanged(&recipe.sources)?;
    let mut cargo = Command::new(&recipe.command[0]);
    cargo.args(&recipe.command[1..]).current_dir(recipe.dir.as_deref().unwrap_or(Path::new(".")));
    for (name, value) in &recipe.variables {
        match value {
            Some(value) => cargo.env(name, value),
            None => cargo.env_remove(name),
        };
    }
    // cargo keeps both builds, and the next ordinary one puts its own archive back in this place.
    process::output(&mut cargo)?;
    let partial = result.with_extension("partial");
    let Recipe { archive, libllvm, override_libm, cache, .. } = recipe;
    let options =
        Options { checkable: Some(partial.clone()), override_libm, cache, ..Options::new(libllvm) };
    warpsmith_compiler::write_checkable(&archive, &options)
        .map_err(|error| Error::Link(error.into()))?;
    fs::rename(&partial, result).context("write", result)
}
