//! What cargo would compile for a command, with the features that it resolved.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::Package;
use crate::error::{Error, Result};
use crate::process;

#[derive(Clone, Deserialize)]
pub struct UnitGraph {
    pub units: Vec<Unit>,
    pub roots: Vec<usize>,
}

/// One run of rustc, or of a build script.
#[derive(Clone, Deserialize)]
pub struct Unit {
    #[serde(rename = "pkg_id")]
    pub package: Package,
    pub target: Target,
    pub features: BTreeSet<String>,
    pub profile: Profile,
    mode: String,
    pub dependencies: Vec<Edge>,
}

#[derive(Clone, Deserialize)]
pub struct Target {
    pub name: String,
    pub src_path: PathBuf,
    pub edition: String,
    kind: Vec<String>,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Profile {
    pub opt_level: String,
    pub debug_assertions: bool,
    pub overflow_checks: bool,
}

#[derive(Clone, Deserialize)]
pub struct Edge {
    pub index: usize,
    pub extern_crate_name: String,
}

impl UnitGraph {
    /// Asks `cargo`, a `cargo build` or `cargo test`, for its plan. Nothing is compiled.
    pub fn of(cargo: &mut Command) -> Result<Self> {
        cargo.args(["--unit-graph", "-Zunstable-options", "--ignore-rust-version", "--quiet"]);
        let json = process::output(cargo.env("RUSTC_BOOTSTRAP", "1"))?;
        serde_json::from_str(&json).map_err(Error::CargoOutput)
    }

    /// The libraries among `starts` and linked into them, nearest first and each with its distance.
    /// The search leaves out what is reached only through a unit that `ends` it.
    pub fn libraries(
        &self,
        starts: impl IntoIterator<Item = usize>,
        ends: impl Fn(&Unit) -> bool,
    ) -> Vec<(usize, u32)> {
        let mut queue: VecDeque<_> = starts.into_iter().map(|index| (index, 0)).collect();
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some((index, distance)) = queue.pop_front() {
            let unit = &self.units[index];
            if unit.target.runs_in_the_build() || !seen.insert(index) {
                continue;
            }
            if unit.target.is_library() && unit.mode == "build" {
                found.push((index, distance));
            }
            if !ends(unit) {
                queue.extend(unit.dependencies.iter().map(|edge| (edge.index, distance + 1)));
            }
        }
        found
    }

    /// The unit that compiles the file `root`, as a test if that is asked for and listed.
    pub fn with_root(&self, root: &Path, is_test: bool) -> Option<usize> {
        let real = |unit: &Unit| fs::canonicalize(&unit.target.src_path).ok();
        let has_root = |unit: &Unit| {
            unit.target.src_path.file_name() == root.file_name()
                && real(unit).as_deref() == Some(root)
        };
        let found = (0..self.units.len()).filter(|&index| has_root(&self.units[index]));
        found.min_by_key(|&index| self.units[index].mode != if is_test { "test" } else { "build" })
    }

    /// Whether `unit` is a library of `package`, or links one.
    pub fn links(&self, unit: usize, package: &str) -> bool {
        self.libraries([unit], |_| false)
            .iter()
            .any(|&(index, _)| self.units[index].package.name == package)
    }

    fn externs(&self, unit: usize) -> impl Iterator<Item = (&Edge, &Target)> {
        let all =
            self.units[unit].dependencies.iter().map(|edge| (edge, &self.units[edge.index].target));
        all.filter(|(_, target)| target.is_library() || target.is_macro())
    }

    /// The crate that the code of `unit` calls `name`.
    pub fn direct(&self, unit: usize, name: &str) -> Option<usize> {
        self.externs(unit)
            .find(|(edge, _)| edge.extern_crate_name == name)
            .map(|(edge, _)| edge.index)
    }

    /// What the code of `unit` calls the crate whose own name is `name`.
    pub fn name_of(&self, unit: usize, name: &str) -> Option<String> {
        self.externs(unit)
            .find(|(_, target)| target.name == name)
            .map(|(edge, _)| edge.extern_crate_name.clone())
    }

    /// The nearest library below `unit` whose own name is `name`.
    pub fn indirect(&self, unit: usize, name: &str) -> Option<usize> {
        let below = self.libraries([unit], |_| false).into_iter().map(|(index, _)| index);
        below.filter(|&index| index != unit).find(|&index| self.units[index].target.name == name)
    }
}

impl Target {
    pub fn is_library(&self) -> bool {
        self.kind.iter().any(|kind| kind.ends_with("lib"))
    }

    pub fn is_macro(&self) -> bool {
        self.kind == ["proc-macro"]
    }

    pub fn runs_in_the_build(&self) -> bool {
        self.is_macro() || self.kind == ["custom-build"]
    }
}
