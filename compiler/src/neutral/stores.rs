//! What a thread that panics leaves in memory.
//!
//! Its buffers outlive it, and later kernels take what is in them for valid values. So the rule is:
//! **a thread that panics has made exactly the stores to global memory that come before the failing
//! line.** Only a kernel that can write nothing but numbers, for which any bits are valid, may have
//! made some of them in part or not at all.
//!
//! LLVM does not keep that rule by itself. It takes a panic for the end of the program, and so deletes
//! a store, or a part of one, that only a panic would have left standing.

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Module, Opcode, Value, ValueKind};

use super::statics;
use crate::ir::graph::Graph;
use crate::ir::names;

/// The attribute of the functions that some kernel needs exact stores of.
pub const EXACT: &str = "warpsmith-exact-stores";

pub fn are_exact(function: Value) -> bool {
    function.has_flag(EXACT)
}

/// Lets each panic read all that such a kernel writes. `noalias` would say that it cannot.
pub fn keep_exact(module: &Module, kernels: &[Kernel]) {
    let graph = Graph::new(module);
    let mut exact = Vec::new();
    for kernel in kernels {
        let entry = names::entry(module, kernel);
        // Nothing tells what type a static has.
        if kernel.options.flags & KernelOptions::EXACT_STORES != 0
            || graph.reach(entry).into_iter().any(statics::can_change)
        {
            exact.push(entry);
        }
    }
    for function in graph.reach_through(&exact, |_| true) {
        if function.kind() != ValueKind::Function || function.is_declaration() {
            continue;
        }
        function.add_attribute(AttributeIndex::Function, Attribute::Text(EXACT, ""));
        allow_aliases(function, function.parameters().len());
        for call in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Call) {
            allow_aliases(call, call.arguments().len());
        }
    }
}

fn allow_aliases(holder: Value, parameters: usize) {
    for index in (0..parameters).map(AttributeIndex::Parameter) {
        if !holder.has_attribute(index, "readonly") {
            holder.remove_attribute(index, "noalias");
        }
    }
}

/// A recursive function gets its test for overflow only after the optimiser, which must know
/// beforehand that it may panic.
pub fn expose_recursion(module: &Module) {
    let calls = Graph::of_calls(module);
    for function in module.definitions().into_iter().filter(|&f| are_exact(f) && calls.is_cyclic(f))
    {
        let work =
            function.entry().instructions().into_iter().find(|i| i.opcode() != Opcode::Alloca);
        let builder = Builder::before(work.expect("a block has a terminator"));
        builder.asm("", "~{memory}", module.context().void(), &[]);
    }
}
