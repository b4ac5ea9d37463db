//! The stage that all back ends share.
//!
//! Its result is one optimised module, in which:
//! - each kernel has an entry (see [`entry`]);
//! - a panic is a call of [`PANIC`](crate::ir::sites::PANIC), or else of the device crate's handler;
//! - shared memory is variables in address space 3, and constant memory in 4;
//! - atomics and fences are LLVM's own, with the scope `block`, `device` or the system's;
//! - maths is LLVM's intrinsics, or calls of libdevice's `__nv_` functions;
//! - all other intrinsics are still calls.

mod archive;
pub mod atomics;
pub mod attributes;
pub mod bounds;
pub mod checkable;
pub mod choices;
pub mod collectives;
pub mod copies;
pub mod entry;
pub mod facts;
pub mod fusion;
pub mod gaps;
pub mod gather;
pub mod hints;
mod indices;
pub mod inlining;
pub mod last_barrier;
pub mod lean;
pub mod loops;
pub mod maths;
pub mod memory;
mod message;
pub mod narrow;
pub mod overrides;
pub mod packed_half;
pub mod panics;
#[cfg(feature = "vulkan")]
pub mod prefetch;
pub mod records;
pub mod segments;
pub mod spins;
pub mod statics;
pub mod stores;
pub mod three_way;
mod tuning;
pub mod unrolling;
mod words;

use warpsmith_image::Kernel;
use warpsmith_llvm::{Context, Module, TargetMachine};

use crate::ir::names;
use crate::ir::sites::Sites;
use crate::warnings::Warnings;
use crate::{Options, Result, target};

/// The kernels of one unit, ready for any back end.
pub struct Program {
    pub module: Module,
    pub kernels: Vec<Kernel>,
    pub sites: Sites,
    pub checkable: Option<checkable::Copy>,
    pub warnings: Warnings,
}

impl Program {
    pub fn new(module: Module, kernels: Vec<Kernel>, sites: Sites) -> Self {
        Self { module, kernels, sites, checkable: None, warnings: Warnings::default() }
    }
}

/// Inlines, and folds constants. It leaves loops, signatures and the calls of panics as written.
const FLATTEN: &str = "always-inline,globaldce,\
    cgscc(inline,function(sroa,early-cse,instsimplify,simplifycfg<no-speculate-blocks>)),globaldce";

/// Joins the branch that makes an `Option` to the one that tests it, without which every `for` loop
/// stays a tangle of selects. LLVM does this only for processors whose threads cannot diverge; it is
/// right for a GPU too, since no convergent call is ever duplicated.
const THREAD_JUMPS: [&str; 2] = [
    "globaldce,function(sroa,early-cse,jump-threading,simplifycfg<no-speculate-blocks>,\
     instcombine<no-verify-fixpoint>,correlated-propagation)",
    "function(jump-threading,simplifycfg<no-speculate-blocks>)",
];

/// `-O3` up to, but without, the partial unrolling of loops.
const SIMPLIFY: &str = "globaldce,thinlto-pre-link<O3>";

/// Writes out the loops whose counts have only now become plain, as `-O3` would have.
const UNROLL_FIXED: &str = "instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,instcombine<no-verify-fixpoint>,\
    correlated-propagation,constraint-elimination,gvn,simplifycfg";

/// One module with all the kernels in `archive` and their entries, not optimised.
pub fn read(context: Context, archive: &[u8], options: &Options) -> Result<(Module, Vec<Kernel>)> {
    let module = gather::gather(context, archive, &target::baseline()?)?;
    if !options.line_info && options.checkable.is_none() {
        module.strip_debug_info();
    }
    let kernels = add_entries(&module, options)?;
    Ok((module, kernels))
}

/// The first half of this stage, at whose end the checker's copy is made.
pub fn prepare(module: Module, kernels: Vec<Kernel>, options: &Options) -> Result<Program> {
    let mut program = Program::new(module, kernels, Sites::default());
    flatten(&mut program, &target::baseline()?, options)?;
    Ok(program)
}

/// The second half.
pub fn finish(mut program: Program, options: &Options) -> Result<Program> {
    let machine = target::baseline()?;
    optimize(&mut program, &machine)?;
    lean::drop_formatting(&program.module, &mut program.kernels);
    program.sites.prune(&program.module);
    let mut remaining = bounds::optimize(&program, &machine, options)?;
    tuning::tune(&mut program, &mut remaining, &machine, options)?;
    spins::open::guard(&program.module, false, &machine)?;
    collectives::check(&program.module, &program.kernels)?;
    // LLVM can loop for ever on IR that a faulty pass has left.
    program.module.verify()?;
    facts::collect(&mut program, &remaining)?;
    Ok(program)
}

fn add_entries(module: &Module, options: &Options) -> Result<Vec<Kernel>> {
    let (mut kernels, bodies): (Vec<_>, Vec<_>) =
        records::take(module, options)?.into_iter().unzip();
    names::assign_symbols(&mut kernels)?;
    for (kernel, body) in kernels.iter().zip(&bodies) {
        entry::add(module, kernel, body)?;
    }
    lean::add_entries(module, &mut kernels, bodies)?;
    Ok(kernels)
}

fn flatten(program: &mut Program, machine: &TargetMachine, options: &Options) -> Result<()> {
    let Program { module, kernels, sites, checkable, .. } = program;
    overrides::apply(module, options);
    attributes::describe(module);
    memory::place_statics(module)?;
    stores::keep_exact(module, kernels);
    segments::check_size(module, kernels)?;
    let shelved = inlining::prepare(module);
    machine.run(module, FLATTEN)?;
    shelved.restore(module);
    lean::drop_needless(module, kernels);
    stores::expose_recursion(module);

    panics::rewrite(module, sites);
    panics::drop_formatters(module)?;
    if options.checkable.is_some() {
        *checkable = Some(checkable::copy(module, sites)?);
        if !options.line_info {
            module.strip_debug_info();
        }
    }
    Ok(())
}

fn optimize(program: &mut Program, machine: &TargetMachine) -> Result<()> {
    let Program { module, kernels, warnings, .. } = program;
    segments::check_size(module, kernels)?;
    module.definitions().into_iter().for_each(segments::cut);
    lean::choose_axes(module, kernels);
    indices::bound(module, kernels)?;
    lean::name_positions(module, kernels);
    for passes in THREAD_JUMPS {
        // LLVM threads no jump into a loop's header, so a `continue`, and the end of an inner loop, need a
        // latch to go to.
        module.definitions().into_iter().for_each(loops::nests::join);
        module.definitions().into_iter().for_each(loops::nests::add_latches);
        module.run_without_target(passes)?;
    }
    module.definitions().into_iter().for_each(loops::nests::join);
    module.definitions().into_iter().for_each(three_way::branch);
    memory::allocate_shared(module)?;
    atomics::expand(module)?;
    hints::attach(module, warnings)?;
    spins::guard(module);
    spins::open::guard(module, true, machine)?;
    module.definitions().into_iter().for_each(segments::hide_loops);
    machine.run(module, SIMPLIFY)?;
    for function in module.definitions() {
        if bounds::inclusive::simplify(function) && !segments::is_long(function) {
            machine.run_on(function, UNROLL_FIXED)?;
        }
    }
    for entry in kernels.iter().map(|kernel| names::entry(module, kernel)) {
        loops::arrays::unroll(entry, machine)?;
        if choices::forward(entry) {
            machine.run_on(entry, "adce,sroa,instcombine<no-verify-fixpoint>")?;
        }
        copies::expand_in_buffers(entry);
    }
    words::promote(module, machine)?;
    lean::sizes::reveal(module);
    Ok(())
}
