//! Runs the cargo that compiles for the GPU, and reads its report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;
use warpsmith_image::Fork;

use super::failure::{Diagnostic, Failure};
use super::features::Features;
use super::inputs::ScriptVariables;
use super::scripts::ScriptOutput;
use super::shim::{self, Shim};
use super::unit_graph::Target;
use super::{Inputs, Job, Package, flags};
use crate::error::{Error, IoContext, Result};
use crate::prebuilt::StandIns;
use crate::toolchain::TARGET;
use crate::{files, process};

/// The bitcode of a kernel crate and all that it depends on.
pub struct Built {
    pub archive: PathBuf,
    pub crates: BTreeMap<Package, GpuCrate>,
    /// The packages of the macros that ran, with their sources.
    pub macros: BTreeMap<Package, Inputs>,
    pub scripts: Vec<ScriptOutput>,
    pub forks: BTreeMap<Package, Fork>,
    pub inputs: Inputs,
    /// The command that makes the archive.
    pub cargo: Command,
    pub lock_path: PathBuf,
    /// Keeps another build from replacing the archive while it is read.
    _lock: File,
}

impl Built {
    /// Runs `work` while the archive is what cargo makes with these further `arguments`.
    pub fn with_arguments<T>(&self, arguments: &[String], work: impl FnOnce() -> T) -> Result<T> {
        if arguments.is_empty() {
            return Ok(work());
        }
        let build = |arguments| {
            let mut cargo = Command::new(self.cargo.get_program());
            cargo.args(self.cargo.get_args()).args(arguments);
            cargo.current_dir(self.cargo.get_current_dir().unwrap_or(".".as_ref()));
            for (name, value) in self.cargo.get_envs() {
                match value {
                    Some(value) => cargo.env(name, value),
                    None => cargo.env_remove(name),
                };
            }
            process::output(&mut cargo)
        };
        build(arguments)?;
        let result = work();
        // cargo keeps both builds, so this only puts the first back.
        build(&[]).map(|_| result)
    }
}

pub struct GpuCrate {
    /// As Rust paths spell it.
    pub name: String,
    pub features: BTreeSet<String>,
    pub inputs: Inputs,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub(super) enum Event {
    CompilerArtifact(Artifact),
    CompilerMessage {
        package_id: Package,
        message: Diagnostic,
    },
    BuildScriptExecuted(ScriptOutput),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    package_id: Package,
    target: Target,
    features: BTreeSet<String>,
    filenames: Vec<PathBuf>,
}

impl Event {
    /// `None` for a line that a build script or a macro has printed.
    pub(super) fn read(line: &str) -> Result<Option<Self>> {
        let event = line.starts_with("{\"reason\":").then(|| serde_json::from_str(line));
        event.transpose().map_err(Error::CargoOutput)
    }
}

impl Job<'_> {
    /// The package that depends on the kernel crate, and on others for the sake of their `features`.
    pub(super) fn shim(&self, features: &Features) -> Result<Shim> {
        let of = |package: &Package| {
            let own = features.iter().filter(|(owner, _)| owner == package);
            let names = own.map(|(_, name)| name.clone()).collect();
            package.dependency(&names, self.host.crates.is_empty())
        };
        let others = BTreeSet::from_iter(features.iter().map(|(package, _)| package));
        let others = others.into_iter().filter(|package| *package != self.kernel);
        let dependencies = [self.kernel].into_iter().chain(others).map(of).collect();
        let (dir, workspace) =
            (self.invocation.work_dir.join("shims"), self.host.workspace.as_ref());
        let rest = (self.cargo_args, flags::list(self)?);
        Shim::write(&dir, &self.kernel.name, dependencies, workspace, flags::profile(self)?, rest)
    }

