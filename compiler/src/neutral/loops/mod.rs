//! Unrolls the loops that gain more from it than LLVM or a driver can see.

pub mod arrays;
pub mod nests;
pub mod recount;
pub mod remainders;
pub mod short;
pub mod strides;
pub mod unroll;

use std::collections::HashSet;

use warpsmith_llvm::{Block, Cfg, Loop, Opcode, TargetMachine, Value};

use self::unroll::{Counted, index_pointers};
use super::bounds::version::CANONICAL_LOOPS;
use super::facts::may_wait;
use super::memory::SHARED;
use super::narrow::ranges::IndexBound;
use super::unrolling::{DISABLE, is_search, set_property};
use crate::Result;
use crate::ir::address::{Access, Address, WIDEST};
use crate::ir::divergence::Divergence;
use crate::ir::intrinsics::is_convergent;
use crate::ir::sites::{SLOW, doomed_blocks, slow_blocks};
use crate::rules::Widths;

/// The most instructions in a main loop.
const MAX_SIZE: usize = 480;
/// How many turns' loads are overlapped.
const TURNS: u32 = 4;
/// The most loops of an entry that are looked at, as the work for each grows with the entry.
const MAX_LOOPS: usize = 64;

/// A loop of this many instructions spends nearly all its time waiting, and gets twice the turns.
const TINY: usize = 24;

/// What is tried on each loop. One that is unrolled stays for the turns that are left, and may be again.
#[derive(Clone, Copy)]
enum Step {
    Widen,
    Overlap(u32),
    Interleave,
}

/// Returns whether it changed any loop of `entry`.
pub fn unroll(entry: Value, index_bound: IndexBound<'_>, machine: &TargetMachine) -> Result<bool> {
    if !(1..=MAX_LOOPS).contains(&Cfg::new(entry).loops().len()) {
        return Ok(false);
    }
    machine.run_on(entry, CANONICAL_LOOPS)?;
    Cfg::new(entry).loops().iter().for_each(remainders::compare_pointers);
    let (mut is_changed, mut done) = (short::unroll(entry, index_bound), HashSet::new());
    let mut divergence = None;
    for step in [Step::Widen, Step::Overlap(2 * TURNS), Step::Overlap(TURNS), Step::Interleave] {
        if is_changed && divergence.is_none() {
            machine.run_on(entry, CANONICAL_LOOPS)?;
        }
        let (cfg, known) =
            (Cfg::new(entry), divergence.take().unwrap_or_else(|| Divergence::of(entry)));
        let (loops, slow, doomed, before) =
            (cfg.loops(), slow_blocks(&cfg), doomed_blocks(&cfg), done.len());
        for found in
            loops.iter().filter(|found| found.is_innermost(&loops) && !slow.contains(&found.header))
        {
            // Threads that took different copies of a barrier would no longer meet.
            let may_part = known.blocks.contains(&found.header)
                && found.instructions().into_iter().any(is_convergent);
            if !may_part
                && !done.contains(&found.latches[0])
                && found.preheader().is_some()
                && Counted::of(found).is_some()
            {
                done.extend(match step {
                    Step::Widen => widen(found, &known, &doomed),
                    Step::Overlap(times) => overlap(found, times, &doomed),
                    Step::Interleave => interleave(found),
                });
            }
        }
        is_changed |= done.len() > before;
        divergence = (done.len() == before).then_some(known);
    }
    Ok(is_changed)
}

/// The turns, of those `wanted`, that fit in a main loop; `None` if the loop has a hint.
fn fitting(found: &Loop, wanted: u32) -> Option<u32> {
    let most = (MAX_SIZE / found.instructions().len())
        .checked_ilog2()
        .filter(|&log| log > 0 && !has_hint(found))?;
    Some(wanted.min(1 << most))
}

/// Unrolls a loop so that its accesses can be wide. Returns the new latch.
fn widen(found: &Loop, divergence: &Divergence, doomed: &HashSet<Block>) -> Option<Block> {
    fitting(found, TURNS)?;
    index_pointers(found, Widths::GPU);
    let (strides, is_aligned) = strides::find(found, &divergence.values, Widths::GPU)?;
    let zeros = strides.iter().map(|stride| stride.bytes.trailing_zeros()).min()?;
    let times = fitting(found, TURNS.max(WIDEST as u32 >> zeros))?;
    // A check between two accesses keeps them apart.
    if has_checks(found, doomed) {
        return None;
    }
    let main = Counted::of(found)?.unroll(found, times, Some(is_aligned), Widths::GPU);
    for stride in strides {
        let unit = 1 << ((stride.bytes * i64::from(times)) | WIDEST).trailing_zeros();
        for (turn, copies) in (0..).zip(&main.turns) {
            Access::of(copies[&stride.access.instruction])?
                .align(stride.offset + turn * stride.bytes, unit);
        }
    }
    Some(main.latch)
}

