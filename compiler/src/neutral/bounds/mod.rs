//! Makes bounds checks cheap, without weakening them.
//!
//! A comparison costs a GPU little. The branch after it costs much, because no load is issued ahead
//! of a branch, so each access waits for the one before. [`version`] takes checks out of loops, and
//! [`merge`] makes one branch of those that remain.

mod conditions;
mod inclusive;
mod induction;
mod interval;
mod merge;
mod polynomial;
mod prover;
mod version;
mod widen;

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Cfg, Module, Opcode, Predicate, TargetMachine, Value};

use crate::ir::sites::{self, doomed_blocks, is_panic};
use crate::{Options, Result};

/// For each function, the sites that it can reach without entering the slow copy of a loop.
pub type Remaining = HashMap<Value, Vec<u32>>;

pub fn optimize(module: &Module, machine: &TargetMachine, options: &Options) -> Result<Remaining> {
    if options.optimize_checks {
        module.definitions().into_iter().for_each(inclusive::simplify);
    }
    let mut remaining = Remaining::new();
    let can_panic: HashSet<_> =
        module.calls_to(sites::PANIC).into_iter().map(Value::function).collect();
    for function in module.definitions().into_iter().filter(|f| can_panic.contains(f)) {
        if super::inlining::is_formatting(function) {
            continue;
        }
        let mut slow = HashSet::new();
        if options.optimize_checks {
            split_switches(function);
            slow = version::run(function, machine)?;
        }
        remaining.insert(function, sites_reached(function, &slow));
        if options.optimize_checks {
            merge::run(function, &slow);
        }
    }
    Ok(remaining)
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
struct Check {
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

/// LLVM makes a `switch` on the length out of `a[0]` and `a[1]`. This makes checks of it again.
fn split_switches(function: Value) {
    let cfg = Cfg::new(function);
    let doomed = doomed_blocks(&cfg);
    for &block in cfg.blocks().iter().filter(|block| !doomed.contains(block)) {
        let switch = block.terminator();
        let is_checks = |targets: &[Block]| {
            targets[1..].iter().all(|t| doomed.contains(t) && t.phis().is_empty())
        };
        if switch.opcode() != Opcode::Switch || !is_checks(&switch.successors()) {
            continue;
        }
        for (case, fail) in switch.cases() {
            let builder =
                Builder::at_end(Block::split_before(switch)).located(switch.debug_location());
            builder.branch(builder.compare(Predicate::Eq, switch.operand(0), case), fail, block);
        }
        Builder::before(switch).jump(switch.successors()[0]);
        switch.erase();
    }
}

/// Says that a branch nearly always goes to its first target.
fn mark_likely(branch: Value) {
    let context = branch.context();
    let weight = |weight| context.int(32).constant(weight).as_metadata();
    let weights = [context.metadata_string("branch_weights"), weight(2000), weight(1)];
    branch.set_metadata("prof", Some(context.metadata_node(&weights)));
}
