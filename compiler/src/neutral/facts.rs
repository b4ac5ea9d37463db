//! What the image says about each kernel, read from its optimised code.

use std::collections::BTreeMap;

use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::{Intrinsic, Waiting};
use warpsmith_llvm::{Opcode, Ordering, Value, ValueKind};

use super::bounds::Remaining;
use super::{Program, memory};
use crate::error::rejected;
use crate::ir::graph::Graph;
use crate::ir::{intrinsics, names};
use crate::{REFUSAL, Result};

pub fn collect(program: &mut Program, remaining: &Remaining) -> Result<()> {
    let Program { module, kernels, sites, .. } = program;

    let graph = Graph::new(module);
    for kernel in kernels.iter_mut() {
        let reached = graph.reach(names::entry(module, kernel));
        if let Some(what) =
            reached.iter().find_map(|it| it.name().strip_prefix(REFUSAL).map(String::from))
        {
            return Err(rejected!("kernel `{}` calls {what}", kernel.instance));
        }
        let functions = reached.iter().filter(|global| global.kind() == ValueKind::Function);
        let instructions: Vec<_> = functions.flat_map(|function| function.instructions()).collect();
        kernel.waits = instructions.iter().any(|&instruction| may_wait(instruction));
        kernel.shared_bytes =
            memory::bytes_in(memory::SHARED, &reached).try_into().unwrap_or(u32::MAX);

        kernel.pauses = reached.iter().any(|global| global.name() == Intrinsic::Sleep.symbol());
        kernel.statics = super::statics::uses(&reached);

        let mut checks = BTreeMap::new();
        for &id in reached.iter().filter_map(|function| remaining.get(function)).flatten() {
            let site = sites.get(id);
            if ["index out of bounds", "range ", "slice index "]
                .iter()
                .any(|s| site.template.starts_with(s))
            {
                checks.entry((&site.file, site.line, site.column)).or_insert(id);
            }
        }
        kernel.bounds_checks = checks.into_values().collect();

        let syncs_grid =
            reached.iter().any(|global| global.name() == Intrinsic::RequireCooperative.symbol());
        if syncs_grid && kernel.options.flags & KernelOptions::COOPERATIVE == 0 {
            return Err(rejected!(
                "kernel `{}` waits for the whole grid, which works only if all its blocks run at \
                 once; write `#[kernel(cooperative)]`",
                kernel.instance
            ));
        }
    }
    // The host asks the general entry, whichever it launches.
    let pausing = Vec::from_iter(kernels.iter().filter(|k| k.pauses).map(|k| k.instance.clone()));
    kernels.iter_mut().for_each(|kernel| kernel.pauses = pausing.contains(&kernel.instance));
    module.calls_to(Intrinsic::RequireCooperative.symbol()).into_iter().for_each(Value::erase);
    Ok(())
}

/// Whether a thread might stay at `instruction`, or spin on it, until another has run.
pub fn may_wait(instruction: Value) -> bool {
    match instruction.opcode() {
        Opcode::Load => instruction.ordering() != Ordering::NotAtomic || instruction.is_volatile(),
        Opcode::CmpXchg => true,
        // A fence makes a loop read plain memory again, and so may any assembly.
        Opcode::Fence => !is_in_panic_handler(instruction),
        Opcode::AtomicRmw => instruction.is_used() && !is_in_panic_handler(instruction),
        Opcode::Call => match instruction.callee().asm_text() {
            Some(_) => true,
            None => {
                intrinsics::properties(instruction).is_some_and(|p| p.waiting != Waiting::Continues)
            }
        },
        _ => false,
    }
}

fn is_in_panic_handler(instruction: Value) -> bool {
    let function = instruction.function();
    function.has_flag("noreturn") && function.linkage() != warpsmith_llvm::Linkage::External
}
