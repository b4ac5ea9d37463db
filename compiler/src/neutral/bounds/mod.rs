//! Makes bounds checks cheap, without weakening them.
//!
//! A comparison costs a GPU little. The branch after it costs much, because no load is issued ahead
//! of a branch, so each access waits for the one before. [`version`] takes checks out of loops, and
//! [`merge`] makes one branch of those that remain.

pub mod coalesce;
pub mod definitions;
pub mod early_loads;
pub mod emitter;
pub mod guards;
pub mod inclusive;
pub mod induction;
pub mod interval;
mod merge;
pub mod motion;
pub mod polynomial;
pub mod prover;
pub mod speculation;
pub mod steps;
pub mod switches;
pub mod version;
pub mod votes;
pub mod widen;

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Cfg, TargetMachine, Value};

use super::Program;
use super::lean::assumptions::Assumptions;
use super::lean::positions;
use super::narrow::ranges::IndexBound;
use crate::ir::names;
use crate::ir::sites::{self, doomed_blocks, is_panic, slow_blocks};
use crate::rules::Widths;
use crate::{Options, Result};

/// For each function, the sites that it can reach without entering the slow copy of a loop.
pub type Remaining = HashMap<Value, Vec<u32>>;

pub fn optimize(
    program: &Program,
    machine: &TargetMachine,
    options: &Options,
) -> Result<Remaining> {
    let Program { module, kernels, .. } = program;
    let mut remaining = Remaining::new();
    let can_panic: HashSet<_> =
        module.calls_to(sites::PANIC).into_iter().map(Value::function).collect();
    for function in module.definitions().into_iter().filter(|f| can_panic.contains(f)) {
        if super::inlining::is_formatting(function) {
            continue;
        }
        let kernel = kernels.iter().find(|kernel| names::entry(module, kernel) == function);
        let sites = match options.optimize_checks {
            true => {
                cheapen(function, &|call| positions::bound(call, kernel?), machine, Widths::GPU)?
            }
            false => sites_reached(function, &HashSet::new()),
        };
        remaining.insert(function, sites);
    }
    Ok(remaining)
}

/// Returns the sites that `function` can still reach without entering the slow copy of a loop.
pub fn cheapen(
    function: Value,
    index_bound: IndexBound<'_>,
    machine: &TargetMachine,
    widths: Widths,
) -> Result<Vec<u32>> {
    switches::split(function);
    let slow = version::run(function, index_bound, machine, widths)?;
    let sites = sites_reached(function, &slow);
    merge::run(function, &slow, widths);
    Ok(sites)
}

/// Overlaps the loads that checks still keep apart, as those of an unrolled loop.
pub fn overlap_loads(entry: Value, mut assumptions: Option<&mut Assumptions>, widths: Widths) {
    /// Each round deals with one more load that depends on a load.
    const ROUNDS: usize = 4;
    let merge = || merge::run(entry, &slow_blocks(&Cfg::new(entry)), widths);
    merge();
    for _ in 0..ROUNDS {
        if !assumptions.as_deref_mut().is_some_and(|it| early_loads::run(entry, it)) {
            break;
        }
        merge();
    }
}

fn sites_reached(function: Value, avoiding: &HashSet<Block>) -> Vec<u32> {
    let (mut pending, mut seen, mut found) = (vec![function.entry()], HashSet::new(), Vec::new());
    while let Some(block) = pending.pop() {
        if !avoiding.contains(&block) && seen.insert(block) {
            found.extend(
                block.instructions().into_iter().filter(|&i| is_panic(i)).map(sites::id_of),
            );
            pending.extend(block.successors());
        }
    }
    found
}

/// A branch with one doomed target.
#[derive(Clone, Copy)]
pub struct Check {
    block: Block,
    condition: Value,
    /// The value of the condition on which the thread goes on.
    passes_if: bool,
    pass: Block,
    fail: Block,
}

impl Check {
    fn ending(block: Block, doomed: &HashSet<Block>) -> Option<Self> {
        let condition = block.terminator().condition()?;
        let [then, otherwise] = block.successors()[..] else { return None };
        let (passes_if, pass, fail) = match (doomed.contains(&then), doomed.contains(&otherwise)) {
            (false, true) => (true, then, otherwise),
            (true, false) => (false, otherwise, then),
            _ => return None,
        };
        Some(Self { block, condition, passes_if, pass, fail })
    }

    /// Goes on without looking.
    fn remove(self) {
        let branch = self.block.terminator();
        Builder::before(branch)
            .jump(self.pass)
            .set_metadata("llvm.loop", branch.metadata("llvm.loop"));
        branch.erase();
        self.fail.edit_phis(|value, from| (from != self.block).then_some((value, from)));
    }
}

/// Says that a branch nearly always goes to its first target.
pub fn mark_likely(branch: Value) {
    let context = branch.context();
    let weight = |weight| context.int(32).constant(weight).as_metadata();
    let weights = [context.metadata_string("branch_weights"), weight(2000), weight(1)];
    branch.set_metadata("prof", Some(context.metadata_node(&weights)));
}