/// Unrolls a loop that a driver would not, so that the loads of several turns can be in flight at once.
fn overlap(found: &Loop, wanted: u32, doomed: &HashSet<Block>) -> Option<Block> {
    let instructions = found.instructions();
    let reads_buffer = |instruction: &Value| {
        instruction.opcode() == Opcode::Load
            && Access::of(*instruction).is_some_and(|load| {
                Address::is_in_buffer(load.pointer, |it| it.is_parameter_with("readonly"))
            })
    };
    let meets = instructions.iter().any(|&it| is_convergent(it));
    let (latch, counted) = (found.latches[0].terminator(), Counted::of(found)?);
    // The maths library's functions and exact divisions become branches too.
    let branches = |it: &Value| match it.opcode() {
        Opcode::Call => it
            .called_function()
            .map(Value::name)
            .is_some_and(|name| name.starts_with("__nv_") || name.starts_with("llvm.sqrt.")),
        opcode => opcode == Opcode::FDiv,
    };
    let is_left_rolled = meets
        || found.exiting().len() > 1
        || counted.counts_bytes()
        || instructions.iter().any(branches);
    let gains = is_left_rolled && !is_search(found, doomed);
    let only_reads =
        |it: &Value| !matches!(it.opcode(), Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg);
    if wanted > TURNS
        && (meets || instructions.len() > TINY || !instructions.iter().all(only_reads))
    {
        return None;
    }
    // LLVM obeys a hint unless that needs a second loop around a barrier.
    let times = match latch.loop_property("llvm.loop.unroll.count").filter(|_| meets) {
        Some(times) => u32::try_from(times).ok()?,
        None if gains && instructions.iter().any(reads_buffer) => fitting(found, wanted)?,
        None => return None,
    };
    let main = counted.unroll(found, times, None, Widths::GPU);
    set_property(main.latch, DISABLE);
    if wanted == TURNS {
        leave_rolled(found);
    }
    Some(main.latch)
}

/// Unrolls a loop of many fixed turns over shared memory further than a driver would. Its turns then
/// hide one another's waits, even where there are few warps to do that.
fn interleave(found: &Loop) -> Option<Block> {
    let (counted, instructions) = (Counted::of(found)?, found.instructions());
    // Many of its instructions only make addresses, and fold into the loads.
    let (times, turns) = (2 * fitting(found, 2 * TURNS)?, counted.fixed_turns()?);
    let accesses = Vec::from_iter(instructions.iter().filter_map(|&it| Access::of(it)));
    let reads_shared = |access: &Access| !access.is_store && is_shared(access.pointer);
    let is_plain = found.blocks.len() == 1 && !instructions.into_iter().any(may_wait);
    let suits = is_plain && !accesses.is_empty() && accesses.iter().all(reads_shared);
    (suits && times > TURNS && turns.is_multiple_of(times.into())).then_some(())?;
    let main = counted.unroll(found, times, None, Widths::GPU);
    set_property(main.latch, DISABLE);
    leave_rolled(found);
    Some(main.latch)
}

fn is_shared(pointer: Value) -> bool {
    match pointer.opcode() {
        Opcode::GetElementPtr | Opcode::AddrSpaceCast => is_shared(pointer.operand(0)),
        _ => pointer.ty().address_space() == Some(SHARED),
    }
}

/// Marks a loop that has only a few turns left to do.
fn leave_rolled(found: &Loop) {
    set_property(found.latches[0], DISABLE);
    let branch = found.header.terminator();
    branch.set_metadata(SLOW, Some(branch.context().metadata_node(&[])));
}

fn has_hint(found: &Loop) -> bool {
    let has =
        |name| found.latches[0].terminator().has_loop_property(&format!("llvm.loop.unroll.{name}"));
    ["full", "count", "disable"].into_iter().any(has)
}

fn has_checks(found: &Loop, doomed: &HashSet<Block>) -> bool {
    found.blocks.iter().flat_map(|block| block.successors()).any(|to| doomed.contains(&to))
}
