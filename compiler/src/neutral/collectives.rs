//! Proves that all the threads of a block reach each operation on tiles together.
//!
//! Tensor cores are undefined for a warp or a group that is not whole. So a branch that threads may take
//! differently is an error if it leads round such an operation. If it leads to a panic, the next
//! operation counts the threads first, and the block fails together.

use std::collections::HashSet;

use warpsmith_image::Kernel;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Block, Cfg, Module, Opcode, Value};

use crate::ir::divergence::Divergence;
use crate::ir::graph::Graph;
use crate::ir::sites::doomed_blocks;
use crate::ir::{intrinsics, names, places};
use crate::{Error, Result};

pub fn check(module: &Module, kernels: &[Kernel]) -> Result<()> {
    let calls = module.calls_to(Intrinsic::Collective.symbol());
    let entries = Vec::from_iter(kernels.iter().map(|kernel| names::entry(module, kernel)));
    let refuse = |(at, problem, origin): Refusal| {
        let message = format!("{} {problem}", Graph::new(module).blame(kernels, at.function()));
        match places::of(at) {
            Some(place) => {
                Error::RejectedAt { place, message, origin: origin.and_then(places::of) }
            }
            None => Error::Rejected(message),
        }
    };
    if let Some(&call) = calls.iter().find(|call| !entries.contains(&call.function())) {
        let problem = "works on tiles in a function that is not inlined; mark that function \
                       `#[inline(always)]`, and call it directly and without recursion";
        return Err(refuse((call, problem, None)));
    }
    for entry in entries {
        let own = Vec::from_iter(entry.instructions().into_iter().filter(|&it| is_collective(it)));
        if !own.is_empty() {
            let counting = prove(entry, &own).map_err(refuse)?;
            for call in own {
                call.replace_with(call.ty().constant(counting.contains(&call).into()));
            }
        }
    }
    Ok(())
}

/// The instruction to blame, what the kernel does wrong, and where the threads first differ.
type Refusal = (Value, &'static str, Option<Value>);

/// Gives those of `calls` that a thread may miss because it has panicked.
fn prove(entry: Value, calls: &[Value]) -> std::result::Result<HashSet<Value>, Refusal> {
    let (divergence, doomed) = (Divergence::of(entry), doomed_blocks(&Cfg::new(entry)));
    let origin = |value| divergence.origins.get(&value).copied();
    if let Some(&branch) = calls.iter().find_map(|call| divergence.causes.get(&call.block())) {
        if origin(branch).is_some_and(reads_local) {
            let problem = "branches round an operation on tiles on a variable to which a reference is \
                           kept, so its threads cannot be shown to agree; make the closures that \
                           use that variable `move`";
            return Err((branch, problem, origin(branch)));
        }
        let problem = "may take this branch in only some threads of a block, and an operation on \
                       tiles needs them all; branch only on parameters and what they let all threads \
                       read, on the corners of patches and on `block::sync_any`, or put the test in a closure such as `masked`'s";
        return Err((branch, problem, origin(branch)));
    }
    for &(branch, end) in &divergence.exits {
        if !doomed.contains(&end) && !first_after([branch], is_collective).is_empty() {
            let problem = "may return after this branch in only some threads of a block, and a later operation on \
                           tiles needs them all; let every thread go on, since loads and stores \
                           are clipped at the edges";
            return Err((branch, problem, origin(branch)));
        }
    }
    if let Some(&call) = calls.iter().find(|call| divergence.values.contains(&call.operand(1))) {
        let problem = "may give this product different shared tiles in different threads of a block; \
                       choose among them only by parameters and by the corners of patches";
        return Err((call, problem, origin(call.operand(1))));
    }
    let is_once = |call: Value| is_collective(call) && !call.operand(0).is_zero();
    let once = calls.iter().copied().filter(|&call| is_once(call));
    if let Some(&again) = first_after(once, is_once).first() {
        let problem = "may take its `Memory` a second time here; take it once, at the start, and \
                       pass it on";
        return Err((again, problem, None));
    }
    let callers = entry.instructions().into_iter().filter(|&call| may_end_inside(call));
    let losses = divergence.exits.iter().map(|exit| exit.0).chain(callers);
    Ok(first_after(losses, |call| is_collective(call) && call.is_used()).into_iter().collect())
}

fn is_collective(instruction: Value) -> bool {
    intrinsics::called(instruction) == Some(Intrinsic::Collective)
}

fn reads_local(instruction: Value) -> bool {
    let layout = instruction.function().module().layout();
    instruction.opcode() == Opcode::Load
        && layout.split_pointer(instruction.operand(0)).0.opcode() == Opcode::Alloca
}

fn may_end_inside(call: Value) -> bool {
    call.opcode() == Opcode::Call
        && call.callee().asm_text().is_none()
        && call.called_function().is_none_or(|f| !f.is_declaration() && !f.has_flag("willreturn"))
}

/// The first instruction that passes `test` on each path from one of `starts`.
pub fn first_after(
    starts: impl IntoIterator<Item = Value>,
    test: impl Fn(Value) -> bool,
) -> Vec<Value> {
    let onward = |at: Value| match at.next() {
        Some(next) => vec![next],
        None => at.successors().into_iter().map(Block::start).collect(),
    };
    let mut pending = Vec::from_iter(starts.into_iter().flat_map(onward));
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some(at) = pending.pop() {
        match seen.insert(at) {
            true if test(at) => found.push(at),
            true => pending.extend(onward(at)),
            false => {}
        }
    }
    found
}
