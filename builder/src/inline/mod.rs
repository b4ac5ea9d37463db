//! Kernels that stand beside the host's code, in the package of the build script.
//!
//! The script only leaves a recipe. When rustc compiles one of the package's crates, the first macro
//! that marks GPU code starts the script's program, which knows from then on exactly what the host
//! compiles. It reads the crate into a `tree`, asks `rustc` for the generic `instances`, and has
//! `select` choose what the GPU needs. `mirror` and `package` make a kernel crate of that.

mod cfg;
mod edit;
mod host_code;
mod imports;
mod instances;
mod macros;
mod mentions;
mod mirror;
mod package;
mod parse;
mod patterns;
mod resolve;
mod rustc;
mod select;
mod tokens;
pub mod tool;
mod tree;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use self::instances::Additions;
use self::resolve::Resolver;
use self::rustc::HostCompilation;
use self::select::{Selection, Trial};
use self::tokens::Attribute;
use self::tree::{Kind, Tree};
use crate::builder::Source;
use crate::compile::{BuildScript, Failure, HostBuild, Inputs, Invocation, OuterCargo, UnitGraph};
use crate::error::{Error, IoContext, Result};
use crate::outputs::Outputs;
use crate::plan::Plan;
use crate::requests::{self, Reply};
use crate::{CudaBuilder, files, prebuilt};

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    builder: CudaBuilder,
    script: BuildScript,
}

/// The variable by which the macros find a package's recipe.
fn variable(script: &BuildScript) -> String {
    format!("WARPSMITH_INLINE_{}", script.package)
}

/// Whether `builder` is for the script's own package.
pub fn is_asked_for(builder: &CudaBuilder, script: &BuildScript) -> bool {
    let real = |dir| fs::canonicalize(dir).ok();
    matches!(&builder.source, Source::Folder(dir) if real(dir) == real(&script.manifest_dir))
}

/// Leaves the recipe, or with `is_wanted` off tells the macros that there is to be no image.
pub fn publish(builder: &CudaBuilder, script: &BuildScript, is_wanted: bool) -> Result<()> {
    if builder.copy_to.is_some() || builder.name.is_some() || !builder.features.is_empty() {
        return Err(Error::Setting(
            "`copy_to`, `name` and `features` are for a kernel crate of its own; remove them, and \
             use `cargo warpsmith build-ptx` if you need this package's PTX"
                .into(),
        ));
    }
    let path = script.out_dir.join("inline.recipe");
    files::write(
        &path,
        files::json(&Recipe { builder: builder.clone(), script: script.clone() })?,
    )?;
    let path = if is_wanted { &path } else { Path::new("") };
    println!("cargo::rustc-env={}={}", variable(script), path.display());
    requests::announce_program(script)
}

/// Compiles the GPU code of the crate whose compilation has started this program.
///
/// # Safety
/// No other thread is running.
pub unsafe fn follow(path: &Path) -> Result<Reply> {
    let arguments = io::read_to_string(io::stdin()).context("read", "rustc's arguments")?;
    let Recipe { builder, script } = files::read_recipe(path)?;
    // SAFETY: the caller's promise. The compilers that this starts are to ask for nothing.
    unsafe { env::set_var(variable(&script), "") };
    let compilation =
        HostCompilation::new(&script.rustc, arguments.lines().map(Into::into).collect())?;
    let key = files::hash((&compilation.root, compilation.own_cfgs()));
    let role = compilation.role().map(|role| role.trim_start_matches("warpsmith_"));
    let name = format!("{}-{}", compilation.crate_name(), role.unwrap_or("library"));
    let outputs = Outputs::new(&script.out_dir, &format!("{name}-{key:.8}"));

    let invocation = Invocation::of_build_script(script, OuterCargo::find()?.as_ref())?;
    let dir = invocation.work_dir.join("inline").join(&key);
    let _lock = files::lock(&dir.join("lock"))?;
    let job = Job { builder: &builder, invocation: &invocation, compilation, name, dir, outputs };
    match job.run() {
        Ok(None) => Ok(Reply::Nothing),
        Ok(Some(inputs)) => {
            // To cargo, a file that is newer than the start of rustc calls for another run.
            job.outputs.backdate(files::version(path)?.1)?;
            Ok(Reply::Image {
                warnings: builder.warnings(&job.outputs.image),
                path: job.outputs.image,
                inputs,
            })
        }
        // A mistake that the host's compiler finds too is best told by that one alone.
        Err(error) => match job.instances() {
            Ok(_) => Err(error),
            Err(failure) => Ok(Reply::HostFailed(failure)),
        },
    }
}

struct Job<'a> {
    builder: &'a CudaBuilder,
    invocation: &'a Invocation,
    compilation: HostCompilation,
    /// The image's.
    name: String,
    /// For the files that serve this crate alone.
    dir: PathBuf,
    outputs: Outputs,
}

