//! A second entry for the usual launch.
//!
//! A kernel holds for every launch shape and length, at the price of 64-bit indices over three axes
//! and a loop over turns: in a small kernel, more than the work itself. So it is compiled again for
//! launches that need none of this, and the host picks an entry at each launch. The host can also
//! promise such an entry whatever else follows from the arguments, and work out numbers for it.

pub mod assumptions;
pub mod buffers;
pub mod division;
pub mod fields;
pub mod formulas;
pub mod limits;
pub mod positions;
pub mod sizes;

use std::collections::HashSet;

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::lean::Lean;
use warpsmith_llvm::{Cfg, Module, Opcode, TargetMachine, Value, ValueKind};

use self::assumptions::Assumptions;
use super::bounds::version::CANONICAL_LOOPS;
use super::loops::unroll::index_pointers;
use super::records::Body;
use super::{entry, indices, inlining};
use crate::Result;
use crate::ir::graph::Graph;
use crate::ir::names;
use crate::rules::Widths;

/// In a kernel with more instructions than this, the gain is not worth compiling it twice.
const MAX_INSTRUCTIONS: usize = 3000;

pub fn add_entries(module: &Module, kernels: &mut Vec<Kernel>, bodies: Vec<Body>) -> Result<()> {
    for (index, body) in bodies.into_iter().enumerate() {
        let Some(function) = body.lean.filter(|_| kernels[index].options.lean_axes() > 0) else {
            continue;
        };
        let mut lean = kernels[index].clone();
        lean.lean = Some(Lean { axes: lean.options.lean_axes(), ..Lean::default() });
        // No other symbol has a `$`.
        lean.symbol += "$lean";
        entry::add(module, &lean, &Body { function, ..body })?;
        kernels.push(lean);
    }
    Ok(())
}

/// A kernel that formats on the GPU is slow anyway, and each entry of it is slow to load. Call it
/// once panics are rewritten.
pub fn drop_formatting(module: &Module, kernels: &mut Vec<Kernel>) {
    let graph = Graph::new(module);
    let formats = |kernel: &mut Kernel| {
        let mut reached = graph.reach(names::entry(module, kernel)).into_iter();
        kernel.is_lean()
            && reached.any(|global| {
                global.kind() == ValueKind::Function && inlining::is_formatting(global)
            })
    };
    for kernel in kernels.extract_if(.., formats).collect::<Vec<_>>() {
        names::entry(module, &kernel).delete_global();
    }
}

/// Drops the lean entries that would gain too little: of large kernels, and of those whose authors
/// have done the work, with assembly or with no share of a view. Call it once they are flattened.
pub fn drop_needless(module: &Module, kernels: &mut Vec<Kernel>) {
    let (graph, grid_dim) = (Graph::new(module), module.function(Intrinsic::GridDim.symbol()));
    let takes_share = |kernel: &&Kernel| {
        has_view(kernel)
            && grid_dim.is_some_and(|f| graph.reach(names::entry(module, kernel)).contains(&f))
    };
    let general = kernels.iter().filter(|kernel| !kernel.is_lean());
    let sharing: HashSet<_> = general.filter(takes_share).map(|k| k.instance.clone()).collect();
    let is_needless = |kernel: &mut Kernel| {
        kernel.is_lean() && {
            let instructions = names::entry(module, kernel).instructions();
            let is_assembly =
                |i: &Value| i.opcode() == Opcode::Call && i.callee().asm_text().is_some();
            let is_tuned = has_view(kernel) || instructions.iter().any(is_assembly);
            instructions.len() > MAX_INSTRUCTIONS
                || (is_tuned && !sharing.contains(&kernel.instance))
        }
    };
    for kernel in kernels.extract_if(.., is_needless) {
        names::entry(module, &kernel).delete_global();
    }
}

fn has_view(kernel: &Kernel) -> bool {
    kernel.options.flags & (KernelOptions::LINE | KernelOptions::PLANE | KernelOptions::SPACE) != 0
}

/// A kernel that only numbers its threads across all axes, as `thread::index` does and as the rows of a
/// matrix are shared out, is nearly always launched along the first.
pub fn choose_axes(module: &Module, kernels: &mut [Kernel]) {
    for kernel in kernels {
        let (entry, is_line) =
            (names::entry(module, kernel), kernel.options.block[1..].iter().all(|&size| size <= 1));
        if let Some(lean) = kernel.lean.as_mut().filter(|lean| lean.axes > 1 && is_line)
            && positions::are_only_numbered(entry)
        {
            lean.axes = 1;
        }
    }
}

/// Call it once the sizes that the entries fix are folded, and before LLVM reshapes any arithmetic.
pub fn name_positions(module: &Module, kernels: &[Kernel]) {
    for kernel in kernels.iter().filter(|kernel| kernel.is_lean()) {
        let fixed = [0, 1, 2].map(|axis| indices::fixed_size(kernel, axis));
        positions::name(names::entry(module, kernel), fixed, Widths::GPU);
        sizes::hide(names::entry(module, kernel));
    }
}

/// Makes the most of what the host can promise.
pub fn specialize(entry: Value, kernel: &Kernel, machine: &TargetMachine) -> Result<Assumptions> {
    let (mut assumptions, bound) = (Assumptions::of(kernel), |call| positions::bound(call, kernel));
    machine.run_on(entry, CANONICAL_LOOPS)?;
    Cfg::new(entry).loops().iter().for_each(|found| index_pointers(found, Widths::GPU));
    machine.run_on(entry, "adce")?;
    limits::narrow(entry, &mut assumptions, &bound);
    machine.run_on(entry, "instsimplify,dce")?;
    division::replace(entry, &mut assumptions, &bound);
    machine.run_on(entry, &format!("early-cse,{CANONICAL_LOOPS}"))?;
    buffers::align(entry, &mut assumptions);
    fields::gather(entry, &assumptions);
    Ok(assumptions)
}
