//! Takes checks out of loops.
//!
//! A test ahead of the loop shows that its checks pass in every iteration, and then a copy without
//! them runs. If the test fails, for whatever reason, the loop runs as it was written.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Block, Builder, Cfg, Loop, Opcode, TargetMachine, Value};

use super::prover::Prover;
use super::votes::{self, Ballots};
use super::widen::Widening;
use super::{Check, doomed_blocks};
use crate::Result;
use crate::ir::conditions::Branches;
use crate::ir::divergence::Divergence;
use crate::ir::intrinsics::{THREADS, is_convergent};
use crate::ir::sites::SLOW;
use crate::neutral::narrow::ranges::{IndexBound, most_turns};
use crate::rules::Widths;

/// The largest nest that is copied, in instructions.
const MAX_SIZE: usize = 4000;

/// The test would cost more than the checks of this many turns.
const FEW_TURNS: usize = 4;

/// Gives each loop a preheader and one latch, and lets its values out only through phis.
pub const CANONICAL_LOOPS: &str = "loop-simplify,lcssa";

/// Versions the loops of `function`, outermost first. Returns the blocks of the slow copies.
pub fn run(
    function: Value,
    index_bound: IndexBound<'_>,
    machine: &TargetMachine,
    widths: Widths,
) -> Result<HashSet<Block>> {
    let (mut tried, mut slow_headers) = (HashSet::new(), HashSet::new());
    // Each round goes one level deeper into the nests that the last one copied.
    loop {
        machine.run_on(function, CANONICAL_LOOPS)?;
        let cfg = Cfg::new(function);
        let (loops, doomed) = (cfg.loops(), doomed_blocks(&cfg));
        let by_header: HashMap<_, _> = loops.iter().map(|found| (found.header, found)).collect();
        let is_slow = |l: &&Loop| slow_headers.contains(&l.header);
        let slow: HashSet<_> =
            loops.iter().filter(is_slow).flat_map(|l| l.blocks.clone()).collect();

        let (mut plans, mut taken) = (Vec::new(), slow.clone());
        let ballots = Ballots::of(function);
        let turns = LazyCell::new(|| most_turns(function, index_bound));
        for outer in &loops {
            if taken.contains(&outer.header) || !tried.insert(outer.header) {
                continue;
            }
            let is_brief = || turns.get(&outer.header).is_some_and(|&turns| turns <= FEW_TURNS);
            if outer.is_innermost(&loops) && is_brief() {
                continue;
            }
            let nest = outer.blocks.iter().filter_map(|block| by_header.get(block));
            let nest = nest.map(|&inner| inner.clone()).collect();
            if let Some(plan) =
                Plan::new(nest, Branches { cfg: &cfg, doomed: &doomed }, &ballots, widths)
            {
                taken.extend(&outer.blocks);
                plans.push(plan);
            }
        }
        if plans.is_empty() {
            return Ok(slow);
        }
        slow_headers.extend(plans.into_iter().map(Plan::carry_out));
    }
}

/// What is to be done to a loop. Making it changes no control flow.
struct Plan {
    /// The loop, and then those inside it.
    nest: Vec<Loop>,
    preheader: Block,
    /// Computed in the preheader: whether the `proved` checks pass, and the `widenings` are right.
    is_safe: Value,
    proved: Vec<Check>,
    widenings: Vec<Widening>,
}

