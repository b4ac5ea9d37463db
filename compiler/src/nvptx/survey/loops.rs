//! Checks in loops, and loops that the compiler has left rolled.

use std::collections::{HashMap, HashSet};

use warpsmith_image::survey::{Obstacle, Suspicion};
use warpsmith_llvm::{Block, Loop, Opcode, Value};

use super::{Finding, HotCode, calls_any, inputs};
use crate::ir::sites::{self, Sites};

pub fn find(code: &HotCode, sites: &Sites) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &block in &code.blocks {
        let Some(found) = code.loop_of(block) else { continue };
        for panic in panics_after(block, code) {
            let suspicion = Suspicion::Check {
                template: sites.get(sites::id_of(panic)).template.clone(),
                tests_load: panic
                    .arguments()
                    .into_iter()
                    .any(|value| needs_load(value, found, code)),
                in_step: found.instructions().into_iter().any(is_barrier),
            };
            findings.push((suspicion, panic, vec![block.terminator()]));
        }
    }

    // A remainder repeats nothing itself, but has the same source as a loop that does.
    let innermost = Vec::from_iter(code.loops.iter().filter(|found| {
        found.blocks.iter().all(|&b| code.loop_of(b).is_some_and(|own| own.header == found.header))
    }));
    let source = |instruction: &Value| (instruction.debug_location(), instruction.opcode());
    let mut repeated = HashSet::new();
    for found in &innermost {
        let mut counts = HashMap::new();
        work(found, code).iter().for_each(|it| *counts.entry(source(it)).or_insert(0) += 1);
        repeated.extend(counts.into_iter().filter(|count| count.1 > 1).map(|count| count.0));
    }
    for found in innermost {
        let work = work(found, code);
        let single = work.iter().filter(|it| !repeated.contains(&source(it)) && !is_vector(**it));
        if 2 * single.count() > work.len() {
            let end = exits(found, code).last().unwrap_or(found.latches[0].terminator());
            findings.push((Suspicion::Loop(obstacle(found, code)), end, work));
        }
    }
    findings
}

/// The panics that `block` leads to without passing other working code.
fn panics_after(block: Block, code: &HotCode) -> Vec<Value> {
    let (mut pending, mut seen, mut found) = (block.successors(), HashSet::new(), Vec::new());
    while let Some(block) = pending.pop() {
        if code.doomed.contains(&block) && seen.insert(block) {
            found.extend(block.instructions().into_iter().filter(|&it| sites::is_panic(it)));
            pending.extend(block.successors());
        }
    }
    found
}

/// The instructions of which unrolling would make copies: all but those that count and branch.
fn work(found: &Loop, code: &HotCode) -> Vec<Value> {
    let ends: Vec<_> = exits(found, code).filter_map(Value::condition).collect();
    let phis = found.header.phis();
    let is_work = |it: &Value| match it.opcode() {
        Opcode::Phi | Opcode::Br | Opcode::GetElementPtr | Opcode::Freeze => false,
        Opcode::Add if phis.contains(&it.operand(0)) && !found.defines(it.operand(1)) => false,
        _ => !ends.contains(it) && !calls_any(*it, &["llvm.assume", "llvm.experimental."]),
    };
    let blocks = found.blocks.iter().filter(|&&block| code.contains(block));
    blocks.flat_map(|block| block.instructions()).filter(is_work).collect()
}

/// The branches by which the loop ends, other than in a panic.
fn exits(found: &Loop, code: &HotCode) -> impl Iterator<Item = Value> {
    let leaves = |to: Block| !found.contains(to) && !code.doomed.contains(&to);
    let blocks = found.blocks.iter().filter(|&&block| code.contains(block));
    blocks.filter(move |block| block.successors().into_iter().any(leaves)).map(|b| b.terminator())
}

fn obstacle(found: &Loop, code: &HotCode) -> Obstacle {
    if exits(found, code).any(|exit| needs_load(exit.operand(0), found, code)) {
        Obstacle::Search
    } else if found.blocks.iter().any(|&b| code.contains(b) && !panics_after(b, code).is_empty()) {
        Obstacle::Check
    } else {
        Obstacle::Unknown
    }
}

fn needs_load(value: Value, found: &Loop, code: &HotCode) -> bool {
    let is_near = |it: Value| match it.opcode() {
        // A value reaches a panic through phis.
        Opcode::Phi => found.defines(it) || code.doomed.contains(&it.block()),
        Opcode::Load => found.defines(it),
        _ => true,
    };
    inputs(value, is_near).into_iter().any(|it| it.opcode() == Opcode::Load)
}

fn is_barrier(instruction: Value) -> bool {
    calls_any(instruction, &["llvm.nvvm.bar", "llvm.nvvm.shfl", "llvm.nvvm.vote"])
}

fn is_vector(instruction: Value) -> bool {
    let value =
        if instruction.opcode() == Opcode::Store { instruction.operand(0) } else { instruction };
    value.ty().kind() == warpsmith_llvm::TypeKind::Vector
}
