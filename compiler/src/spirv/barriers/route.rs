//! Finds the part of a kernel that decides which barriers are reached, and proves it the same for
//! all threads of a block that stay.

use std::collections::{HashMap, HashSet};

use warpsmith_image::intrinsics::{Effect, Spread};
use warpsmith_llvm::{
    AttributeIndex, Block, Cfg, Loop, Opcode, Ordering, Value, immediate_dominators,
};

use super::{BARRIER, COUNT, calls};
use crate::ir::intrinsics;
use crate::ir::sites::doomed_blocks;
use crate::spirv::operation::Operation;
use crate::spirv::ssa;

/// The most instructions that are copied for a thread to run as it leaves.
const MAX_TAIL: usize = 400;

pub struct Route {
    /// The branches by which some threads leave early, each with the side that does.
    pub departures: Vec<(Block, usize)>,
    /// The blocks that every thread must pass through, in order.
    pub blocks: Vec<Block>,
    /// The instructions in them that every thread must run, branches included.
    pub instructions: HashSet<Value>,
    /// The headers of the loops among them.
    pub headers: Vec<Block>,
    /// Those among them that read memory, and that a thread can reach after it has left.
    pub readers: Vec<Block>,
    /// For each block that can reach a barrier, the next that all who stay pass through.
    after: HashMap<Block, Option<Block>>,
    members: HashSet<Block>,
}

impl Route {
    /// `all_panics_depart` also treats as departures those that do not seem to depend on the thread.
    pub fn find(function: Value, all_panics_depart: bool) -> Option<Self> {
        let (cfg, barriers) = (Cfg::new(function), calls(function, &[BARRIER, COUNT]));
        let waiting = closure(barriers.iter().map(|barrier| barrier.block()), Block::predecessors);
        let (varying, doomed) = (varying_values(function), doomed_blocks(&cfg));

        let (mut departures, mut successors) = (Vec::new(), HashMap::new());
        let mut blocks = cfg.blocks().to_vec();
        blocks.retain(|block| waiting.contains(block));
        for &block in &blocks {
            let mut next = block.successors();
            if let Some(condition) = block.terminator().condition()
                && let Some(side) = next.iter().position(|to| !waiting.contains(to))
                && (varying.contains(&condition)
                    || (all_panics_depart && doomed.contains(&next[side])))
            {
                let tail = ssa::reachable(next.remove(side));
                if tail.iter().map(|block| block.instructions().len()).sum::<usize>() > MAX_TAIL {
                    return None;
                }
                departures.push((block, side));
            }
            let next = next.into_iter().map(|to| waiting.contains(&to).then_some(to));
            successors.insert(block, next.collect::<Vec<_>>());
        }
        let after = post_dominators(&blocks, &successors)?;

        let mut deciders: HashMap<Block, Vec<Block>> = HashMap::new();
        for &branch in blocks.iter().filter(|block| successors[block].len() > 1) {
            for &side in &successors[&branch] {
                let chain = std::iter::successors(side, |block| after[block]);
                for block in chain.take_while(|&block| Some(block) != after[&branch]) {
                    deciders.entry(block).or_default().push(branch);
                }
            }
        }
        let loops = cfg.loops();
        let (members, instructions) = slice(barriers, &deciders, &loops, &departures)?;
        blocks.retain(|block| members.contains(block));
        let headers = loops.iter().map(|l| l.header).filter(|header| members.contains(header));
        let headers = headers.collect();
        let late = closure(departures.iter().flat_map(|it| it.0.successors()), Block::successors);
        let reads = |it: &Value| {
            it.opcode() == Opcode::Load && instructions.contains(it) && !reads_parameter(*it)
        };
        let mut readers = blocks.clone();
        readers.retain(|block| late.contains(block) && block.instructions().iter().any(reads));
        Some(Self { departures, blocks, instructions, headers, readers, after, members })
    }

    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    /// The route's next block after `block`, or `None` if no barrier follows.
    pub fn next(&self, block: Block) -> Option<Block> {
        let first = self.after.get(&block).copied().flatten();
        std::iter::successors(first, |block| self.after[block]).find(|&block| self.contains(block))
    }
}

/// These blocks, and all that `steps` lead to from them.
fn closure(blocks: impl Iterator<Item = Block>, steps: fn(Block) -> Vec<Block>) -> HashSet<Block> {
    let (mut pending, mut found) = (Vec::from_iter(blocks), HashSet::new());
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(steps(block));
        }
    }
    found
}

