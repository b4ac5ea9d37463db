//! Lets a kernel with the option `overlap` start while the one before it on its stream still runs.
//!
//! That is sound if each thread waits for the earlier kernel before it touches global memory, and
//! before it ends, so that the end of this kernel still implies the end of all earlier ones. The
//! waits are placed here, after the optimiser, as late as is plainly right.

use std::collections::HashSet;

use warpsmith_llvm::{AttributeIndex, Builder, Cfg, Opcode, Value, ValueKind};

use crate::ir::intrinsics::ONE_ROLE;
use crate::neutral::memory::SHARED;

/// Once all blocks are past this, the next kernel may be started in its turn.
const WAIT: &str = "griddepcontrol.wait; griddepcontrol.launch_dependents;";

/// The starts of the names of intrinsics, and of PTX instructions, that a prologue may hold.
const LOCAL_INTRINSICS: &[&str] = &[
    "llvm.assume",
    "llvm.experimental.noalias",
    "llvm.lifetime",
    "llvm.nvvm.bar",
    "llvm.nvvm.read.ptx.sreg",
    "llvm.nvvm.shfl",
];
const LOCAL_INSTRUCTIONS: &[&str] = &[
    "barrier.cluster.",
    "cvta.",
    "fence.mbarrier_init.",
    "mbarrier.init.",
    "mov.",
    // L2 is where the earlier kernel's stores go too, so nothing in it can be stale.
    "prefetch.L2",
    "prefetch.tensormap",
    "setmaxnreg.",
];

pub fn add_waits(entry: Value) {
    // Inputs may change until the wait, so they must not be read through the read-only cache.
    for place in (0..entry.parameters().len()).map(AttributeIndex::Parameter) {
        entry.remove_attribute(place, "noalias");
    }
    for instruction in entry.instructions() {
        instruction.set_metadata("invariant.load", None);
    }

    let headers: HashSet<_> = Cfg::new(entry).loops().iter().map(|each| each.header).collect();
    let enters_loop = |instruction: Value| {
        instruction == instruction.block().terminator()
            && instruction.successors().iter().any(|next| headers.contains(next))
    };
    let (mut pending, mut seen) = (vec![entry.entry()], HashSet::new());
    while let Some(block) = pending.pop() {
        match block.instructions().into_iter().find(|&i| !is_local(i) || enters_loop(i)) {
            Some(first) => {
                let builder = Builder::before(first).located(first.debug_location());
                builder.asm(WAIT, "~{memory}", entry.context().void(), &[]);
            }
            None => pending.extend(block.successors().into_iter().filter(|&b| seen.insert(b))),
        }
    }
}

/// Whether an instruction is known neither to touch global memory nor to end the thread.
fn is_local(instruction: Value) -> bool {
    let starts_with_any = |text: &str, starts: &[&str]| starts.iter().any(|s| text.starts_with(s));
    match instruction.opcode() {
        Opcode::Load => is_local_memory(instruction.operand(0)),
        Opcode::Store => is_local_memory(instruction.operand(1)),
        Opcode::Call => match instruction.callee().asm_text() {
            Some(text) if text.starts_with(ONE_ROLE) => true,
            Some(text) => {
                let mut statements = text.split(';').map(str::trim).filter(|s| !s.is_empty());
                statements.all(|statement| starts_with_any(statement, LOCAL_INSTRUCTIONS))
            }
            None => instruction.called_function().is_some_and(|callee| {
                callee.is_declaration() && callee.has_flag("speculatable")
                    || starts_with_any(&callee.name(), LOCAL_INTRINSICS)
            }),
        },
        Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence => false,
        Opcode::Ret | Opcode::Unreachable | Opcode::Invoke | Opcode::Other => false,
        _ => true,
    }
}

fn is_local_memory(pointer: Value) -> bool {
    match (pointer.opcode(), pointer.kind()) {
        _ if pointer.ty().address_space() == Some(SHARED) => true,
        (Opcode::GetElementPtr | Opcode::AddrSpaceCast, _) => is_local_memory(pointer.operand(0)),
        (_, ValueKind::Argument) => pointer.is_parameter_with("byval"),
        (opcode, _) => opcode == Opcode::Alloca,
    }
}
