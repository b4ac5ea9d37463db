//! Keeps ptxas from misjudging which lanes are together after a loop that polls.
//!
//! Where a loop's branch rests on an atomic, ptxas lets the lanes that have left run ahead of the others.
//! If that loop has another way out, as a bounds check gives, ptxas may forget that it has done so. It
//! then keeps a value for the whole warp in a uniform register, which each part of the warp overwrites.

use std::collections::HashSet;

use warpsmith_llvm::{Builder, Cfg, Loop, Module, Opcode, Value};

use crate::ir::graph::Graph;
use crate::neutral::spins::{NO_WAIT, is_fresh, polling_functions};

/// A spin in the plainest form, which ptxas does not forget. No launch has the size that leads into it.
const DECOY: &str = "{ .reg .pred %stays; .reg .b32 %word, %lane; mov.u32 %word, %dynamic_smem_size; \
    setp.ne.s32 %stays, %word, -1; @%stays bra PAST_DECOY; mov.u32 %lane, %laneid; \
    DECOY: ld.volatile.shared.u32 %word, [%lane]; setp.ne.s32 %stays, %word, 0; @%stays bra DECOY; \
    PAST_DECOY: }";

/// The fence makes an ordinary load as fresh as an atomic one.
const FRESH_LOAD: &str =
    "{ .reg .b64 at; cvta.to.global.u64 at, $1; fence.acq_rel.sys; ld.global.u32 $0, [at]; }";

/// Keeps ptxas from taking a loop that waits for no other thread for a spin.
pub fn avoid(module: &Module) {
    let long = module.context().int(64);
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for marked in instructions.filter(|it| it.metadata(NO_WAIT).is_some()) {
        if marked.opcode() != Opcode::Load {
            marked.erase();
            continue;
        }
        let (builder, ty) = (Builder::before(marked), marked.ty().function(&[long]));
        let address = builder.cast(Opcode::PtrToInt, marked.operand(0), long);
        marked.replace_with(builder.call_as(
            ty,
            ty.inline_asm(FRESH_LOAD, "=r,l", true),
            &[address],
        ));
    }
}

/// Puts a decoy before each loop in which ptxas may let lanes run ahead.
pub fn announce(module: &Module) {
    let functions = module.definitions();
    let polling = polling_functions(&functions, &Graph::of_calls(module));
    for function in functions.into_iter().filter(|it| polling.contains(it)) {
        let loops = Cfg::new(function).loops();
        for found in loops.iter().filter(|it| may_yield(it, &polling)) {
            for from in found.header.predecessors().into_iter().filter(|it| !found.contains(*it)) {
                Builder::before(from.terminator()).asm(DECOY, "", module.context().void(), &[]);
            }
        }
    }
}

/// Whether a branch of the loop may rest on what it polls, even through memory or a call.
fn may_yield(found: &Loop, polling: &HashSet<Value>) -> bool {
    let is_poll = |it: &Value| {
        is_fresh(*it) || it.called_function().is_some_and(|callee| polling.contains(&callee))
    };
    let mut pending = Vec::from_iter(found.instructions().into_iter().filter(is_poll));
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        let is_call = value.called_function().is_some_and(|callee| !callee.is_declaration());
        let is_stored = value.opcode() == Opcode::Store && seen.contains(&value.operand(0));
        if is_call || is_stored || value == value.block().terminator() {
            return true;
        }
        if seen.insert(value) {
            pending.extend(value.users().into_iter().filter(|it| found.defines(*it)));
        }
    }
    false
}
