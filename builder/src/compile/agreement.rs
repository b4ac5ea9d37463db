//! Refuses a GPU compilation that could give other answers than the host's.

use std::collections::BTreeSet;
use std::path::Path;

use super::cargo::Built;
use super::conditions::{self, Choice};
use super::features::{FeatureTable, is_std};
use super::reach::{Kernels, Swap};
use super::{Difference, Inputs, Job, Package, swaps};
use crate::error::{Error, Result};

/// Compares the packages and features of the two. Gives the `cfg`s that may differ between them.
pub fn check(job: &Job, built: &mut Built) -> Result<BTreeSet<String>> {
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
            let feature = Difference { name, host: &host.features, gpu: &gpu.features };
            if !(job.may_differ(package, name) || feature.is_on_gpu() && asked.contains(&**name)) {
                check_feature(package, &gpu.inputs, feature)?;
                let found = swaps::find(&gpu.inputs, feature)?;
                swaps.extend(found.swaps.into_iter().map(|swap| (package, feature, swap)));
                if package.folder().is_some() {
                    built.inputs.files.extend(found.host_files);
                }
            }
            excused.insert(feature.cfg());
        }
    }
    check_swaps(job, built, &swaps)?;
    Ok(excused)
}

/// Refuses the first swap that a kernel reaches.
fn check_swaps(job: &Job, built: &Built, swaps: &[(&Package, Difference, Swap)]) -> Result<()> {
    if swaps.is_empty() {
        return Ok(());
    }
    let reached = warpsmith_compiler::reached(&built.archive, &job.compiler.libllvm()?)
        .map_err(|error| Error::Link(error.into()))?;
    let mut kernels = Kernels::new(reached, built.crates.values().map(|it| &it.inputs));
    for (package, feature, swap) in swaps {
        if kernels.reach(swap, &built.crates[*package].name)? {
            let (file, line) = (swap.origin.0.display(), swap.origin.1);
            let what = format!("a kernel may use code that `{file}:{line}` chooses by it");
            return Err(disagreement(package, *feature, &what));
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

/// Whether a published crate may compute something else because of `feature`, whichever of its code a
/// kernel uses.
pub fn may_choose_by_feature(read: &Inputs, feature: Difference) -> Result<bool> {
    Ok(chooses_by_feature(read, false, feature)?.is_some()
        || !swaps::find(read, feature)?.swaps.is_empty())
}

/// The first file in `read` that may compute something else because of `feature`.
fn chooses_by_feature<'a>(
    read: &'a Inputs,
    is_local: bool,
    feature: Difference,
) -> Result<Option<&'a Path>> {
    // What `std` swaps, or a feature that stands in for it, counts only where a kernel reaches it.
    let choice = match (is_local, is_std(feature.name)) {
        (true, false) => Choice::Statements,
        (true, true) => Choice::Values,
        (false, false) if !feature.is_on_gpu() => Choice::Items,
        (false, _) => Choice::Constants,
    };
    conditions::first_choice(read, &feature.cfg(), choice)
}

fn check_feature(package: &Package, read: &Inputs, feature: Difference) -> Result<()> {
    let file = chooses_by_feature(read, package.folder().is_some(), feature)?;
    let Some(file) = file else { return Ok(()) };
    Err(disagreement(package, feature, &format!("`{}` chooses code by it", file.display())))
}

fn disagreement(package: &Package, feature: Difference, effect: &str) -> Error {
    let (name, how) =
        (feature.name, if feature.is_on_gpu() { "is on only" } else { "does not compile" });
    Error::Disagreement {
        what: format!("the feature `{name}` of `{}` {how} for the GPU, and {effect}", package.name),
        exception: format!("{}/{name}", package.name),
    }
}
