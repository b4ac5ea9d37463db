//! The packages in a record, and which of them each source belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::digest::{self, Digest};
use super::graph::{Graph, Node};
use super::record::{is_generated, label};
use super::{FOLDER, paths};
use crate::compile::{BuildScript, Built, Package};
use crate::error::{IoContext, Result};
use crate::plan::Plan;
use crate::{files, process};

/// A package that went into the image.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub version: String,
    /// Whether the author had it in a folder, and had not downloaded it.
    pub is_local: bool,
    /// That folder, from the package with the image, if the host's build does not show where it is.
    pub place: Option<String>,
    /// Absent if the host did not compile it.
    pub edition: Option<String>,
    /// Its root module, if rustc compiled it for the GPU.
    pub root: Option<String>,
    /// Whether it has a build script, which may test any feature.
    pub has_script: bool,
    /// The name and version of the part behind each name by which its code reaches one.
    pub uses: BTreeMap<String, String>,
    pub host_features: BTreeSet<String>,
    pub gpu_features: BTreeSet<String>,
    /// A hash of its dependencies for particular targets, of which the host's build shows only some.
    pub targets: Option<u64>,
    /// A hash of the code that the builder copied from it, which depends on the host's `cfg`s.
    pub copy: Option<u64>,
    /// By their paths from its folder.
    pub files: BTreeMap<String, Digest>,
}

pub fn all(plan: &Plan, script: &BuildScript, graph: &Graph, built: &Built) -> Result<Vec<Part>> {
    let node = |package: &Package| graph.0.iter().find(|node| node.unit.package == *package);
    let folder = |package: &Package| -> Option<PathBuf> {
        Some(paths::direct(node(package).map(|node| node.folder).or(package.folder())?))
    };
    // Warpsmith's own macros have its release.
    let macros = built.macros.keys().filter(|package| !package.name.starts_with("warpsmith-"));
    let mut owned: BTreeMap<&Package, BTreeSet<PathBuf>> =
        macros.map(|package| (package, BTreeSet::new())).collect();
    for (package, compiled) in &built.crates {
        owned.insert(package, compiled.inputs.files.iter().map(|it| paths::direct(it)).collect());
    }
    // A package that the builder has generated is no part, but may include the user's files.
    let is_copy = |package: &Package| package.folder().is_some_and(|dir| is_generated(plan, dir));
    let compiled = BTreeSet::from_iter(owned.iter().flat_map(|(package, read)| {
        read.iter().filter(|path| !is_copy(package) || is_generated(plan, path)).cloned()
    }));

    // What else was read belongs to the innermost package around it.
    let own = Package::in_folder(&script.package, &script.manifest_dir);
    let on_host = graph.0.iter().map(|node| &node.unit.package);
    let own = on_host.clone().find(|it| it.name == own.name).unwrap_or(&own);
    let known = on_host.chain(owned.keys().copied());
    let mut folders = Vec::from_iter(known.filter_map(|it| Some((folder(it)?, it))));
    folders.sort();
    let is_manifest = |path: &Path| path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock");
    for path in built.inputs.files.iter().map(|path| paths::direct(path)) {
        if !is_manifest(&path) && !compiled.contains(&path) {
            let around = folders.iter().rfind(|(dir, _)| path.starts_with(dir));
            owned.entry(around.map_or(own, |(_, package)| package)).or_default().insert(path);
        }
    }
    owned.retain(|package, _| match package.folder() {
        Some(dir) => !is_generated(plan, dir),
        None => !node(package).is_some_and(|node| node.may_differ),
    });

    let mut parts = Vec::new();
    for (&package, read) in &owned {
        let mut part = Part {
            name: package.name.clone(),
            version: package.version.clone(),
            is_local: package.folder().is_some(),
            has_script: built.scripts.iter().any(|output| output.package_id == *package),
            copy: plan.host.copies.get(package).map(digest::hash),
            ..Part::default()
        };
        let gpu = built.crates.get(package);
        if let Some(node) = node(package) {
            part.take_from(node, gpu.is_some(), |used| owned.contains_key(used));
        }
        part.gpu_features = gpu.map_or(&part.host_features, |gpu| &gpu.features).clone();
        if let Some(dir) = folder(package).filter(|_| node(package).is_some() || !part.is_ours()) {
            part.place =
                node(package).is_none().then(|| paths::relative(&script.manifest_dir, &dir));
            part.targets = targets_in(&dir)?;
            if part.is_local && part.has_script {
                part.add_packaged_files(&dir)?;
            }
            for path in read.iter().filter(|path| !is_generated(plan, path) && **path != dir) {
                part.add(&dir, path)?;
            }
        }
        parts.push(part);
    }
    Ok(parts)
}

impl Part {
    /// Whether it is one of Warpsmith's own packages.
    pub fn is_ours(&self) -> bool {
        ["warpsmith-device", "warpsmith-image", "warpsmith-macros", "warpsmith-kernels"]
            .contains(&&*self.name)
    }

    fn take_from(&mut self, node: &Node, is_compiled: bool, is_part: impl Fn(&Package) -> bool) {
        let target = &node.unit.target;
        self.edition = Some(target.edition.clone());
        self.root = is_compiled.then(|| paths::relative(node.folder, &target.src_path));
        self.host_features = node.unit.features.clone();
        let uses = node.uses.iter().filter(|(_, it)| is_part(it) && it.name != self.name);
        self.uses = uses.map(|(name, used)| ((*name).to_owned(), label(used))).collect();
    }

    /// Adds a file; or a folder, which a build script may watch, with all that is in it.
    fn add(&mut self, dir: &Path, path: &Path) -> Result<()> {
        self.files.insert(paths::relative(dir, path), Digest::of(path));
        if path.is_dir() {
            for entry in fs::read_dir(path).context("read", path)? {
                let entry = entry.context("read", path)?;
                if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                    self.add(dir, &entry.path())?;
                }
            }
        }
        Ok(())
    }

    /// A build script need not say what it reads, so all that its package would ship counts.
    fn add_packaged_files(&mut self, dir: &Path) -> Result<()> {
        let args = ["package", "--list", "--allow-dirty", "--exclude-lockfile", "--offline"];
        for name in process::output(process::cargo().args(args).current_dir(dir))?.lines() {
            let is_cargos = name.starts_with("Cargo.") || name.starts_with('.');
            if !is_cargos && !Path::new(name).starts_with(FOLDER) && dir.join(name).is_file() {
                self.files.insert(paths::portable(name.as_ref()), Digest::of_text(&dir.join(name)));
            }
        }
        Ok(())
    }
}

/// See [`Part::targets`]. There is none for a manifest that cargo has rewritten.
pub fn targets_in(folder: &Path) -> Result<Option<u64>> {
    let path = folder.join("Cargo.toml");
    if files::read(&path)?.starts_with("# THIS FILE IS AUTOMATICALLY GENERATED BY CARGO") {
        return Ok(None);
    }
    let mut lines = BTreeSet::new();
    let manifest = files::read_toml(&path)?;
    let entries = |value: Option<&'_ toml::Value>| value.and_then(|it| it.as_table()).cloned();
    for (target, tables) in entries(manifest.get("target")).unwrap_or_default() {
        for (name, entry) in entries(tables.get("dependencies")).unwrap_or_default() {
            let keys = ["package", "features", "default-features", "optional"];
            let values = keys.map(|key| entry.get(key).map(|it| serde_json::json!(it)));
            lines.insert(serde_json::json!([target, name, values]).to_string());
        }
    }
    Ok(Some(digest::hash(lines)))
}
