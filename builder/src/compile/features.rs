//! Gives the GPU compilation the host's features, as far as they compile for the GPU.
//!
//! A program turns on features of the crates that it shares with its kernels, such as `std`, and
//! nothing but a trial tells which of them only a host can have.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use super::cargo::Built;
use super::failure::Failure;
use super::host::Crate;
use super::unit_graph::UnitGraph;
use super::{Job, Package};
use crate::error::{Error, Result};
use crate::files;

/// Features to turn on, each with its package.
pub type Features = BTreeSet<(Package, String)>;

/// Compiles the kernel crate with all the features that it can have.
pub fn compile(job: &Job) -> Result<Built> {
    let (mut required, mut with_std) = (Features::new(), Features::new());
    required.extend(job.features.iter().map(|name| (job.kernel.clone(), name.clone())));
    if let Some(host) = job.host.crates.get(job.kernel) {
        let table = FeatureTable::of(host)?;
        for name in host.features.iter().filter(|name| !job.may_differ(job.kernel, name)) {
            let set = if table.needs_std(name) { &mut with_std } else { &mut required };
            set.insert((job.kernel.clone(), name.clone()));
        }
    }
    let mut without_std = required.clone();
    while add_missing(job, &mut without_std, &mut with_std)? {}

    if !with_std.is_empty()
        && let Ok(built) = job.build(&(&without_std | &with_std))?
    {
        return Ok(built);
    }
    let mut outcome = job.build(&without_std)?;
    // Fewer features would not mend the user's own code, and might add false errors.
    if outcome.as_ref().is_err_and(|failure| !is_own(job, failure)) && required != without_std {
        outcome = job.build(&those_that_compile(job, required.clone(), &without_std)?)?;
    }
    let mut failure = match outcome {
        Ok(built) => return Ok(built),
        Err(failure) => failure,
    };
    if !required.is_empty() {
        let names = Vec::from_iter(required.iter().map(|(_, name)| name.as_str())).join(", ");
        failure.text += &format!(
            "note: the kernel crate has these features: {names}. To keep one of the host's from \
             the GPU, call `.may_differ([\"{}/FEATURE\"])` in build.rs\n",
            job.kernel.name
        );
    }
    Err(refusal(job, failure))
}

/// The builder may yet mend a crate that it has made itself.
fn refusal(job: &Job, failure: Failure) -> Error {
    if job.host.original.is_some() {
        return Error::Link(Box::new(failure));
    }
    eprint!("{failure}");
    Error::BuildFailed
}

/// Adds the host's features that the GPU's crates lack. They may bring more crates, so this is
/// repeated until it gives `false`.
fn add_missing(job: &Job, without_std: &mut Features, with_std: &mut Features) -> Result<bool> {
    let mut dependencies = job.host.crates.iter().filter(|(package, _)| *package != job.kernel);
    if dependencies.all(|(_, host)| host.features.is_empty()) {
        return Ok(false);
    }
    let shim = job.shim(&(&*without_std | &*with_std))?;
    let graph = UnitGraph::of(&mut job.cargo(&shim)?)?;
    let mut has_grown = false;
    for (index, _) in graph.libraries(graph.roots.iter().copied(), |_| false) {
        let package = &graph.units[index].package;
        let Some(host) = job.host.crates.get(package) else { continue };
        let missing = host.features.difference(&graph.units[index].features);
        let missing = Vec::from_iter(missing.filter(|name| !job.may_differ(package, name)));
        if missing.is_empty() {
            continue;
        }
        let table = FeatureTable::of(host)?;
        for name in missing {
            let feature = (package.clone(), name.clone());
            if !table.needs_std(name) {
                has_grown |= without_std.insert(feature);
            } else if package.folder().is_some() {
                // A published crate's `std` is taken at its word, which spares a failed build.
                has_grown |= with_std.insert(feature);
            }
        }
    }
    Ok(has_grown)
}

/// Whether a compilation got as far as the user's own code.
fn is_own(job: &Job, failure: &Failure) -> bool {
    let is_made = |package| job.host.crates.get(package).is_some_and(|it| !it.flags.is_empty());
    failure.mistakes.first().is_some_and(|it| it.package == *job.kernel || is_made(&it.package))
}

/// Adds those of `wanted` to `features` with which the dependencies compile, by package and then singly.
/// The user's own code may need any of them, so it does not count.
fn those_that_compile(job: &Job, mut features: Features, wanted: &Features) -> Result<Features> {
    let failure = |features: &Features| {
        Ok::<_, Error>(job.build(features)?.err().filter(|failure| !is_own(job, failure)))
    };
    let culprit = |failure: Failure| failure.mistakes.into_iter().next().map(|it| it.package);
    // A crate may insist on one of its features, as on some maths.
    'mend: while let Some(found) = failure(&features)? {
        let blamed = culprit(found);
        for feature in (wanted - &features).into_iter().filter(|it| Some(&it.0) == blamed.as_ref())
        {
            let more = &features | &Features::from([feature]);
            if failure(&more)?.and_then(culprit) != blamed {
                features = more;
                continue 'mend;
            }
        }
        return Ok(features);
    }
    let mut by_package: BTreeMap<_, Features> = BTreeMap::new();
    for feature in wanted - &features {
        by_package.entry(feature.0.clone()).or_default().insert(feature);
    }
    let mut groups = Vec::from_iter(by_package.into_values());
    while let Some(group) = groups.pop() {
        if failure(&(&features | &group))?.is_none() {
            features.extend(group);
        } else if group.len() > 1 {
            groups.extend(group.into_iter().map(|feature| Features::from([feature])));
        }
    }
    Ok(features)
}

/// What each feature of a package turns on.
pub struct FeatureTable(Table);

impl FeatureTable {
    pub fn of(host: &Crate) -> Result<Self> {
        let mut manifests = host.root.ancestors().map(|dir| dir.join("Cargo.toml"));
        let manifest = manifests.find(|path| path.exists()).map(|path| files::read_toml(&path));
        Ok(match manifest.transpose()?.and_then(|mut manifest| manifest.remove("features")) {
            Some(Value::Table(table)) => Self(table),
            _ => Self(Table::new()),
        })
    }

    /// The names of `feature` and of all that it turns on, in its package or in a dependency.
    pub fn implied<'a>(&'a self, feature: &'a str) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![feature]);
        while let Some(entry) = pending.pop() {
            if found.insert(entry) {
                let implied = self.0.get(entry).and_then(Value::as_array).into_iter().flatten();
                pending.extend(implied.filter_map(Value::as_str));
            }
        }
        found.into_iter().filter_map(|entry| entry.rsplit('/').next()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn needs_std(&self, feature: &str) -> bool {
        self.implied(feature).into_iter().any(is_std)
    }
}

pub fn is_std(feature: &str) -> bool {
    matches!(feature, "std" | "use_std" | "use-std")
}