impl Plan {
    /// For a nest that is worth copying.
    fn new(
        nest: Vec<Loop>,
        branches: Branches<'_>,
        ballots: &Ballots,
        widths: Widths,
    ) -> Option<Self> {
        let outer = &nest[0];
        let (preheader, instructions) = (outer.preheader()?, outer.instructions());
        // Threads that choose different copies would no longer meet at the same barrier.
        let meets = instructions.iter().any(|&instruction| is_convergent(instruction));
        if instructions.len() > MAX_SIZE || (meets && !ballots.allow(outer)) {
            return None;
        }
        // Such a loop mostly runs once, and is not unrolled: the test would cost more than the checks.
        if strides_over_grid(outer) {
            return None;
        }
        let checks: Vec<_> = outer
            .blocks
            .iter()
            .filter_map(|&block| Check::ending(block, branches.doomed))
            .collect();
        let mut prover = Prover::new(branches, &nest, preheader, widths);
        let (mut proved, mut needs, mut widenings) = (Vec::new(), Vec::new(), Vec::new());
        for &check in &checks {
            if let Some(more) = prover.prove(check) {
                proved.push(check);
                needs.extend(more);
                widenings.extend(prover.widening(check));
            }
        }
        // The turns of an outer loop are few, and the checks that stay would keep its loads apart anyway.
        let is_hot = |check: &Check| {
            nest.iter().any(|found| found.is_innermost(&nest) && found.contains(check.block))
        };
        if proved.is_empty() || (proved.len() < checks.len() && !proved.iter().any(is_hot)) {
            return None;
        }
        needs.extend(widenings.iter().flat_map(|widening| &widening.needs));
        let mut seen = HashSet::new();
        needs.retain(|&need| seen.insert(need));
        let mut is_safe = prover.math.all(&needs);
        if meets && Divergence::of(preheader.function()).values.contains(&is_safe) {
            is_safe = votes::all(&prover.math.builder, is_safe);
        }

        drop(prover);
        Some(Self { nest, preheader, is_safe, proved, widenings })
    }

    /// Returns the header of the slow copy.
    fn carry_out(self) -> Block {
        let Self { nest, preheader, is_safe, proved, widenings } = self;
        let outer = &nest[0];
        let (copies, _) = Block::duplicate_all(&outer.blocks);
        let jump = preheader.terminator();
        let guard = Builder::before(jump).branch(is_safe, outer.header, copies[&outer.header]);
        jump.erase();
        super::mark_likely(guard);
        copies[&outer.header]
            .terminator()
            .set_metadata(SLOW, Some(is_safe.context().metadata_node(&[])));
        widenings.iter().for_each(|widening| widening.apply(outer));
        proved.into_iter().for_each(Check::remove);

        // An array stays in registers only if every loop that indexes it is unrolled.
        if !outer
            .instructions()
            .into_iter()
            .any(|i| i.opcode() == Opcode::GetElementPtr && is_local(i))
        {
            let context = is_safe.context();
            let rolled =
                context.metadata_node(&[context.metadata_string("llvm.loop.unroll.disable")]);
            for latch in nest.iter().flat_map(|inner| &inner.latches) {
                copies[latch]
                    .terminator()
                    .set_metadata("llvm.loop", Some(context.loop_id(&[rolled])));
            }
        }
        copies[&outer.header]
    }
}

fn strides_over_grid(outer: &Loop) -> bool {
    let is_stride = |phi: Value| {
        let mut increments = phi
            .users()
            .into_iter()
            .filter(|&user| user.opcode() == Opcode::Add && outer.defines(user));
        increments.any(|next| {
            phi.operands().contains(&next)
                && next.operands().into_iter().any(|step| grows_with_grid(step, 8))
        })
    };
    outer.header.phis().into_iter().any(is_stride)
}

fn grows_with_grid(value: Value, depth: u32) -> bool {
    match value.opcode() {
        Opcode::Mul | Opcode::Shl | Opcode::LShr | Opcode::ZExt | Opcode::Freeze if depth > 0 => {
            value.operands().into_iter().any(|operand| grows_with_grid(operand, depth - 1))
        }
        _ => value.called_function().is_some_and(|callee| {
            [Intrinsic::GridDim.symbol(), THREADS].contains(&&*callee.name())
        }),
    }
}

fn is_local(pointer: Value) -> bool {
    match pointer.opcode() {
        Opcode::GetElementPtr => is_local(pointer.operand(0)),
        opcode => opcode == Opcode::Alloca,
    }
}
