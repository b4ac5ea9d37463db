//! Lowers the neutral module to one Vulkan compute shader for each kernel.
//!
//! All the work is done on LLVM's IR, until each instruction is one of SPIR-V's:
//!
//! 1. [`prepare`] removes all calls, and turns away kernels that need what Vulkan lacks.
//! 2. [`barriers`] makes all of a block's threads reach the same barriers, whatever they do.
//! 3. [`intrinsics`] and [`params`] read the launch from built-ins and push constants.
//! 4. [`memory`] turns pointers into device addresses, or indices into typed arrays.
//! 5. [`legalize`] removes the types and operations that SPIR-V does not have.
//! 6. [`structure`] nests the control flow, and [`emit`] writes the words.

mod barriers;
mod emit;
mod inline;
mod interpreter;
mod intrinsics;
mod legalize;
mod link;
mod maths;
mod matrices;
mod memory;
mod operation;
mod optimize;
mod params;
mod prepare;
mod refusals;
mod report;
mod ssa;
mod structure;
mod survivors;
mod variables;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use warpsmith_image::Kernel;
use warpsmith_image::spirv::Shader;
use warpsmith_llvm::{Module, TargetMachine, Value};

use self::link::Relocation;
pub use self::link::{Object, link};
pub use self::maths::Library;
use self::memory::Statics;
use self::params::Params;
use self::structure::Structure;
use crate::ir::names;
use crate::neutral::lean::assumptions::Assumptions;
use crate::neutral::narrow::narrow;
use crate::neutral::{Program, gaps, prefetch, segments, unrolling};
use crate::{Options, Result, target};

/// Why a kernel has no shader. It reads on from "kernel `name` cannot run on Vulkan: ".
struct Reason(String);

type Lowered<T = ()> = std::result::Result<T, Reason>;

impl Reason {
    /// For code that no rule of this back end covers.
    fn untranslated(what: impl std::fmt::Debug) -> Self {
        Self(format!("Warpsmith cannot translate `{what:?}` to SPIR-V; please report this"))
    }
}

impl From<warpsmith_llvm::Error> for Reason {
    fn from(error: warpsmith_llvm::Error) -> Self {
        Self(format!("LLVM failed on it ({error}); please report this"))
    }
}

/// What `lower` makes of a unit with `count` kernels. A fault in this back end must not cost anyone
/// their CUDA build.
pub fn or_refusal(count: usize, lower: impl FnOnce() -> Result<Object>) -> Object {
    let cause = match catch_unwind(AssertUnwindSafe(lower)) {
        Ok(Ok(object)) => return object,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it panicked".into(),
    };
    let reason = |_| Err(format!("the SPIR-V compiler failed ({cause}); please report this"));
    Object { shaders: (0..count).map(reason).collect(), ..Object::default() }
}

/// Makes the shaders of the unit that has this `tag`.
pub fn lower(
    mut program: Program,
    tag: &str,
    maths: &Library,
    options: &Options,
) -> Result<Object> {
    let machine = target::baseline()?;
    let verdicts = prepare::prepare(&mut program, &machine, maths, options)?;
    let Program { module, kernels, sites, .. } = program;
    let mut compiler = Compiler {
        statics: Statics::new(&module, tag),
        module: &module,
        machine: &machine,
        finished: HashMap::new(),
    };
    let compile = |(kernel, verdict): (&Kernel, Lowered)| {
        verdict.and_then(|()| compiler.shader(kernel)).map_err(|Reason(text)| text)
    };
    let shaders = kernels.iter().zip(verdicts).map(compile).collect();
    Ok(Object { shaders, sites: sites.into_vec(), variables: compiler.statics.into_variables() })
}

struct Compiler<'a> {
    module: &'a Module,
    machine: &'a TargetMachine,
    statics: Statics,
    /// The functions that are ready to be written out.
    finished: HashMap<Value, Structure>,
}

impl Compiler<'_> {
    fn shader(&mut self, kernel: &Kernel) -> Lowered<(Shader, Vec<Relocation>)> {
        let (entry, machine) = (names::entry(self.module, kernel), self.machine);
        let params = Params::new(kernel);
        params.copy_aggregates(entry);
        optimize::run(entry, machine, optimize::TIDY)?;
        optimize::run(entry, machine, optimize::FULLY)?;
        segments::join(entry);

        let uses_warps = intrinsics::uses_warps(entry);
        if uses_warps && intrinsics::may_be_padded(kernel) {
            intrinsics::dismiss_padding(entry);
        }
        prefetch::run(entry);
        if kernel.is_lean() {
            gaps::fill(entry, &Assumptions::of(kernel));
        }
        let are_survivors_at_risk = survivors::are_at_risk(entry);
        report::call_at_panics(entry);
        barriers::align(entry, machine)?;
        intrinsics::lower(entry, kernel, uses_warps)?;
        let shared_bytes = memory::lower(entry, machine, &mut self.statics)?;
        params.read(entry);
        optimize::run(entry, machine, optimize::TIDY)?;

        narrow(entry, intrinsics::index_bound);
        machine.run_on(entry, "instsimplify,dce")?;
        unrolling::keep_others_rolled(entry, unrolling::Spelling::Drivers);
        if are_survivors_at_risk {
            survivors::protect(entry, machine)?;
        }

        let mut functions = Vec::new();
        self.finish(entry, &mut functions)?;
        let functions: Vec<_> = functions.iter().map(|f| (*f, &self.finished[f])).collect();
        let (code, features, relocations) = emit::module(&functions)?;
        let Params { offsets, bytes: parameter_bytes, indirect, .. } = params;
        let shader =
            Shader { code, features, offsets, parameter_bytes, indirect, shared_bytes, uses_warps };
        Ok((shader, relocations))
    }

    /// Finishes `function` and the helpers that it calls, and lists them all in `reached`.
    fn finish(&mut self, function: Value, reached: &mut Vec<Value>) -> Lowered {
        reached.push(function);
        if !self.finished.contains_key(&function) {
            if report::is_report(function) {
                memory::lower(function, self.machine, &mut self.statics)?;
            }
            legalize::legalize(function, self.machine)?;
            let structure = structure::structure(function, self.machine)?;
            function.verify()?;
            self.finished.insert(function, structure);
        }
        for callee in function.instructions().into_iter().filter_map(Value::called_function) {
            if !callee.is_declaration() && !reached.contains(&callee) {
                self.finish(callee, reached)?;
            }
        }
        Ok(())
    }
}