/// `None` stands for the end. There is no answer if some block cannot reach it.
fn post_dominators(
    blocks: &[Block],
    successors: &HashMap<Block, Vec<Option<Block>>>,
) -> Option<HashMap<Block, Option<Block>>> {
    let mut predecessors: HashMap<_, Vec<_>> = HashMap::new();
    for &block in blocks {
        for &to in &successors[&block] {
            predecessors.entry(to).or_default().push(block);
        }
    }
    let (mut order, mut seen, mut stack) = (Vec::new(), HashSet::new(), vec![None]);
    while let Some(&top) = stack.last() {
        match predecessors.get_mut(&top).and_then(Vec::pop) {
            Some(from) => stack.extend(seen.insert(from).then_some(Some(from))),
            None => order.extend(stack.pop()),
        }
    }
    if seen.len() != blocks.len() {
        return None;
    }
    order.reverse();
    let index: HashMap<_, usize> = order.iter().copied().zip(0..).collect();
    let numbers = |block: &Option<Block>| match block {
        Some(block) => successors[block].iter().map(|to| index[to]).collect(),
        None => Vec::new(),
    };
    let parents = immediate_dominators(&order.iter().map(numbers).collect::<Vec<_>>());
    Some(
        order
            .iter()
            .zip(parents)
            .filter_map(|(&block, parent)| Some((block?, order[parent])))
            .collect(),
    )
}

/// All that the barriers depend on, or `None` if threads might disagree on some of it.
fn slice(
    barriers: Vec<Value>,
    deciders: &HashMap<Block, Vec<Block>>,
    loops: &[Loop],
    departures: &[(Block, usize)],
) -> Option<(HashSet<Block>, HashSet<Value>)> {
    let mut instructions: HashSet<_> = barriers.iter().copied().collect();
    let mut pending_blocks: Vec<_> = barriers.iter().map(|barrier| barrier.block()).collect();
    let (mut blocks, mut pending) = (HashSet::new(), Vec::<Value>::new());
    let departing: HashSet<_> = departures.iter().map(|departure| departure.0).collect();
    let mut headers: HashMap<Block, Vec<Block>> = HashMap::new();
    for natural in loops {
        for &block in &natural.blocks {
            headers.entry(block).or_default().push(natural.header);
        }
    }
    loop {
        if let Some(block) = pending_blocks.pop() {
            if blocks.insert(block) {
                pending.extend(deciders.get(&block).into_iter().flatten().map(|b| b.terminator()));
                pending_blocks.extend(headers.get(&block).into_iter().flatten());
            }
            continue;
        }
        let Some(value) = pending.pop() else { return Some((blocks, instructions)) };
        if !value.is_instruction() || !instructions.insert(value) {
            continue;
        }
        if varies(value) {
            return None;
        }
        pending_blocks.push(value.block());
        pending.extend(value.operands());
        if value.opcode() == Opcode::Phi {
            for (_, from) in value.incoming() {
                pending_blocks.push(from);
                if from.successors().len() > 1 && !departing.contains(&from) {
                    pending.push(from.terminator());
                }
            }
        }
    }
}

/// The values that are computed from one that [`varies`].
fn varying_values(function: Value) -> HashSet<Value> {
    let mut pending = function.instructions();
    pending.retain(|&instruction| varies(instruction));
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        let is_count = value.called_function().is_some_and(|callee| callee.name() == COUNT);
        if !is_count && found.insert(value) {
            pending.extend(value.users());
        }
    }
    found
}

/// Whether threads may get different results from the same operands.
fn varies(instruction: Value) -> bool {
    match instruction.opcode() {
        Opcode::Load => {
            let is_plain =
                instruction.ordering() == Ordering::NotAtomic && !instruction.is_volatile();
            let mut base = instruction.operand(0);
            while base.opcode() == Opcode::GetElementPtr {
                base = base.operand(0);
            }
            !(is_plain && base.is_parameter_with("readonly") && base.is_parameter_with("noalias"))
        }
        Opcode::Call => match (Operation::of(instruction), instruction.called_function()) {
            (Some(operation), _) => !matches!(
                operation,
                Operation::Op(_) | Operation::Glsl(_) | Operation::Constant(_) | Operation::Push(_)
            ),
            (_, Some(callee)) => match intrinsics::properties(instruction) {
                Some(known) => known.spread != Spread::Uniform || known.effect != Effect::Pure,
                None => callee.int_attribute(AttributeIndex::Function, "memory") != Some(0),
            },
            _ => true,
        },
        Opcode::Alloca | Opcode::AtomicRmw | Opcode::CmpXchg => true,
        _ => false,
    }
}

fn reads_parameter(load: Value) -> bool {
    load.function().module().layout().split_pointer(load.operand(0)).0.is_parameter_with("byval")
}
