//! Refuses build scripts that give a crate other values for the GPU than for the host.
//!
//! The outer cargo may not have run a script yet, and does not say where it keeps the output. So
//! another cargo runs it for the host, and compiles only what that needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::cargo::{Built, Event, GpuCrate};
use super::conditions::{self, Choice};
use super::shim::{self, Profile, Shim};
use super::{BuildScript, Job, Package};
use crate::error::{Error, Result};
use crate::process;

/// Set for the scripts of that run, which have no use for kernels of their own.
pub const TRIAL_VARIABLE: &str = "WARPSMITH_TRIAL";

/// What a run of a build script gives its crate.
#[derive(Deserialize)]
pub struct ScriptOutput {
    pub package_id: Package,
    pub out_dir: PathBuf,
    pub cfgs: BTreeSet<String>,
    env: Vec<(String, String)>,
}

/// Gives the `cfg`s that each script sets for the host.
pub fn check(job: &Job, built: &Built) -> Result<BTreeMap<Package, BTreeSet<String>>> {
    let mut cfgs = BTreeMap::new();
    let Some(script) = &job.invocation.script else { return Ok(cfgs) };
    let is_compared = |output: &&ScriptOutput| {
        job.host.crates.contains_key(&output.package_id)
            && !job.exceptions.contains(&output.package_id.name)
    };
    let on_gpu = Vec::from_iter(built.scripts.iter().filter(is_compared));
    if on_gpu.is_empty() {
        return Ok(cfgs);
    }
    for host in run_for_host(job, script, on_gpu.iter().map(|output| &output.package_id))? {
        if let Some(gpu) = on_gpu.iter().find(|gpu| gpu.package_id == host.package_id)
            && let Some(compiled) = built.crates.get(&gpu.package_id)
        {
            compare(job, compiled, &host, gpu)?;
            cfgs.insert(host.package_id, host.cfgs);
        }
    }
    Ok(cfgs)
}

fn run_for_host<'a>(
    job: &Job,
    script: &BuildScript,
    packages: impl Iterator<Item = &'a Package>,
) -> Result<Vec<ScriptOutput>> {
    let entry = |package: &Package| package.dependency(&job.host.crates[package].features, false);
    let dependencies = BTreeSet::from_iter(packages).into_iter().map(entry).collect();
    let (dir, workspace) = (job.invocation.work_dir.join("shims"), job.host.workspace.as_ref());
    let shim = Shim::write(&dir, "scripts", dependencies, workspace, Profile::default(), ())?;

    // In the GPU's folder and under its profile's name, the scripts and macros are compiled already.
    let mut cargo = job.invocation.cargo(job.compiler, "check", &job.target_dir());
    cargo.args(["--compile-time-deps", "-Zunstable-options", "--ignore-rust-version", "--quiet"]);
    cargo.args(["--message-format=json", "--target", &script.target, "--profile", shim::PROFILE]);
    cargo
        .args(script.profile.iter().map(|set| format!("--config=profile.{}.{set}", shim::PROFILE)));
    cargo.arg("--manifest-path").arg(&shim.manifest).env("RUSTC", &script.rustc);
    cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_INCREMENTAL", "0"), (TRIAL_VARIABLE, "1")]);

    let (host_dir, mut outputs) = (job.target_dir().join(&script.target), Vec::new());
    for line in process::output(&mut cargo)?.lines() {
        if let Some(Event::BuildScriptExecuted(output)) = Event::read(line)?
            && output.out_dir.starts_with(&host_dir)
        {
            outputs.push(output);
        }
    }
    Ok(outputs)
}

fn compare(job: &Job, compiled: &GpuCrate, host: &ScriptOutput, gpu: &ScriptOutput) -> Result<()> {
    let package = &gpu.package_id;
    let refuse = |what: String, name: &str| {
        let what = format!("the build script of `{}` {what}", package.name);
        let exception = format!("{}/{name}", package.name);
        match job.may_differ(package, name) {
            true => Ok(()),
            false => Err(Error::Disagreement { what, exception }),
        }
    };

    // The first launch compares those of the kernel crate, as the host's compiler saw them.
    for cfg in host.cfgs.symmetric_difference(&gpu.cfgs).filter(|_| package != job.kernel) {
        let (name, on_gpu) = (cfg.split('=').next().unwrap_or(cfg).trim(), gpu.cfgs.contains(cfg));
        // Published crates choose code by the processor in this way, which makes a fork.
        let choice =
            if package.folder().is_some() { Choice::Statements } else { Choice::Constants };
        if !job.exceptions.iter().any(|excused| excused == name)
            && let Some(file) = conditions::first_choice(&compiled.inputs, cfg, choice)?
        {
            let (side, file) = (if on_gpu { "GPU" } else { "host" }, file.display());
            refuse(
                format!("sets `cfg({cfg})` only for the {side}, and `{file}` chooses by it"),
                name,
            )?;
        }
    }
    for name in &compiled.inputs.variables {
        let [here, there] = [host, gpu].map(|output| output.variable(name));
        if here != there {
            refuse(
                format!("sets `{name}` to `{here}` for the host and `{there}` for the GPU"),
                name,
            )?;
        }
    }
    for name in compiled.inputs.files.iter().filter_map(|file| file.strip_prefix(&gpu.out_dir).ok())
    {
        if host.file(name).is_some_and(|here| Some(here) != gpu.file(name)) {
            let [here, there] = [host, gpu].map(|output| output.out_dir.join(name));
            let (here, there) = (here.display(), there.display());
            let what = format!("writes `{here}` for the host, and another `{there}` for the GPU");
            refuse(what, &name.to_string_lossy())?;
        }
    }
    Ok(())
}

impl ScriptOutput {
    fn variable(&self, name: &str) -> String {
        let is_set = |(key, _): &&(String, String)| key == name;
        self.env.iter().rfind(is_set).map_or(String::new(), |(_, value)| self.placeless(value))
    }

    fn file(&self, name: &Path) -> Option<Vec<u8>> {
        let bytes = fs::read(self.out_dir.join(name)).ok()?;
        Some(str::from_utf8(&bytes).map(|text| self.placeless(text).into()).ok().unwrap_or(bytes))
    }

    /// The two runs differ in their folders, to no effect.
    fn placeless(&self, text: &str) -> String {
        text.replace(&*self.out_dir.to_string_lossy(), "$OUT_DIR")
    }
}
