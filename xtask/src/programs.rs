//! The repository's device tests, examples and benchmarks, found by convention.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use warpsmith_builder::process;

use crate::{cargo, root};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A test target of a package that uses the harness.
    Test,
    /// A binary of a package under `examples/`.
    Example,
    /// A binary of a package under `benches/`.
    Bench,
}

impl Kind {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Test => "tests",
            Self::Example => "examples",
            Self::Bench => "benches",
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Program {
    pub kind: Kind,
    pub name: String,
    package: String,
    source: PathBuf,
    features: Vec<String>,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

#[derive(Deserialize)]
struct Artifact {
    target: Target,
    executable: PathBuf,
}

fn metadata() -> Result<Metadata> {
    let json = process::output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    Ok(serde_json::from_str(&json)?)
}

pub fn target_dir() -> Result<PathBuf> {
    Ok(metadata()?.target_directory)
}

impl Program {
    pub fn all() -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for package in metadata()?.packages {
            let under = |kind: &Kind| package.manifest_path.starts_with(root().join(kind.folder()));
            let harnessed = package.dependencies.iter().any(|used| used.name == "harness");
            for target in package.targets {
                let kind = match target.kind[0].as_str() {
                    "test" => harnessed.then_some(Kind::Test),
                    "bin" => [Kind::Example, Kind::Bench].into_iter().find(under),
                    _ => None,
                };
                all.extend(kind.map(|kind| Self {
                    kind,
                    name: target.name,
                    package: package.name.clone(),
                    source: target.src_path,
                    features: target.required_features,
                }));
            }
        }
        all.sort();
        Ok(all)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.folder(), self.name)
    }
}

/// Builds just these programs, in one run of cargo, and returns the executable of each.
pub fn build(programs: &[&Program], cargo_args: &[&str]) -> Result<Vec<PathBuf>> {
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let selection =
        programs.iter().flat_map(|Program { kind, name, package, features, .. }| {
            let target = format!("--{}={name}", if *kind == Kind::Test { "test" } else { "bin" });
            let features =
                features.iter().map(move |feature| format!("--features={package}/{feature}"));
            features.chain([format!("--package={package}"), target])
        });
    let mut cargo = cargo();
    cargo.args(["build", "--message-format=json-render-diagnostics"]).args(cargo_args);
    let output = cargo.args(BTreeSet::from_iter(selection)).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");

    let messages = String::from_utf8(output.stdout)?;
    let artifacts: Vec<Artifact> = messages.lines().flat_map(serde_json::from_str).collect();
    let executable = |program: &&Program| {
        let found = artifacts.iter().find(|artifact| artifact.target.src_path == program.source);
        Ok(found.with_context(|| format!("cargo did not build {program}"))?.executable.clone())
    };
    programs.iter().map(executable).collect()
}
