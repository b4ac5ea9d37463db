//! Finds the crates that have other code on the host than on the GPU, by no choice of the user's.
//!
//! Most give the same answers either way, and nothing can tell which. So none is refused: the CPU runs
//! the GPU's code of the kernels that use one.

mod sides;

use std::collections::{BTreeMap, BTreeSet};

use warpsmith_image::Fork;

use self::sides::Sides;
use super::{Built, Inputs, Job, Package};
use crate::error::Result;
use crate::files;

/// Warpsmith's own packages, and those whose results its tests compare on each device.
const TRUSTED: [&str; 9] = [
    "warpsmith",
    "warpsmith-cuda-std",
    "warpsmith-device",
    "warpsmith-image",
    "warpsmith-kernels",
    "warpsmith-macros",
    "bytemuck",
    "half",
    "libm",
];

/// The one exception: on some processors, this function of `half` rounds in two steps.
pub const HALF_FORK: &str = "f64_to_f16";

/// A macro whose source has one of these may write a fork.
const IN_MACROS: [&str; 6] =
    ["target_arch", "target_feature", "target_os", "target_family", "(unix)", "(windows)"];

pub fn is_trusted(package: &Package) -> bool {
    TRUSTED.contains(&&*package.name)
}

/// `host_cfgs` are those that each build script sets for the host.
pub fn find(
    job: &Job,
    built: &Built,
    host_cfgs: &BTreeMap<Package, BTreeSet<String>>,
) -> Result<BTreeMap<Package, Fork>> {
    let mut forks = BTreeMap::new();
    let counts = |package: &Package| !is_trusted(package) && !job.may_differ(package, "forks");
    for (package, gpu) in built.crates.iter().filter(|it| counts(it.0)) {
        let Some(host) = job.host.crates.get(package) else { continue };
        let sides = Sides::of(job, built, package, &host.features, host_cfgs.get(package));
        let found = first(package, &gpu.inputs, |source| sides.first_in(source))?;
        forks.extend(found.map(|fork| (package.clone(), fork)));
    }
    for (package, read) in built.macros.iter().filter(|it| counts(it.0)) {
        let names_target = |line: &str| {
            let code = line.split("//").next().unwrap_or_default();
            IN_MACROS.iter().any(|word| code.contains(word))
        };
        let found = first(package, read, |source| line_where(source, names_target))?;
        forks.extend(found.map(|fork| (package.clone(), fork)));
    }
    let others = built.crates.iter().filter(|it| !is_trusted(it.0));
    let mut sources = others.flat_map(|it| it.1.inputs.rust_files()).flat_map(files::read);
    for (package, half) in built.crates.iter().filter(|it| it.0.name == "half") {
        if !job.may_differ(package, "forks") && sources.any(|text| text.contains("from_f64")) {
            let declares = |line: &str| line.contains(&format!("fn {HALF_FORK}("));
            let found = first(package, &half.inputs, |source| line_where(source, declares))?;
            forks.extend(found.map(|fork| (package.clone(), fork)));
        }
    }
    Ok(forks)
}

fn line_where(source: &str, holds: impl Fn(&str) -> bool) -> Option<usize> {
    Some(source.lines().position(holds)? + 1)
}

/// The first fork whose line `find` gives for one of a package's files.
fn first(
    package: &Package,
    read: &Inputs,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Option<Fork>> {
    for file in read.rust_files() {
        if let Some(line) = find(&files::read(file)?) {
            let depth = file.iter().rev().position(|part| part == "src").unwrap_or(0);
            let parts = Vec::from_iter(file.iter().map(|part| part.to_string_lossy()));
            let place = format!("{}:{line}", parts[parts.len() - 1 - depth..].join("/"));
            return Ok(Some(Fork { package: package.name.clone(), place }));
        }
    }
    Ok(None)
}