impl Job<'_> {
    fn instances(&self) -> Result<&str> {
        self.compilation.instances(&self.dir.join("host"))
    }

    /// Writes the image, if the crate has a kernel, and gives what else than its source that needs.
    fn run(&self) -> Result<Option<Inputs>> {
        let package =
            HostBuild::of_package(self.invocation, &Plan::cargo_compiler(self.invocation)?)?;
        let graph = package.graph.as_ref().expect("there is a build script");
        let (mut trial, mut explanation, mut copies) = (Trial::default(), None, None);
        loop {
            let (selection, additions) = self.select(graph, trial)?;
            if selection.nodes.is_empty() {
                return Ok(None);
            }
            let mut host = package.clone();
            let mirrors = package::write(&selection, &additions, self, &mut host)?;
            // Whoever uses a prebuilt image makes only the first trial's.
            host.copies = copies.get_or_insert(host.copies).clone();
            let failure = match self.compile(host, &selection) {
                Err(Error::Link(error)) => error.downcast::<Failure>().map_err(Error::Link)?,
                // A crate that was only guessed at is not what the user must hear about.
                Err(error) => {
                    return Err(explanation.filter(|_| selection.is_generous()).unwrap_or(error));
                }
                Ok(inputs) => return Ok(Some(inputs)),
            };
            if !selection.is_generous() {
                explanation = Some(explain(&failure, &selection));
            }
            match selection.next_trial(&failure, &mirrors) {
                // Errors that the host has too are not worth another trial.
                Some(next) if self.instances().is_ok() => trial = next,
                _ => return Err(explanation.expect("the first trial is not generous")),
            }
        }
    }

    fn compile(&self, host: HostBuild, selection: &Selection) -> Result<Inputs> {
        let plan = Plan::of(self.builder, self.invocation, host)?;
        let request = tool::Request::of(&self.compilation)?;
        if request.is_none()
            && let Some(inputs) = prebuilt::find(&plan, &self.name, &self.outputs)?
        {
            return Ok(inputs);
        }
        let arch = request.as_ref().and_then(|request| request.arch);
        let mut bitcode = plan.compile(arch)?.expect("it has a kernel crate");
        if let Some(request) = request {
            request.answer(self.builder, &bitcode)?;
            self.outputs.write_empty(&self.name)?;
            return Ok(Inputs { files: [request.path].into(), ..Inputs::default() });
        }
        bitcode.label.name = self.name.clone();
        self.builder.store(&bitcode, &self.outputs)?;
        // Warpsmith's own files go by its release.
        let tree = &selection.resolver.tree;
        let sources =
            tree.files.iter().filter(|file| tree.crates[file.krate].package != "warpsmith");
        bitcode.built.inputs.files.extend(sources.map(|file| file.path.clone()));
        prebuilt::store(&plan, &self.name, &bitcode.built, &self.outputs)?;
        Ok(bitcode.built.inputs)
    }

    fn select<'g>(&self, graph: &'g UnitGraph, trial: Trial) -> Result<(Selection<'g>, Additions)> {
        let compilation = &self.compilation;
        let unit = graph.with_root(&compilation.root, compilation.is_test()).ok_or_else(|| {
            let root = compilation.root.display();
            Error::Setting(format!(
                "cargo does not list `{root}` among what it builds; build with cargo itself"
            ))
        })?;
        let (mut tree, mut cfgs) = (Tree::default(), compilation.cfgs()?);
        tree.add_crate(unit, &graph.units[unit].package.name, &compilation.root, cfgs.clone())?;
        let roots = Vec::from_iter((0..tree.nodes.len()).filter(|&node| tree.nodes[node].is_root));
        // A library with host code may have generic kernels, and closures in generic functions.
        let has_instances = (0..tree.nodes.len()).any(|node| may_be_in_instance(&tree, node))
            || graph.units[unit].dependencies.iter().any(|edge| {
                graph.units[edge.index].package.name != "warpsmith"
                    && graph.links(edge.index, resolve::RUNTIME)
            });
        cfgs.0.remove("test");

        let mut selection = Selection::new(Resolver::new(tree, graph, cfgs), trial);
        roots.into_iter().try_for_each(|node| selection.keep(node))?;
        // Compiling the host's crate twice takes time.
        let listing = if has_instances { self.instances()? } else { "" };
        let additions = instances::read(listing, &mut selection)?;
        selection.complete()?;
        Ok((selection, additions))
    }
}

/// Whether `node` is a generic kernel, or could be a generic argument of one.
fn may_be_in_instance(tree: &Tree, node: usize) -> bool {
    let node = &tree.nodes[node];
    let has = |name| Attribute::all(&node.tokens).any(|attribute| attribute.name == name);
    let is_generic = || {
        let item = syn::parse2::<syn::ItemFn>(node.tokens.iter().cloned().collect());
        item.is_ok_and(|function| {
            let is_impl = |input: &syn::FnArg| {
                matches!(input, syn::FnArg::Typed(typed) if matches!(*typed.ty, syn::Type::ImplTrait(_)))
            };
            !function.sig.generics.params.is_empty() || function.sig.inputs.iter().any(is_impl)
        })
    };
    match node.kind {
        Kind::Value => has("closure") || (has("kernel") && is_generic()),
        Kind::Closure { .. } | Kind::Type { .. } | Kind::Macro { .. } => true,
        _ => false,
    }
}

/// Adds what rustc cannot know to its errors.
fn explain(failure: &Failure, selection: &Selection) -> Error {
    let errors = failure.to_string();
    Error::Setting(format!(
        "{errors}{}note: the GPU has no `std`, in your crate or in its dependencies, and gets only \
         the items that GPU code names; put `#[warpsmith::gpu]` on any other that it needs",
        selection.notes(&errors)
    ))
}
