//! Images that are stored in a package, so that whoever builds it needs no tools.
//!
//! `cargo warpsmith prebuild` builds the package with a [`Request`] in the environment, and `store`
//! keeps each image with a `record` of what it was made from. In every later build, `find` has
//! `compare` hold that record against the build. `docs/shipping.md` describes the `file`.

pub(crate) mod checker;
mod compare;
mod conditions;
mod digest;
mod file;
mod graph;
mod parts;
mod paths;
mod record;
mod request;
mod shelf;
mod stand_ins;

use std::collections::BTreeSet;
use std::{env, fs};

use compare::Comparison;
pub use file::Stored;
use graph::Graph;
use record::Record;
pub use request::{Outcome, Report, Request};
pub use shelf::{FOLDER, files_in};
pub(crate) use stand_ins::StandIns;
use warpsmith_image::Image;

use crate::CudaBuilder;
use crate::builder::Source;
use crate::compile::{BuildScript, Built, Inputs};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::outputs::Outputs;
use crate::plan::Plan;

/// Has cargo run the script again when a prebuild of its package starts or ends.
pub(crate) fn watch(script: &BuildScript) {
    println!("cargo::rerun-if-env-changed={}", Request::variable(&script.package));
}

/// Writes the package's stored image `name` to `outputs` if it fits this build, and gives what that
/// depends on. Gives `None` if the kernels are to be compiled, and fails if they cannot be.
pub(crate) fn find(plan: &Plan, name: &str, outputs: &Outputs) -> Result<Option<Inputs>> {
    let (Some(script), Some(_)) = (&plan.invocation.script, &plan.host.kernel) else {
        return Ok(None);
    };
    let request = Request::current(script)?;
    let shelf = request.as_ref().map_or(script.manifest_dir.join(FOLDER), |it| it.into.clone());
    let mut candidates = Vec::new();
    for path in shelf::files_for(&shelf, name)? {
        let stored = Stored::read(&path);
        let comparison = match &stored {
            Ok(stored) => Comparison::of(plan, script, stored, request.is_some())?,
            Err(error) => Comparison::unreadable(error),
        };
        candidates.push((path, stored, comparison));
    }
    let best = candidates.into_iter().min_by_key(|(.., comparison)| comparison.distance());

    let (path, stored, mut comparison) = match (best, &request) {
        (Some((path, Ok(stored), comparison)), _) if comparison.is_exact() => {
            (path, stored, comparison)
        }
        (best, Some(request)) if request.only_checks => {
            let file = best.as_ref().map_or(request.file_for(name), |(path, ..)| path.clone());
            let outcome = best.map_or(Outcome::Absent, |(.., it)| Outcome::Stale(it.all()));
            request.report(&Report { file, outcome, ..Report::of(plan) })?;
            outputs.write_empty(name)?;
            return Ok(Some(Inputs::default()));
        }
        (None, _) | (_, Some(_)) => return Ok(None),
        (Some((path, stored, comparison)), None) => match (plan.require_tools(), stored) {
            (Err(_), Ok(stored)) if comparison.can_serve() => (path, stored, comparison),
            (Err(lack), _) => return Err(comparison.refusal(&path, script, Some(lack))),
            (Ok(()), _) if comparison.can_serve() => return Ok(None),
            // Whoever downloaded this archive would get the error.
            (Ok(()), _) if is_being_packaged(script) => {
                return Err(comparison.refusal(&path, script, None));
            }
            (Ok(()), _) => {
                comparison.warn(&path);
                return Ok(None);
            }
        },
    };
    install(plan, &stored, &comparison, outputs)?;
    if let Some(request) = request {
        request.report(&Report::on(plan, &path, &stored, Outcome::Fresh)?)?;
    }
    comparison.inputs.files.extend([shelf, path]);
    Ok(Some(comparison.inputs))
}

/// If a prebuild of the package is running, stores the image in `outputs`, which came of `built`.
pub(crate) fn store(plan: &Plan, name: &str, built: &Built, outputs: &Outputs) -> Result<()> {
    let Some(script) = &plan.invocation.script else { return Ok(()) };
    let Some(request) = Request::current(script)? else { return Ok(()) };
    let bytes = fs::read(&outputs.image).context("read", &outputs.image)?;
    let mut image = Image::decode(&bytes).map_err(|error| Error::Link(error.into()))?;
    let mut foreign_ptx = match plan.builder.copy_to {
        Some(_) => files::read(&outputs.foreign_ptx)?,
        None => String::new(),
    };
    let stand_ins = StandIns::if_prebuilding(plan.invocation, &plan.host)?;
    stand_ins.expect("there is a request").scrub(&mut image, &mut foreign_ptx);
    let graph = Graph::of(plan.invocation, &plan.host, &plan.builder.may_differ);
    let record = Record::of(plan, script, &graph, built, &image, request.options.clone())?;

    let (path, stored) = (request.file_for(name), Stored::new(record, image, &foreign_ptx));
    request.report(&Report::on(plan, &path, &stored, Outcome::Written)?)?;
    stored.write(&path)
}

/// `builder`, but with its kernel crate as a dependency if `cargo package` has left that crate's
/// folder out. Only a stored image remembers which package lay there.
pub(crate) fn relocate(builder: &CudaBuilder, script: &BuildScript) -> Option<CudaBuilder> {
    let Source::Folder(dir) = &builder.source else { return None };
    if dir.join("Cargo.toml").exists() {
        return None;
    }
    let stored = files_in(&script.manifest_dir.join(FOLDER)).ok()?;
    let mut records = stored.iter().filter_map(|path| Some(Stored::read(path).ok()?.record));
    let record = records.find(|record| record.folder == Some(paths::portable(dir)))?;
    let (package, version) = record.kernel.as_ref()?.split_once(' ')?;
    let name = builder.name.clone().or(Some(package.into()));
    let source = Source::Dependency(format!("{package}@{}", compatible(version)));
    Some(CudaBuilder { source, name, ..builder.clone() })
}

/// The start of `version` that all compatible versions share.
fn compatible(version: &str) -> String {
    let zeros = version.split('.').take_while(|part| *part == "0").count();
    Vec::from_iter(version.split('.').take(zeros + 1)).join(".")
}

/// Whether this is the build by which `cargo package` and `cargo publish` verify an archive.
fn is_being_packaged(script: &BuildScript) -> bool {
    let dir = &script.manifest_dir;
    dir.join("Cargo.toml.orig").exists()
        && dir.parent().is_some_and(|parent| parent.ends_with("package"))
}

fn install(plan: &Plan, stored: &Stored, comparison: &Comparison, outputs: &Outputs) -> Result<()> {
    let Comparison { excused, inputs, .. } = comparison;
    let program = env::current_exe().context("find", "the running program")?;
    let recipe = checker::Recipe::of(plan, inputs)?;
    let digest = files::hash((stored.digest(), &recipe, excused, files::version(&program)?));
    if outputs.made_from().as_ref() == Some(&digest) {
        return Ok(());
    }
    outputs.unseal()?;
    // Under `cargo install`, the graph lacks the features that the program gives the runtime.
    let is_whole_graph = plan.invocation.arguments.like.is_some();
    let mut image = stored.image(plan.needs_ptx() || !is_whole_graph, cfg!(feature = "vulkan"))?;
    image.package = plan.host.label();
    image.may_differ = BTreeSet::from_iter(image.may_differ.union(excused).cloned());
    image.for_checker = Some(checker::offer(&recipe, &outputs.image, &digest, &program)?);
    outputs.write(&image)?;
    files::write(&outputs.foreign_ptx, stored.foreign_ptx()?)?;
    outputs.seal(&digest)
}
