//! From a kernel crate to an archive of unoptimised bitcode, by a second run of cargo.
//!
//! `host` asks the outer cargo how it compiles the kernel crate. `cargo` builds a generated
//! `staticlib` that depends on that crate, so nothing is written beside the user's sources and the
//! archive holds every dependency. `features` gives it the host's features, and `agreement` and
//! `scripts` refuse what still differs, but for what `forks` finds.

mod additions;
mod agreement;
mod ancestors;
mod cargo;
mod conditions;
mod difference;
mod failure;
mod features;
mod flags;
pub mod forks;
mod host;
mod inputs;
mod invocation;
mod items;
mod maths;
mod outer_cargo;
mod package;
mod reach;
mod scripts;
mod shim;
mod swaps;
pub mod tokens;
mod unit_graph;
mod workspace;

use std::collections::BTreeSet;

pub use agreement::may_choose_by_feature;
pub use cargo::{Built, GpuCrate};
pub use difference::Difference;
pub use failure::Failure;

pub use host::{Crate, HostBuild, package_in};
pub use inputs::Inputs;
pub use invocation::{BuildScript, Invocation};
pub use outer_cargo::OuterCargo;
pub use package::Package;
pub use scripts::TRIAL_VARIABLE;
pub use unit_graph::{Unit, UnitGraph};
use warpsmith_image::Arch;
pub use workspace::Workspace;

use crate::error::Result;
use crate::toolchain::Compiler;

/// One compilation of a kernel crate.
pub struct Job<'a> {
    pub invocation: &'a Invocation,
    pub compiler: &'a Compiler,
    pub host: &'a HostBuild,
    pub kernel: &'a Package,
    /// Features of the kernel crate beyond the host's.
    pub features: &'a [String],
    /// The packages, features and `cfg`s that the user lets differ from the host's.
    pub exceptions: &'a [String],
    /// The architecture that the `compute_XX` cfgs describe.
    pub arch: Arch,
    pub debug_assertions: bool,
    pub cargo_args: &'a [String],
}

impl Job<'_> {
    /// Also gives the `cfg`s that may differ from the host's.
    pub fn run(&self) -> Result<(Built, BTreeSet<String>)> {
        let mut built = features::compile(self)?;
        let inputs = &mut built.inputs;
        inputs
            .files
            .extend(self.invocation.script.iter().map(|s| s.manifest_dir.join("Cargo.toml")));
        inputs.files.extend(self.host.workspace.iter().flat_map(Workspace::files));
        inputs.forget_own(&self.invocation.work_dir);
        let excused = agreement::check(self, &mut built)?;
        let host_cfgs = scripts::check(self, &built)?;
        built.forks = forks::find(self, &built, &host_cfgs)?;
        Ok((built, excused))
    }

    fn may_differ(&self, package: &Package, feature: &str) -> bool {
        self.exceptions.contains(&package.name)
            || self.exceptions.contains(&format!("{}/{feature}", package.name))
    }
}
