//! From a kernel crate to an archive of unoptimised bitcode, by a second run of cargo.
//!
//! cargo builds a generated `staticlib` that depends on the kernel crate, so nothing is written
//! beside the user's sources, and the archive holds every dependency.

mod flags;
mod inputs;
mod invocation;
mod manifest;
mod shim;
mod workspace;

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub use inputs::Inputs;
pub use invocation::{BuildScript, Invocation};
pub use manifest::KernelCrate;
use warpsmith_image::Arch;

use crate::error::{Error, IoContext, Result};
use crate::process;
use crate::toolchain::{Compiler, TARGET};
use shim::Shim;
use workspace::Workspace;

/// One compilation of a kernel crate.
pub struct Job<'a> {
    pub invocation: &'a Invocation,
    pub compiler: &'a Compiler,
    pub kernel: &'a KernelCrate,
    /// The architecture that the `compute_XX` cfgs describe.
    pub arch: Arch,
    pub debug_assertions: bool,
    pub cargo_args: &'a [String],
}

/// The bitcode of a kernel crate and all that it depends on.
pub struct Archive {
    pub path: PathBuf,
    pub inputs: Inputs,
    /// Keeps another build from replacing the file while it is read.
    _lock: File,
}

impl Job<'_> {
    pub fn run(&self) -> Result<Archive> {
        let work_dir = &self.invocation.work_dir;
        let workspace = Workspace::choose(self.invocation, self.kernel);
        let rustflags = flags::write(self, workspace.as_ref())?;
        let shim = Shim::write(self, workspace.as_ref(), &rustflags)?;

        let target_dir = work_dir.join("target");
        let mut cargo = self.cargo();
        cargo.arg("--manifest-path").arg(&shim.manifest).args(self.cargo_args);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("@{}", rustflags.display()));
        cargo.env("CARGO_TARGET_DIR", &target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir);
        let output = cargo.stderr(Stdio::inherit()).output().context("run", "cargo")?;
        if !output.status.success() {
            return Err(Error::BuildFailed);
        }

        let path = target_dir.join(TARGET).join(shim::PROFILE).join(format!("lib{}.a", shim.name));
        let mut inputs = Inputs::read(&String::from_utf8_lossy(&output.stdout), &path)?;
        inputs.files.extend(self.kernel.declared_in.iter().cloned());
        inputs.files.extend(workspace.iter().flat_map(Workspace::files));
        // This run wrote them, so they would always look newer than it.
        inputs.files.retain(|file| !file.starts_with(work_dir));
        Ok(Archive { path, inputs, _lock: shim.lock })
    }

    /// A cargo that sees the user's configuration, but not the outer build's flags or wrappers.
    fn cargo(&self) -> Command {
        let mut cargo = process::cargo();
        cargo.current_dir(&self.invocation.current_dir);
        cargo.args(["build", "--quiet", "--target", TARGET, "--profile", shim::PROFILE]);
        cargo.arg("--message-format=json-render-diagnostics").args(&self.invocation.shared_args);
        for name in invocation::build_script_variables() {
            cargo.env_remove(name);
        }
        cargo.envs([
            // Empty, not absent, so that they also override the configuration files.
            ("RUSTC_WRAPPER", ""),
            ("RUSTC_WORKSPACE_WRAPPER", ""),
            ("RUSTC_BOOTSTRAP", "1"),
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_BUILD_DEP_INFO_BASEDIR", "/"),
        ]);
        cargo
    }
}
