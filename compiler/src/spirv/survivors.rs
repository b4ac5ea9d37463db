//! Keeps a lane that reports a panic from harming the others in its warp.
//!
//! NVIDIA's driver holds what is the same in all lanes in registers that the warp shares. When it is short of
//! them, it lends one that is in use to code that ends the thread, though other lanes go on. So in such a
//! shader each report gets a way back, which is never taken.

use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Predicate, TargetMachine, Value};

use super::operation::Operation;
use super::ssa::{self, Unraveled};
use super::{Lowered, report};
use crate::ir::divergence::Divergence;
use crate::ir::sites::doomed_blocks;

/// A warp has 63 such registers, and the driver needs some for values of its own.
const MOST_SHARED_WORDS: u64 = 24;

/// Whether the driver may run short. Loaded values and parameters take none for long.
pub fn are_at_risk(entry: Value) -> bool {
    let (divergence, layout) = (Divergence::of(entry), entry.module().layout());
    let is_held = |it: &Value| {
        let needs_it = |user: &Value| {
            !divergence.ends.contains(&user.block())
                && (divergence.values.contains(user) || user.opcode() == Opcode::Store)
        };
        !divergence.values.contains(it)
            && !matches!(it.opcode(), Opcode::Load | Opcode::Alloca | Opcode::ICmp | Opcode::FCmp)
            && !is_local(*it)
            && it.users().iter().any(needs_it)
    };
    let held = entry.instructions().into_iter().filter(is_held);
    held.map(|it| layout.size(it.ty()).div_ceil(4)).sum::<u64>() > MOST_SHARED_WORDS
}

/// Whether it is the address of a variable, which needs no register.
fn is_local(value: Value) -> bool {
    match value.opcode() {
        Opcode::GetElementPtr | Opcode::AddrSpaceCast => is_local(value.operand(0)),
        opcode => opcode == Opcode::Alloca,
    }
}

/// Leads each report to where its thread would have gone without the panic.
pub fn protect(entry: Value, machine: &TargetMachine) -> Lowered {
    machine.run_on(entry, "lower-switch,unreachableblockelim")?;
    let unraveled = Unraveled::new(entry);
    let cfg = Cfg::new(entry);
    let doomed = doomed_blocks(&cfg);
    for block in cfg.blocks().iter().filter(|block| !doomed.contains(block)) {
        let successors = block.successors();
        let Some(side) = successors.iter().position(|to| doomed.contains(to)) else { continue };
        let tail = ssa::copy_tail(successors[side]);
        block.terminator().set_successor(side, tail[0]);
        let calls = tail.into_iter().flat_map(|block| block.instructions());
        let is_report = |call: &Value| call.called_function().is_some_and(report::is_report);
        for call in Vec::from_iter(calls.filter(is_report)) {
            let exit = call.next().filter(|&it| Operation::of(it) == Some(Operation::Exit));
            let Some(exit) = exit else { continue };
            let builder = Builder::at_end(Block::split_before(exit));
            let never = builder.compare(Predicate::Eq, call, call.ty().constant(2));
            builder.branch(never, successors[1 - side], exit.block());
        }
    }
    unraveled.repair(machine)
}
