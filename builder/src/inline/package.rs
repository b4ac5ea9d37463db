//! Makes packages of the mirrored crates, and describes them as the host's build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use toml::Table;

use super::instances::Additions;
use super::mirror::Mirror;
use super::resolve::DEVICE_NAME;
use super::select::Selection;
use super::{Job, mirror};
use crate::compile::{Crate, HostBuild, Package};
use crate::error::{Error, Result};
use crate::files;

/// Writes the packages, and makes the first `host`'s kernel crate. Gives the copy of each file.
pub fn write(
    selection: &Selection,
    additions: &Additions,
    job: &Job,
    host: &mut HostBuild,
) -> Result<BTreeMap<usize, Mirror>> {
    let (tree, graph) = (&selection.resolver.tree, selection.resolver.graph);
    let copy_of = |unit| tree.crates.iter().position(|krate| krate.unit == unit);
    let used = selection.dependencies.values().copied();
    let crates = Vec::from_iter(BTreeSet::from_iter(used.clone().filter_map(copy_of).chain([0])));
    // Named after the originals, so that an edit leaves the other copies as they are.
    let tag =
        |krate: usize| format!("{:.8}", files::hash(&tree.files[tree.crates[krate].file].path));
    let dir = |krate| job.dir.join(tag(krate));
    let package = |krate: usize| {
        let own = &graph.units[tree.crates[krate].unit].package;
        let mut copy = Package::in_folder(&own.name, &dir(krate));
        // A library and its program have one name, which cargo allows only with two versions.
        copy.version =
            format!("{}+gpu.{}", own.version.split('+').next().unwrap_or_default(), tag(krate));
        copy
    };
    let texts = mirror::files(selection, additions, &crates, dir);

    let device = graph.indirect(tree.crates[0].unit, DEVICE_NAME).ok_or_else(|| {
        Error::Setting("a package with kernels must depend on `warpsmith`".into())
    })?;
    // The host has these for its own sake too, and they take long to compile.
    let is_used = |feature: &&String| match feature.as_str() {
        "half" => texts.values().any(|copy| copy.text.contains("f16") || copy.text.contains("F16")),
        "bytemuck" if texts.values().any(|copy| copy.text.contains("PlainPod")) => true,
        name => used.clone().any(|unit| graph.units[unit].package.name == name),
    };
    let device_features = graph.units[device].features.iter().filter(is_used).cloned().collect();

    let root = env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
    let root = host.workspace.as_ref().map_or(root, |workspace| workspace.root.clone());
    for &krate in &crates {
        let unit = &graph.units[tree.crates[krate].unit];
        let own_files = texts.iter().filter(|(file, _)| tree.files[**file].krate == krate);
        let mut flags = vec!["--cap-lints=allow".into(), remapping(&dir(krate), &root)];
        for (&file, text) in own_files {
            let (copy, original) =
                (mirror::path(&dir(krate), &tree.files[file]), &tree.files[file].path);
            if file != tree.crates[krate].file {
                files::write(&copy, &text.text)?;
            }
            host.copies
                .entry(unit.package.clone())
                .or_default()
                .insert(mirror::essence(&text.text));
            flags.push(remapping(&copy, original.strip_prefix(&root).unwrap_or(original)));
        }
        let cfgs = match krate {
            0 => job.compilation.own_cfgs(),
            _ => unit.features.iter().map(|name| format!("feature={name:?}")).collect(),
        };
        let is_same_package = krate != 0 && tree.crates[krate].package == tree.crates[0].package;
        let from_script = job
            .compilation
            .values("--cfg")
            .filter(|&cfg| is_same_package && cfg != "test")
            .map(String::from);
        flags.extend(cfgs.into_iter().chain(from_script).map(|cfg| format!("--cfg={cfg}")));

        let mut dependencies = BTreeMap::from([(device, vec![DEVICE_NAME])]);
        for ((_, name), &unit) in selection.dependencies.iter().filter(|((of, _), _)| *of == krate)
        {
            dependencies.entry(unit).or_default().push(name);
        }
        let (mut table, mut aliases) = (Table::new(), String::new());
        for (unit, names) in dependencies {
            let features = if unit == device { &device_features } else { &BTreeSet::new() };
            let source = copy_of(unit).map_or(graph.units[unit].package.clone(), package);
            table.insert(names[0].into(), source.dependency(features, false).into());
            for alias in names.iter().filter(|name| **name != names[0]) {
                aliases += &format!("extern crate {} as {alias};\n", names[0]);
            }
        }
        let copy = package(krate);
        let root_file = tree.crates[krate].file;
        let lib = mirror::path(&dir(krate), &tree.files[root_file]);
        files::write(&lib, texts[&root_file].text.clone() + &aliases)?;

        let (name, version, edition) = (&*copy.name, &*copy.version, &*unit.target.edition);
        let (crate_name, path) = (unit.target.name.replace('-', "_"), lib.display().to_string());
        let mut manifest = toml::toml! {
            [package]
            name = name
            version = version
            edition = edition

            [lib]
            name = crate_name
            path = path

            [workspace]
        };
        manifest.insert("dependencies".into(), table.into());
        files::write(&dir(krate).join("Cargo.toml"), manifest.to_string())?;
        let profile = unit.profile.clone();
        host.crates.insert(copy, Crate { root: lib, features: BTreeSet::new(), profile, flags });
    }
    host.add_crates(graph, used.filter(|&unit| copy_of(unit).is_none()), &job.builder.may_differ);
    host.kernel = Some(package(0));
    host.original = Some(graph.units[tree.crates[0].unit].package.clone());
    Ok(texts)
}

fn remapping(from: &Path, to: &Path) -> String {
    format!("--remap-path-prefix={}={}", from.display(), to.display())
}