    pub(super) fn cargo(&self, shim: &Shim) -> Result<Command> {
        let mut cargo = self.invocation.cargo(self.compiler, "build", &self.target_dir());
        cargo.args(["--target", TARGET, "--profile", shim::PROFILE]);
        cargo.arg("--manifest-path").arg(&shim.manifest).args(self.cargo_args);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("@{}", flags::write(self)?.display()));
        cargo.envs([
            ("RUSTC_BOOTSTRAP", "1"),
            // An edit to one kernel then has rustc check no other.
            ("CARGO_INCREMENTAL", "1"),
            ("CARGO_BUILD_DEP_INFO_BASEDIR", "/"),
        ]);
        Ok(cargo)
    }

    pub(super) fn build(&self, features: &Features) -> Result<Result<Built, Failure>> {
        let shim = self.shim(features)?;
        let log = shim.manifest.with_file_name("log");
        let mut cargo = self.cargo(&shim)?;
        // Only when it is very verbose does cargo show what build scripts print.
        cargo.args(["-vv", "--color=never", "--message-format=json", "--ignore-rust-version"]);
        cargo.stdout(Stdio::piped()).stderr(File::create(&log).context("create", &log)?);
        let mut child = cargo.spawn().context("run", &self.compiler.cargo)?;

        let variables = ScriptVariables(self.invocation.work_dir.join("variables"));
        let mut messages = Vec::new();
        for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            let line = line.context("read the output of", &self.compiler.cargo)?;
            match Event::read(&line)? {
                Some(event) => messages.push(event),
                None => variables.note(&line)?,
            }
        }
        if !child.wait().context("run", &self.compiler.cargo)?.success() {
            let mut failure = Failure::new(messages, &files::read(&log)?);
            if let Some(stand_ins) = StandIns::if_prebuilding(self.invocation, self.host)? {
                failure.restore_paths(&stand_ins);
            }
            return Ok(Err(failure));
        }
        self.read_report(messages, shim, &variables).map(Ok)
    }

    fn read_report(
        &self,
        report: Vec<Event>,
        shim: Shim,
        variables: &ScriptVariables,
    ) -> Result<Built> {
        let gpu_dir = self.target_dir().join(TARGET);
        let (mut archive, mut crates, mut inputs) = (None, BTreeMap::new(), Inputs::default());
        let (mut macros, mut scripts) = (BTreeMap::new(), Vec::new());
        for message in report {
            match message {
                Event::CompilerArtifact(found) if found.package_id.name == shim.name => {
                    archive = found.filenames.into_iter().next();
                }
                Event::CompilerArtifact(Artifact { package_id, target, features, filenames }) => {
                    inputs.files.extend(package_id.folder().map(|dir| dir.join("Cargo.toml")));
                    if target.is_library() || target.is_macro() {
                        let own = Inputs::of_library(&filenames[0])?;
                        inputs.variables.extend(own.variables.iter().cloned());
                        if filenames[0].starts_with(&gpu_dir) {
                            let found = GpuCrate { name: target.name, features, inputs: own };
                            crates.insert(package_id, found);
                        } else if target.is_macro() {
                            macros.insert(package_id, own);
                        }
                    }
                }
                Event::BuildScriptExecuted(output) => {
                    inputs.variables.extend(variables.of(&output.package_id.name)?);
                    scripts.extend(Some(output).filter(|it| it.out_dir.starts_with(&gpu_dir)));
                }
                Event::CompilerMessage { .. } | Event::Other => {}
            }
        }
        let archive = archive.ok_or(Error::Setting("cargo built no archive".into()))?;
        inputs.add_files_of(&archive)?;
        let (mut cargo, lock_path) = (self.cargo(&shim)?, shim.manifest.with_file_name("lock"));
        cargo.args(["--quiet", "--ignore-rust-version"]);
        let (forks, _lock) = (BTreeMap::new(), shim.lock);
        Ok(Built { archive, crates, macros, scripts, forks, inputs, cargo, lock_path, _lock })
    }

    pub(super) fn target_dir(&self) -> PathBuf {
        self.invocation.work_dir.join("target")
    }
}
