//! Divides the unrolling of loops between LLVM and the driver.
//!
//! A driver knows how many loads its registers can keep in flight, so it unrolls best. But ptxas, which
//! NVIDIA's Vulkan driver shares, works out a loop's count as the limit less the counter. That is wrong
//! if the counter moves away from the limit, if it wraps, or if the difference overflows a signed
//! integer. So a driver gets only the loops whose count is surely that difference, and is told to leave
//! the others alone.

use std::collections::HashSet;

use warpsmith_llvm::{Block, Cfg, Loop, Opcode, Predicate, Value};

use crate::ir::counters::{Counter, repeats};
use crate::ir::sites::doomed_blocks;

/// The property of a loop that stays rolled.
pub const DISABLE: &str = "llvm.loop.unroll.disable";
/// The property of one that does so because a driver might miscount it.
pub const UNCOUNTED: &str = "warpsmith.uncounted";

/// ptxas multiplies the step by the number of copies, which must not overflow.
const MAX_STEP: u64 = 1 << 16;
/// The most instructions in a short loop, of which its counter and its tests take seven.
const SHORT: usize = 32;

/// Who spells a loop's test for ptxas, which miscounts an unsigned `!=` that passes the sign bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// In PTX, every `!=` is signed.
    Ours,
    /// SPIR-V's `!=` has no sign, so the counter must keep its own.
    #[cfg_attr(not(feature = "vulkan"), expect(dead_code))]
    Drivers,
}

/// Keeps LLVM from unrolling outer loops, most searches, and the loops that the driver can count, unless
/// they have a hint.
pub fn leave_counted_loops(function: Value) {
    let cfg = Cfg::new(function);
    let (doomed, loops) = (doomed_blocks(&cfg), cfg.loops());
    let is_left = |it: &&Loop| {
        !it.is_innermost(&loops)
            || is_counted(it, Spelling::Ours)
            || (is_search(it, &doomed) && !is_short_arithmetic(it))
    };
    for found in loops.iter().filter(is_left) {
        if found.latches[0].terminator().metadata("llvm.loop").is_none() {
            set_property(found.latches[0], "llvm.loop.unroll.runtime.disable");
        }
    }
}

/// Whether it has a second way out, other than to a panic. No load starts ahead of that, and the lanes
/// of a warp would wait for each other at every copy of the loop.
pub fn is_search(found: &Loop, doomed: &HashSet<Block>) -> bool {
    let leaves = |block: &&Block| {
        block.successors().iter().any(|to| !found.contains(*to) && !doomed.contains(to))
    };
    found.blocks.iter().filter(leaves).count() > 1
}

/// Whether the loop's own counting is a large share of its time.
fn is_short_arithmetic(found: &Loop) -> bool {
    use Opcode::*;
    let computes = |it: &Value| match it.opcode() {
        Call => it.called_function().is_some_and(|callee| callee.has_flag("speculatable")),
        opcode => !matches!(opcode, Load | Store | AtomicRmw | CmpXchg | Fence),
    };
    let instructions = found.instructions();
    instructions.len() <= SHORT && instructions.iter().all(computes)
}

/// Keeps the driver from unrolling the loops that it might miscount. Call it after the optimiser.
pub fn keep_others_rolled(function: Value, spelling: Spelling) {
    for found in Cfg::new(function).loops().into_iter().filter(|found| !is_counted(found, spelling))
    {
        found.latches.iter().for_each(|&latch| set_properties(latch, &[DISABLE, UNCOUNTED]));
    }
}

pub fn set_property(latch: Block, name: &str) {
    set_properties(latch, &[name]);
}

fn set_properties(latch: Block, names: &[&str]) {
    let context = latch.function().context();
    let property = |name: &&str| context.metadata_node(&[context.metadata_string(name)]);
    let id = context.loop_id(&Vec::from_iter(names.iter().map(property)));
    latch.terminator().set_metadata("llvm.loop", Some(id));
}

fn is_counted(found: &Loop, spelling: Spelling) -> bool {
    let Some(repeats) = repeats(found).filter(|_| found.exiting().len() == 1) else { return false };
    let is_wide = |it: &Counter| it.phi.ty().int_bits().is_none_or(|bits| bits == 32 || bits == 64);
    Counter::all(found).into_iter().filter(is_wide).any(|counter| {
        let (Counter { start, next, step, .. }, Some(test)) =
            (counter, counter.test(&[repeats], found))
        else {
            return false;
        };
        let is_pointer = next.opcode() == Opcode::GetElementPtr;
        let never_wraps = is_pointer || next.opcode() == Opcode::Or || next.has_no_unsigned_wrap();
        let lowest = if step > 0 { start } else { test.right };
        let keeps_sign = is_pointer
            || lowest.as_u64() == Some(0)
            || (next.opcode() == Opcode::Add && never_wraps && next.has_no_signed_wrap());
        step.unsigned_abs() <= MAX_STEP
            && (spelling == Spelling::Ours || keeps_sign)
            && match test.predicate {
                // A power of two that misses the limit once misses it for ever.
                Predicate::Ne => never_wraps || step.unsigned_abs().is_power_of_two(),
                Predicate::Ult => step == 1 || (step > 0 && never_wraps),
                Predicate::Ule => step > 0 && never_wraps,
                Predicate::Ugt => step == -1,
                _ => false,
            }
    })
}
