//! From a kernel's bitcode to instrumented code for this processor.

mod accesses;
mod entry;
mod instrument;
mod intrinsics;
mod variables;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use warpsmith_image::abi::{KernelOptions, LaunchState};
use warpsmith_image::{Checkable, Image, Kernel, PanicSite};
use warpsmith_llvm::{Context, Jit, Linkage, Module, TargetMachine, Value};

use self::instrument::Instrumenter;
pub use self::variables::{SharedArray, Static};
use crate::settings::Settings;
use crate::site::Site;
use crate::{Failure, lock};

/// The hooks cost more than anything that slower passes could save.
const TIDY: &str = "always-inline,globaldce,\
    function(sroa,early-cse,jump-threading,instcombine<no-verify-fixpoint>,simplifycfg)";

/// A kernel that is ready to be checked.
pub struct Program {
    /// Runs one thread.
    pub entry: unsafe extern "C" fn(args: *const *const u8, state: *mut LaunchState),
    pub is_cooperative: bool,
    /// Whether it has inline PTX on paths that only some GPUs take.
    pub skips_assembly: bool,
    pub sites: Vec<Site>,
    /// The dynamic array comes first.
    pub shared: Vec<SharedArray>,
    pub statics: Vec<Static>,
    source: Arc<Checkable>,
}

impl Program {
    pub fn panic_site(&self, index: usize) -> &PanicSite {
        &self.source.sites[index]
    }
}

/// A program, or why the checker cannot run the kernel.
type Compiled = Result<&'static Program, &'static str>;

/// Compiles each kernel when it is first launched.
#[derive(Default)]
pub struct Compiler(Mutex<HashMap<usize, Unit>>);

/// What has been made of one image.
struct Unit {
    source: Arc<Checkable>,
    kernels: HashMap<&'static str, Compiled>,
    /// The address of each mutable static, which all kernels of the image share.
    statics: HashMap<String, u64>,
}

impl Compiler {
    pub fn get(
        &self,
        image: &'static Image,
        kernel: &'static Kernel,
        settings: &Settings,
    ) -> Result<Compiled, Failure> {
        let failed = |cause| Failure::Image(format!("cannot check `{}`: {cause}", kernel.instance));
        let mut units = lock(&self.0);
        let unit = match units.entry(std::ptr::from_ref(image).addr()) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(place) => {
                let (source, (kernels, statics)) =
                    (read(image).map_err(failed)?, Default::default());
                place.insert(Unit { source: Arc::new(source), kernels, statics })
            }
        };
        if let Some(&known) = unit.kernels.get(kernel.symbol.as_str()) {
            return Ok(known);
        }

        let (source, statics) = (Arc::clone(&unit.source), unit.statics.clone());
        let sees_branches = settings.reports_memory;
        let result = warpsmith_llvm::guarded(move || {
            // SAFETY: no handle is kept across a deletion, and each value's kind or opcode is
            // matched before anything particular to it is asked for.
            let context = unsafe { Context::new() };
            let result = compile(context, source, kernel, &statics, sees_branches);
            context.dispose();
            result
        });
        let compiled: Compiled = match result.flatten().map_err(|error| failed(error.0))? {
            Ok(program) => {
                let shared = program.statics.iter().filter(|variable| variable.is_mutable);
                unit.statics.extend(shared.map(|variable| (variable.name.clone(), variable.start)));
                Ok(Box::leak(Box::new(program)))
            }
            Err(reason) => Err(reason.leak()),
        };
        unit.kernels.insert(&kernel.symbol, compiled);
        Ok(compiled)
    }
}

/// Reads what the build left beside `image`, and loads the LLVM that wrote it.
fn read(image: &Image) -> Result<Checkable, String> {
    const CURE: &str = "the checker runs only where the program was built, so build it again here";
    let file = image.checkable.as_ref().ok_or("its image was not made by a build script")?;
    let path = &file.path;
    let bytes = fs::read(path).map_err(|error| format!("cannot read {path}: {error}; {CURE}"))?;
    let source = Checkable::decode(&bytes).filter(|source| source.digest == file.digest);
    let source = source.ok_or_else(|| format!("{path} belongs to another build; {CURE}"))?;
    // SAFETY: the builder, which the caller of `Checker::check` trusts, loaded the same library.
    unsafe { warpsmith_llvm::load(Path::new(&source.libllvm)) }
        .map_err(|error| format!("{error}; {CURE}"))?;
    Ok(source)
}

fn compile(
    context: Context,
    source: Arc<Checkable>,
    kernel: &Kernel,
    known_statics: &HashMap<String, u64>,
    sees_branches: bool,
) -> warpsmith_llvm::Result<Result<Program, String>> {
    let machine = TargetMachine::host()?;
    let name = format!("entry.{}", kernel.symbol);
    let module = extract(context, &source.bitcode, &name, &machine)?;
    let function = module.function(&name).expect("it was extracted");

    let mut instrumenter = Instrumenter::new(function, entry::owners(function, kernel));
    let mut instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let skips_assembly = instructions.any(intrinsics::is_assembly);
    intrinsics::fold_constants(&module, &machine)?;
    let shared = variables::place_shared(&module, &mut instrumenter);
    if let Err(reason) = instrumenter.run(&module, sees_branches) {
        return Ok(Err(reason));
    }
    let mut statics = variables::list_statics(&module, known_statics);
    entry::add(&module, function, kernel);
    module.strip_debug_info();
    let support = context.parse_ir(include_str!("support.ll"))?;
    machine.adopt(&support);
    module.link(support)?;
    module.tune_for_host();
    module.verify()?;
    machine.run(&module, TIDY)?;

    let jit = Jit::new(module, &[])?;
    let [entry, locate] = [entry::NAME, variables::LOCATE]
        .map(|name| jit.function(name).expect("both were just added"));
    jit.leak_code();
    let mut starts = vec![0; statics.len()];
    // SAFETY: both functions were made with these types, and the second writes one word a static.
    let entry = unsafe {
        std::mem::transmute::<*const (), unsafe extern "C" fn(*mut u64)>(locate)(
            starts.as_mut_ptr(),
        );
        std::mem::transmute::<*const (), unsafe extern "C" fn(*const *const u8, *mut LaunchState)>(
            entry,
        )
    };
    statics.iter_mut().zip(starts).for_each(|(variable, start)| variable.start = start);
    let is_cooperative = kernel.options.flags & KernelOptions::COOPERATIVE != 0;
    Ok(Ok(Program {
        entry,
        is_cooperative,
        skips_assembly,
        sites: instrumenter.sites,
        shared,
        statics,
        source,
    }))
}

/// A module of the function `name` and what it needs. Other functions' bodies are never read.
fn extract(
    context: Context,
    bitcode: &[u8],
    name: &str,
    machine: &TargetMachine,
) -> warpsmith_llvm::Result<Module> {
    let all = context.parse_bitcode_lazily(bitcode)?;
    for (index, global) in all.globals().into_iter().enumerate() {
        if !global.is_declaration() && global.name() != name {
            global.set_linkage(Linkage::Internal);
            // The kernels' own `memcpy` must not answer the calls that code generation adds.
            global.set_name(&format!("{}.{index}", global.name()));
        }
    }
    let module = context.module("kernel");
    machine.adopt(&all);
    machine.adopt(&module);
    module.link(all)?;
    Ok(module)
}
