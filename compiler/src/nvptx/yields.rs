//! Keeps ptxas from taking a loop that waits for no other thread for a spin.
//!
//! In a loop that ends on an atomic load, ptxas lets some lanes of a warp run ahead. It may still keep a
//! value in a uniform register across a branch, where those lanes then overwrite it.

use warpsmith_llvm::{Builder, Module, Opcode, Value};

use crate::neutral::spins::NO_WAIT;

/// The fence makes an ordinary load as fresh as an atomic one.
const FRESH_LOAD: &str =
    "{ .reg .b64 at; cvta.to.global.u64 at, $1; fence.acq_rel.sys; ld.global.u32 $0, [at]; }";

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
