//! Divides the unrolling of loops between LLVM and the driver.
//!
//! A driver knows how many loads its registers can keep in flight, so it unrolls best. But ptxas, which
//! NVIDIA's Vulkan driver shares, works out a loop's count as the limit less the counter. That is wrong
//! if the counter moves away from the limit, if it wraps, or if the difference overflows a signed
//! integer. So a driver gets only the loops whose count is surely that difference, and is told to leave
//! the others alone.

use warpsmith_llvm::{Block, Cfg, Loop, Opcode, Predicate, Value};

use crate::ir::arithmetic::opcode;
use crate::ir::conditions::{Condition, comparisons};

/// ptxas multiplies the step by the number of copies, which must not overflow.
const MAX_STEP: u64 = 1 << 16;

/// Who spells a loop's test for ptxas, which miscounts an unsigned `!=` that passes the sign bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// In PTX, every `!=` is signed.
    Ours,
    /// SPIR-V's `!=` has no sign, so the counter must keep its own.
    #[cfg_attr(not(feature = "vulkan"), expect(dead_code))]
    Drivers,
}

/// Keeps LLVM from unrolling the loops that the driver can count, unless they have a hint.
pub fn leave_counted_loops(function: Value) {
    for found in Cfg::new(function).loops().into_iter().filter(|it| is_counted(it, Spelling::Ours))
    {
        if found.latches[0].terminator().metadata("llvm.loop").is_none() {
            set_property(found.latches[0], "llvm.loop.unroll.runtime.disable");
        }
    }
}

/// Keeps the driver from unrolling the loops that it might miscount. Call it after the optimiser.
pub fn keep_others_rolled(function: Value, spelling: Spelling) {
    for found in Cfg::new(function).loops().into_iter().filter(|found| !is_counted(found, spelling))
    {
        found.latches.iter().for_each(|&latch| set_property(latch, "llvm.loop.unroll.disable"));
    }
}

fn set_property(latch: Block, name: &str) {
    let context = latch.function().context();
    let property = context.metadata_node(&[context.metadata_string(name)]);
    latch.terminator().set_metadata("llvm.loop", Some(context.loop_id(&[property])));
}

fn is_counted(found: &Loop, spelling: Spelling) -> bool {
    let leaves = |block: &&Block| block.successors().into_iter().any(|to| !found.contains(to));
    let exits: Vec<_> = found.blocks.iter().filter(leaves).collect();
    let (&[latch], &[&exit]) = (&found.latches[..], &exits[..]) else { return false };
    let Some(value) = latch.terminator().condition().filter(|_| exit == latch) else {
        return false;
    };
    let repeats = [Condition { value, holds: latch.successors()[0] == found.header }];
    comparisons(&repeats).filter(|test| !found.defines(test.right)).any(|test| {
        let Some((phi, next, step)) = counter(test.left, found) else { return false };
        let is_pointer = next.opcode() == Opcode::GetElementPtr;
        let never_wraps = is_pointer || next.opcode() == Opcode::Or || next.has_no_unsigned_wrap();
        let starts = phi.incoming().into_iter().filter(|from| from.1 != latch).map(|from| from.0);
        let lowest = if step > 0 { starts.collect() } else { vec![test.right] };
        let keeps_sign = is_pointer
            || lowest.iter().all(|end| end.as_u64() == Some(0))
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

/// If `value` is a counter, before or after it steps by a constant: both, and the step.
fn counter(value: Value, found: &Loop) -> Option<(Value, Value, i64)> {
    let is_wide = value.ty().int_bits().is_none_or(|bits| bits == 32 || bits == 64);
    found.header.phis().into_iter().filter(|_| is_wide).find_map(|phi| {
        let next =
            phi.incoming_from(found.latches[0]).filter(|&next| [phi, next].contains(&value))?;
        let (base, step) = match opcode(next) {
            Opcode::Add => (next.operand(0), next.operand(1).as_i64()?),
            _ => phi.function().module().layout().split_pointer(next),
        };
        (base == phi && step != 0).then_some((phi, next, step))
    })
}
