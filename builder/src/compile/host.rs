//! How cargo compiles the kernel crate for the host, which the GPU compilation follows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Table;

use super::features::FeatureTable;
use super::shim::{Profile, Shim};
use super::unit_graph::{self, Unit, UnitGraph};
use super::{BuildScript, Invocation, Package, Workspace};
use crate::builder::Source;
use crate::error::{Error, Result};
use crate::toolchain::Compiler;
use crate::{files, process};

/// Their features only add items, or serve the host.
const OUR_PACKAGES: [&str; 2] = ["warpsmith-device", "warpsmith-image"];

#[derive(Clone, Serialize, Deserialize)]
pub struct HostBuild {
    /// Absent for a dependency that this run of cargo has no use for.
    pub kernel: Option<Package>,
    /// The package that the kernel crate was made from, if the builder made it.
    pub original: Option<Package>,
    /// The code that the builder has copied for the GPU from each package, without its layout.
    #[serde(skip)]
    pub copies: BTreeMap<Package, BTreeSet<String>>,
    /// The kernel crate and what it links. Empty if the host does not compile it.
    pub crates: BTreeMap<Package, Crate>,
    /// Whether the program can run kernels on CUDA.
    pub has_cuda: bool,
    pub workspace: Option<Workspace>,
    /// All that the outer cargo builds.
    #[serde(skip)]
    pub graph: Option<UnitGraph>,
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct Crate {
    /// Its root module.
    pub root: PathBuf,
    pub features: BTreeSet<String>,
    pub profile: unit_graph::Profile,
    /// Flags for rustc, if the builder has made the crate from one with host code.
    pub flags: Vec<String>,
}

impl HostBuild {
    /// Asks cargo. The search ends at the packages that `may_differ` names.
    pub fn find(
        invocation: &Invocation,
        compiler: &Compiler,
        source: &Source,
        may_differ: &[String],
    ) -> Result<Self> {
        let folder = match source {
            Source::Folder(dir) => Some(package_in(dir)?),
            Source::Dependency(_) => None,
        };
        let mut host = Self { kernel: folder, ..Self::of_package(invocation, compiler)? };
        if let (Some(graph), Some(script)) = (host.graph.take(), &invocation.script) {
            if let Some(index) = find_kernel(&graph, script, source)? {
                host.add_crates(&graph, [index], may_differ);
                host.kernel = Some(graph.units[index].package.clone());
            }
            host.graph = Some(graph);
        }
        if let Some(kernel) = &host.kernel {
            host.workspace = Workspace::for_kernel(host.workspace, kernel);
        }
        Ok(host)
    }

    /// The same with no kernel crate yet.
    pub fn of_package(invocation: &Invocation, compiler: &Compiler) -> Result<Self> {
        let (workspace, crates) = (Workspace::outer(invocation), BTreeMap::new());
        let mut host = Self {
            kernel: None,
            original: None,
            copies: BTreeMap::new(),
            crates,
            has_cuda: true,
            workspace,
            graph: None,
        };
        if let Some(script) = &invocation.script {
            host.graph = Some(host.unit_graph(invocation, script, compiler)?);
            let has_cuda = host.runtimes().map(|unit| unit.features.contains("cuda")).max();
            host.has_cuda = has_cuda.unwrap_or(true);
        }
        Ok(host)
    }

    pub fn runtimes(&self) -> impl Iterator<Item = &Unit> {
        let units = self.graph.iter().flat_map(|graph| &graph.units);
        units.filter(|unit| unit.package.name == "warpsmith-host")
    }

    /// See `Image::package`.
    pub fn label(&self) -> String {
        self.original.iter().chain(&self.kernel).take(1).map(ToString::to_string).collect()
    }

    /// Tells it from a host build that would need other kernels.
    pub fn digest(&self) -> String {
        files::hash((&self.kernel, &self.crates, self.has_cuda))
    }

    /// Whether another run of cargo could give one of the crates other features.
    pub fn has_features(&self) -> Result<bool> {
        self.crates
            .values()
            .try_fold(false, |any, found| Ok(any || !FeatureTable::of(found)?.is_empty()))
    }

    /// Adds the libraries `starts`, and what they link.
    pub fn add_crates(
        &mut self,
        graph: &UnitGraph,
        starts: impl IntoIterator<Item = usize>,
        may_differ: &[String],
    ) {
        let ends = |unit: &Unit| {
            unit.package.name == "warpsmith-image" || may_differ.contains(&unit.package.name)
        };
        for (index, _) in graph.libraries(starts, ends) {
            let Unit { package, target, features, profile, .. } = &graph.units[index];
            if !OUR_PACKAGES.contains(&&*package.name) {
                let found = Crate {
                    root: target.src_path.clone(),
                    features: features.clone(),
                    profile: profile.clone(),
                    flags: Vec::new(),
                };
                self.crates.insert(package.clone(), found);
            }
        }
    }

