//! Refuses a GPU compilation that could give other answers than the host's.

use std::collections::BTreeSet;

use super::cargo::Built;
use super::features::{FeatureTable, is_std};
use super::{Job, Package, conditions};
use crate::error::{Error, Result};
use crate::files;

/// Compares the packages and features of the two. Gives the `cfg`s that may differ between them.
pub fn check(job: &Job, built: &Built) -> Result<BTreeSet<String>> {
    let mut excused = BTreeSet::from_iter(job.exceptions.iter().cloned());
    let Some(kernel) = job.host.crates.get(job.kernel) else { return Ok(excused) };
    let table = FeatureTable::of(kernel)?;
    let asked = BTreeSet::from_iter(job.features.iter().flat_map(|name| table.implied(name)));

    for (package, gpu) in &built.crates {
        let Some(host) = job.host.crates.get(package) else {
            check_version(job, built, package)?;
            continue;
        };
        for name in host.features.symmetric_difference(&gpu.features) {
            let on_gpu = gpu.features.contains(name);
            if !(job.may_differ(package, name) || on_gpu && asked.contains(name.as_str())) {
                check_feature(built, package, name, on_gpu)?;
            }
            excused.insert(format!("feature=\"{name}\""));
        }
    }
    Ok(excused)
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

/// cargo's rule is that a feature only adds items, and published crates are trusted to keep it.
fn check_feature(built: &Built, package: &Package, name: &str, on_gpu: bool) -> Result<()> {
    let Some(folder) = package.folder() else { return Ok(()) };
    let sources = built.inputs.files.iter().filter(|file| {
        file.starts_with(folder) && file.extension().is_some_and(|extension| extension == "rs")
    });
    for file in sources {
        // What is not made of tokens is not Rust, whatever its name.
        let Ok(tokens) = files::read(file)?.parse() else { continue };
        if conditions::chooses_by(tokens, name, is_std(name)) {
            let how = if on_gpu { "is on only" } else { "does not compile" };
            return Err(Error::Disagreement {
                what: format!(
                    "the feature `{name}` of `{}` {how} for the GPU, and `{}` chooses code by it",
                    package.name,
                    file.display()
                ),
                exception: format!("{}/{name}", package.name),
            });
        }
    }
    Ok(())
}
