//! A second entry for the usual launch.
//!
//! A view holds for every launch shape and length, at the price of 64-bit indices over three axes
//! and a loop over turns: in a small kernel, more than the work itself. So the kernel is compiled
//! again for launches that need none of this, and the host picks an entry at each launch.

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_llvm::{Module, ValueKind};

use super::records::Body;
use super::{entry, inlining};
use crate::link::graph::Graph;
use crate::link::{Result, names};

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

/// Call it once the entries are flattened.
pub fn drop_large(module: &Module, kernels: &mut Vec<Kernel>) {
    let is_large = |kernel: &mut Kernel| {
        kernel.is_lean() && names::entry(module, kernel).instructions().len() > MAX_INSTRUCTIONS
    };
    for kernel in kernels.extract_if(.., is_large) {
        names::entry(module, &kernel).delete_global();
    }
}
