//! A second entry for the usual launch.
//!
//! A view holds for every launch shape and length, at the price of 64-bit indices over three axes
//! and a loop over turns: in a small kernel, more than the work itself. So the kernel is compiled
//! again for launches that need none of this, and the host picks an entry at each launch.

use std::collections::HashSet;

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Module, ValueKind};

use super::records::Body;
use super::{entry, inlining};
use crate::Result;
use crate::ir::graph::Graph;
use crate::ir::names;

/// In a kernel with more instructions than this, the gain is not worth compiling it twice.
const MAX_INSTRUCTIONS: usize = 3000;

pub fn add_entries(module: &Module, kernels: &mut Vec<Kernel>, bodies: Vec<Body>) -> Result<()> {
    for (index, body) in bodies.into_iter().enumerate() {
        let Some(function) = body.lean.filter(|_| kernels[index].options.lean_axes() > 0) else {
            continue;
        };
        let mut lean = kernels[index].clone();
        lean.options.flags |= KernelOptions::LEAN;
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

/// Drops the lean entries that would gain too little: of large kernels, and of those that never ask
/// for their share of a view, which takes the size of the grid. Call it once they are flattened.
pub fn drop_needless(module: &Module, kernels: &mut Vec<Kernel>) {
    let (graph, grid_dim) = (Graph::new(module), module.function(Intrinsic::GridDim.symbol()));
    let takes_share = |kernel: &&Kernel| {
        grid_dim.is_some_and(|f| graph.reach(names::entry(module, kernel)).contains(&f))
    };
    let general = kernels.iter().filter(|kernel| !kernel.is_lean());
    let sharing: HashSet<_> = general.filter(takes_share).map(|k| k.instance.clone()).collect();
    let is_needless = |kernel: &mut Kernel| {
        kernel.is_lean()
            && (!sharing.contains(&kernel.instance)
                || names::entry(module, kernel).instructions().len() > MAX_INSTRUCTIONS)
    };
    for kernel in kernels.extract_if(.., is_needless) {
        names::entry(module, &kernel).delete_global();
    }
}
