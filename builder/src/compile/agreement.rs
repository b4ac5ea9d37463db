//! Refuses a GPU compilation that could give other answers than the host's.

use std::collections::BTreeSet;
use std::path::Path;

use super::cargo::{Built, GpuCrate};
use super::conditions::{self, Choice};
use super::features::{FeatureTable, is_std};
use super::swaps::{self, Swap};
use super::{Inputs, Job, Package};
use crate::error::{Error, Result};

/// Compares the packages and features of the two. Gives the `cfg`s that may differ between them.
pub fn check(job: &Job, built: &Built) -> Result<BTreeSet<String>> {
    let mut excused = BTreeSet::from_iter(job.exceptions.iter().cloned());
    let Some(kernel) = job.host.crates.get(job.kernel) else { return Ok(excused) };
    let table = FeatureTable::of(kernel)?;
    let asked = BTreeSet::from_iter(job.features.iter().flat_map(|name| table.implied(name)));

    let mut swaps = Vec::new();
    for (package, gpu) in &built.crates {
        let Some(host) = job.host.crates.get(package) else {
            check_version(job, built, package)?;
            continue;
        };
        for name in host.features.symmetric_difference(&gpu.features) {
            let on_gpu = gpu.features.contains(name);
            if !(job.may_differ(package, name) || on_gpu && asked.contains(name.as_str())) {
                check_feature(package, gpu, name, on_gpu)?;
                let found = swaps_by_feature(&gpu.inputs, &gpu.features, name, on_gpu)?;
                swaps.extend(found.into_iter().map(|swap| (package, name, on_gpu, swap)));
            }
            excused.insert(format!("feature=\"{name}\""));
        }
    }
    check_swaps(job, built, &swaps)?;
    Ok(excused)
}

/// Refuses the first swap that a kernel reaches. Each has its package, its feature, and whether the GPU
/// has that.
fn check_swaps(job: &Job, built: &Built, swaps: &[(&Package, &String, bool, Swap)]) -> Result<()> {
    if swaps.is_empty() {
        return Ok(());
    }
    let reached = warpsmith_compiler::reached_lines(&built.archive, &job.compiler.libllvm()?)
        .map_err(|error| Error::Link(error.into()))?;
    for (package, name, on_gpu, swap) in swaps {
        let places = reached.get(&built.crates[*package].name).into_iter().flatten();
        let places = places.map(|it| (&*it.0, it.1 as usize));
        let sources = built.crates.values().map(|it| &it.inputs);
        // A build without line tables does not say what it reaches.
        if reached.is_empty() || swap.is_reached(places, sources)? {
            let (file, line) = (swap.origin.0.display(), swap.origin.1);
            let what = format!("a kernel may use code that `{file}:{line}` chooses by it");
            return Err(disagreement(package, name, *on_gpu, &what));
        }
    }
    Ok(())
}

/// `package` is the GPU's alone, which is harmless unless it stands in for one of the host's.
fn check_version(job: &Job, built: &Built, package: &Package) -> Result<()> {
    let is_rival =
        |other: &&Package| other.name == package.name && !built.crates.contains_key(other);
    match job.host.crates.keys().find(is_rival) {
        Some(other) if !job.exceptions.contains(&package.name) => Err(Error::Disagreement {
            what: format!("the GPU has {package}, and the host has {other}"),
            exception: package.name.clone(),
        }),
        _ => Ok(()),
    }
}

/// Whether a published crate may compute something else if the feature `name` is on only for the GPU,
/// or only for the host, whichever of its code a kernel uses.
pub fn may_choose_by_feature(
    read: &Inputs,
    gpu_features: &BTreeSet<String>,
    name: &str,
    on_gpu: bool,
) -> Result<bool> {
    Ok(chooses_by_feature(read, false, name, on_gpu)?.is_some()
        || !swaps_by_feature(read, gpu_features, name, on_gpu)?.is_empty())
}

fn swaps_by_feature(
    read: &Inputs,
    gpu_features: &BTreeSet<String>,
    name: &str,
    on_gpu: bool,
) -> Result<Vec<Swap>> {
    // That feature is a crate's own word that it wants `std` for its maths alone.
    let is_maths = gpu_features.contains("libm") && (name == "libm" || is_std(name));
    if is_maths { Ok(Vec::new()) } else { swaps::find(read, name, on_gpu) }
}

/// The first file in `read` that may compute something else if the feature `name` is on only for
/// the GPU, or only for the host.
fn chooses_by_feature<'a>(
    read: &'a Inputs,
    is_local: bool,
    name: &str,
    on_gpu: bool,
) -> Result<Option<&'a Path>> {
    // What `std` swaps, or a feature that stands in for it, counts only where a kernel reaches it.
    let choice = match (is_local, is_std(name)) {
        (true, false) => Choice::Statements,
        (true, true) => Choice::Values,
        (false, false) if !on_gpu => Choice::Items,
        (false, _) => Choice::Constants,
    };
    conditions::first_choice(read, &format!("feature={name:?}"), choice)
}

fn check_feature(package: &Package, gpu: &GpuCrate, name: &str, on_gpu: bool) -> Result<()> {
    let file = chooses_by_feature(&gpu.inputs, package.folder().is_some(), name, on_gpu)?;
    let Some(file) = file else { return Ok(()) };
    Err(disagreement(package, name, on_gpu, &format!("`{}` chooses code by it", file.display())))
}

fn disagreement(package: &Package, name: &str, on_gpu: bool, effect: &str) -> Error {
    let how = if on_gpu { "is on only" } else { "does not compile" };
    Error::Disagreement {
        what: format!("the feature `{name}` of `{}` {how} for the GPU, and {effect}", package.name),
        exception: format!("{}/{name}", package.name),
    }
}
