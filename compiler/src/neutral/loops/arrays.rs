//! Has LLVM unroll the loops that walk a thread's own arrays, which can then be in registers.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Cfg, Loop, Opcode, TargetMachine, Value};

use super::has_hint;
use super::unroll::index_pointers;
use crate::Result;
use crate::ir::address::{Access, Address};
use crate::ir::counters::Counter;
use crate::neutral::bounds::inclusive;
use crate::neutral::bounds::motion::is_speculatable;
use crate::neutral::bounds::version::CANONICAL_LOOPS;
use crate::neutral::hints::HINTED_FULLY;
use crate::neutral::narrow::ranges::most_turns;
use crate::neutral::unrolling::set_property;
use crate::rules::Widths;

/// A larger array would leave too few registers for anything else.
const MAX_BYTES: u64 = 384;
/// The most instructions that a function may gain, of which about half then fold away.
const MAX_GROWTH: usize = 8000;
/// How many loops deep an array may be walked.
const DEPTH: usize = 3;

const FULL: &str = "llvm.loop.unroll.full";
const TIDY: &str = "loop(loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg,sroa,gvn,dse,\
    instcombine<no-verify-fixpoint>,simplifycfg";

pub fn unroll(function: Value, machine: &TargetMachine) -> Result<()> {
    let limit = function.instructions().len() + MAX_GROWTH;
    for _ in 0..DEPTH {
        let has_array = function.entry().instructions().into_iter().any(|it| size(it).is_some());
        if !has_array || Cfg::new(function).loops().is_empty() {
            break;
        }
        inclusive::simplify(function);
        machine.run_on(function, &format!("instsimplify,simplifycfg,{CANONICAL_LOOPS}"))?;
        let loops = Cfg::new(function).loops();
        loops.iter().for_each(|found| index_pointers(found, Widths::GPU));
        let (arrays, before) = (walked_arrays(function, &loops), function.instructions().len());
        let counts = most_turns(function, &|_| None);
        // An inner loop's count may be known only once the loop around it is unrolled.
        let counted = loops.iter().filter(|it| !has_hint(it));
        let chosen = Vec::from_iter(counted.filter_map(|it| {
            Some((
                it,
                turns(it, &arrays)?.min(counts.get(&it.header).copied().unwrap_or(usize::MAX)),
            ))
        }));
        let copies = |block| {
            let around = chosen.iter().filter(|it| it.0.contains(block));
            around.map(|it| it.1).reduce(usize::saturating_mul).unwrap_or(0)
        };
        let sizes = function
            .blocks()
            .into_iter()
            .map(|it| copies(it).saturating_mul(it.instructions().len()));
        // An array stays in memory unless all its loops go.
        if chosen.is_empty() || sizes.fold(before, usize::saturating_add) > limit {
            break;
        }
        chosen.iter().for_each(|it| set_property(it.0.latches[0], FULL));
        machine.run_on(function, TIDY)?;
        // One whose count is not known would be unrolled in part, as if by a user's hint.
        let loops = Cfg::new(function).loops();
        let latches = loops.iter().map(|found| found.latches[0].terminator());
        let left =
            latches.filter(|it| it.has_loop_property(FULL) && !it.has_loop_property(HINTED_FULLY));
        if left.map(|latch| latch.set_metadata("llvm.loop", None)).count() == chosen.len()
            && function.instructions().len() <= before
        {
            break;
        }
    }
    Ok(())
}

/// The bytes of a variable that is small enough.
fn size(variable: Value) -> Option<u64> {
    (variable.is_instruction() && variable.opcode() == Opcode::Alloca).then_some(())?;
    let bytes = variable.function().module().layout().size(variable.element_type());
    (bytes <= MAX_BYTES).then_some(bytes)
}

/// The variables whose every index is made of counters and constants, with their sizes.
fn walked_arrays(function: Value, loops: &[Loop]) -> HashMap<Value, u64> {
    let counters =
        HashSet::from_iter(loops.iter().flat_map(Counter::all).map(|counter| counter.phi));
    let variables = function.entry().instructions().into_iter();
    let mut arrays = HashMap::from_iter(variables.filter_map(|it| Some((it, size(it)?))));
    for access in function.instructions().into_iter().filter_map(Access::of) {
        let Address { root, terms, .. } = Address::of(access.pointer);
        if !terms.iter().all(|term| is_made_of(term.index, &counters, 6)) {
            arrays.remove(&root);
        }
    }
    arrays
}

fn is_made_of(value: Value, counters: &HashSet<Value>, depth: u32) -> bool {
    let is_part = |part| is_made_of(part, counters, depth - 1);
    value.is_constant()
        || counters.contains(&value)
        || (depth > 0
            && value.is_instruction()
            && value.opcode() != Opcode::Call
            && (is_speculatable(value) || value.opcode() == Opcode::Phi)
            && value.operands().into_iter().all(is_part))
}

/// At most how many turns the loop has, if it steps through one of `arrays`.
fn turns(found: &Loop, arrays: &HashMap<Value, u64>) -> Option<usize> {
    let bounds = found.instructions().into_iter().filter_map(Access::of).filter_map(|access| {
        let Address { root, terms, .. } = Address::expanded(access.pointer, Widths::GPU);
        let step =
            terms.iter().find(|it| found.header.phis().contains(&it.index))?.scale.unsigned_abs();
        // A row ends where the next one starts.
        let rows = terms.iter().map(|it| it.scale.unsigned_abs()).filter(|&row| row > step);
        Some(rows.fold(*arrays.get(&root)?, u64::min) / step)
    });
    bounds.min().map(|turns| turns as usize)
}
