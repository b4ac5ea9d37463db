//! Cuts a copy of an entry down to what its producers run.
//!
//! They keep the parts that the device crate has marked as theirs, the block's barriers, and the branches
//! that all threads take alike. They go straight past all other branches, and have no other effects.

use std::collections::{HashMap, HashSet};

use warpsmith_image::Kernel;
use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Value};

use crate::ir::divergence::Divergence;
use crate::ir::intrinsics::{TENSOR_MAP, assembly, is_assembly, is_barrier};
use crate::ir::locals::Locals;
use crate::neutral::lean::assumptions::Assumptions;
use crate::nvptx::tensor_maps;

/// The starts of the assembly round a marked part, and of that by which the block says that it is whole.
pub const BEGINS: &str = "/* produce */";
const ENDS: &str = "/* produced */";
const IS_WHOLE: &str = "/* whole */";

/// `None`, with `function` left to be deleted, if the producers could not run it, or would gain nothing.
pub fn cut(function: Value, kernel: &Kernel) -> Option<()> {
    let (divergence, locals) = (Divergence::of(function), Locals::of(function));
    let barriers = divergence.aligned_barriers(function)?;
    let own = after(assembly(function, BEGINS), |it| is_assembly(it, ENDS));
    can_run_ahead(function, &barriers).then_some(())?;
    for barrier in barriers.iter().filter(|barrier| !barrier.arguments().is_empty()) {
        barrier.set_operand(0, barrier.operand(0).ty().zero());
    }

    let (mut kept, mut dropped, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for it in function.instructions() {
        let varies = divergence.values.contains(&it);
        match it.opcode() {
            _ if own.contains(&it) || is_barrier(it) => kept.push(it),
            Opcode::Br | Opcode::Switch if varies => branches.push(it),
            Opcode::Br | Opcode::Switch => kept.push(it),
            Opcode::Store | Opcode::Call if locals.explain(it) && !varies => kept.push(it),
            Opcode::Store | Opcode::Fence => dropped.push(it),
            Opcode::Call | Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg if varies => {
                dropped.push(it)
            }
            // Such as an assumption, which may rest on a branch that is not taken here.
            Opcode::Call if !it.is_used() => dropped.push(it),
            _ => {}
        }
    }

    // A load that follows a check which the producers skip could be out of bounds.
    let unchecked = after(divergence.exits.iter().map(|exit| exit.0), |it| {
        is_assembly(it, IS_WHOLE) || is_assembly(it, BEGINS)
    });
    let parts = Assumptions::of(kernel);
    let is_known = |it: &Value| match it.opcode() {
        _ if is_assembly(*it, TENSOR_MAP) => tensor_maps::describe(*it, &parts).is_some(),
        _ if own.contains(it) || is_barrier(*it) => true,
        Opcode::Load if unchecked.contains(it) && !locals.explain(*it) => false,
        _ => !divergence.values.contains(it),
    };
    sources(kept).iter().all(is_known).then_some(())?;

    let distances = distances(function, &divergence);
    branches.into_iter().for_each(|branch| go_straight(branch, &distances));
    for it in dropped {
        if it.is_used() {
            it.replace_uses(it.ty().zero());
        }
        it.erase();
    }
    // The consumers report a panic when they come to it.
    for end in function.instructions().into_iter().filter(|it| it.opcode() == Opcode::Unreachable) {
        Builder::before(end).ret(None);
        end.erase();
    }
    Some(())
}

/// The producers wait at each barrier, so one among the steps would keep them from loading ahead.
fn can_run_ahead(function: Value, barriers: &[Value]) -> bool {
    let (loops, steps) = (Cfg::new(function).loops(), assembly(function, BEGINS));
    let mut with_steps = Vec::from_iter(loops.iter());
    with_steps.retain(|it| steps.iter().any(|step| it.contains(step.block())));
    with_steps.iter().all(|outer| {
        with_steps.iter().any(|it| it.header != outer.header && outer.contains(it.header))
            || !barriers.iter().any(|barrier| outer.contains(barrier.block()))
    })
}

/// The instructions on each path from one of `starts` to one that `ends` it, with both.
fn after(starts: impl IntoIterator<Item = Value>, ends: impl Fn(Value) -> bool) -> HashSet<Value> {
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(starts));
    while let Some(at) = pending.pop() {
        if found.insert(at) && !ends(at) {
            match at.next() {
                Some(next) => pending.push(next),
                None => pending.extend(at.successors().into_iter().map(|to| to.instructions()[0])),
            }
        }
    }
    found
}

/// These instructions, and all that they are worked out from.
fn sources(mut pending: Vec<Value>) -> HashSet<Value> {
    let mut found = HashSet::new();
    while let Some(it) = pending.pop() {
        if it.is_instruction() && found.insert(it) {
            pending.extend(it.operands());
        }
    }
    found
}

/// How far it is from each block to one that all live threads run, if there is a way.
fn distances(function: Value, divergence: &Divergence) -> HashMap<Block, usize> {
    let mut reached = function.blocks();
    reached.retain(|block| !divergence.blocks.contains(block) && !divergence.ends.contains(block));
    let mut distances = HashMap::from_iter(reached.iter().map(|&block| (block, 0)));
    for distance in 1.. {
        reached = reached.into_iter().flat_map(Block::predecessors).collect();
        reached.retain(|&block| {
            !distances.contains_key(&block) && distances.insert(block, distance).is_none()
        });
        if reached.is_empty() {
            break;
        }
    }
    distances
}

/// Has a branch take the shortest way to where the threads are together again, or return if they never are.
fn go_straight(branch: Value, distances: &HashMap<Block, usize>) {
    let onward = branch.successors().into_iter().filter(|to| distances.contains_key(to));
    let Some(next) = onward.min_by_key(|to| distances[to]) else {
        Builder::at_end(Block::split_before(branch)).ret(None);
        return;
    };
    if branch.opcode() == Opcode::Switch {
        let (ty, cases) = (branch.operand(0).ty(), branch.cases());
        let mut values = (0..=cases.len() as u64).map(|value| ty.constant(value));
        let default = values.find(|&value| cases.iter().all(|case| case.0 != value));
        let own = cases.iter().find(|case| case.1 == next).map(|case| case.0);
        branch.set_operand(0, own.or(default).expect("some value leads there"));
    } else if let Some(condition) = branch.condition() {
        branch.set_operand(0, condition.ty().constant((branch.successors()[0] == next).into()));
    }
}