    fn unit_graph(
        &mut self,
        invocation: &Invocation,
        script: &BuildScript,
        compiler: &Compiler,
    ) -> Result<UnitGraph> {
        let (arguments, dir) = (&invocation.arguments, invocation.work_dir.join("host"));
        let cargo = |command| {
            let mut cargo = invocation.cargo(compiler, command, &dir);
            cargo.env("RUSTC", &script.rustc);
            cargo
        };
        if let Some(command) = arguments.like {
            let mut cargo = cargo(command);
            cargo.arg("--locked").args(&arguments.choices);
            if let Some(path) = &arguments.manifest_path {
                cargo.arg("--manifest-path").arg(path);
            }
            return UnitGraph::of(&mut cargo);
        }

        // `cargo install` and its like build one package, as if another depended on it.
        if let Some(workspace) = self.workspace.as_mut().filter(|_| arguments.ignores_lock) {
            workspace.lock = None;
        }
        let package = Package::in_folder(&script.package, &script.manifest_dir);
        let ask = |dependency: Table, flags: &[&str]| -> Result<_> {
            let workspace = self.workspace.as_ref();
            let shim = Shim::write(
                &dir,
                &package.name,
                vec![dependency],
                workspace,
                Profile::default(),
                (),
            )?;
            let mut cargo = cargo("build");
            cargo.args(flags).args(script.is_release.then_some("--release"));
            cargo.args(["--target", &script.target, "--manifest-path"]);
            Ok((UnitGraph::of(cargo.arg(&shim.manifest))?, shim))
        };
        // A dependency's programs are left out unless they are asked for, which fails if it has none.
        let library = package.dependency(&script.features, false);
        let mut whole = library.clone();
        whole.extend([("artifact".into(), "bin".into()), ("lib".into(), true.into())]);
        let (graph, shim) = ask(whole, &["-Zbindeps"]).or_else(|_| ask(library, &[]))?;
        if let Some(workspace) = &mut self.workspace {
            workspace.lock = Some(files::read(&shim.manifest.with_extension("lock"))?);
        }
        Ok(graph)
    }
}

/// The unit of the kernel crate: the one nearest to the package of `script`, or else any.
fn find_kernel(graph: &UnitGraph, script: &BuildScript, source: &Source) -> Result<Option<usize>> {
    let is_own =
        |unit: &Unit| unit.package.name == script.package && unit.features == script.features;
    let own = (0..graph.units.len()).filter(|&index| is_own(&graph.units[index]));
    let mut near = graph.libraries(own, |_| false);
    let package = |index: usize| &graph.units[index].package;
    match source {
        Source::Folder(dir) => {
            let dir = fs::canonicalize(dir).ok();
            near.extend(graph.libraries(graph.roots.iter().copied(), |_| false));
            let is_there = |&index: &usize| {
                package(index).folder().is_some_and(|found| fs::canonicalize(found).ok() == dir)
            };
            Ok(near.into_iter().map(|(index, _)| index).find(is_there))
        }
        Source::Dependency(spec) => {
            near.retain(|&(index, _)| package(index).matches(spec));
            match near[..] {
                [(first, here), (second, there), ..]
                    if here == there && package(first) != package(second) =>
                {
                    Err(Error::Setting(format!(
                        "`{spec}` could be {} or {}; add `@` and the version to the name",
                        package(first),
                        package(second)
                    )))
                }
                [(index, _), ..] => Ok(Some(index)),
                [] => require_declared(spec, script).map(|()| None),
            }
        }
    }
}

/// Fails unless `spec` is a dependency that some other run of cargo would build.
fn require_declared(spec: &str, script: &BuildScript) -> Result<()> {
    let mut cargo = process::cargo();
    let json = process::output(cargo.arg("read-manifest").current_dir(&script.manifest_dir))?;
    let package: serde_json::Value = serde_json::from_str(&json).map_err(Error::CargoOutput)?;
    let mut dependencies = package["dependencies"].as_array().into_iter().flatten();
    if dependencies.any(|entry| entry["name"].as_str() == spec.split('@').next()) {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "`{}` does not depend on a package named `{spec}`; add the kernel crate to its \
         [dependencies]",
        script.package
    )))
}

/// The package in `dir`. cargo cannot be asked, as it refuses one that lies inside a workspace
/// without being a member.
pub fn package_in(dir: &Path) -> Result<Package> {
    let absolute = fs::canonicalize(dir).ok().filter(|dir| dir.join("Cargo.toml").exists());
    let absolute = absolute.ok_or_else(|| Error::CratePathDoesntExist(dir.to_owned()))?;
    let manifest = files::read_toml(&absolute.join("Cargo.toml"))?;
    let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
    let name = name.ok_or_else(|| {
        let dir = dir.display();
        Error::Setting(format!("`{dir}` is a workspace; name the kernel crate's own folder"))
    })?;
    Ok(Package::in_folder(name, &absolute))
}
