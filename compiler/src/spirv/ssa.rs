//! Lets a pass redirect edges freely: values go through memory meanwhile, and come back as phis.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Cfg, Opcode, TargetMachine, Type, Value};

use super::{Lowered, variables};

/// A new variable of `function`.
pub fn variable(function: Value, ty: Type) -> Value {
    Builder::before(function.entry().start()).alloca(ty)
}

/// A new block that does nothing but go to `target`.
pub fn forwarder(target: Block) -> Block {
    let block = target.function().append_block();
    Builder::at_end(block).jump(target);
    block
}

/// Ends the block before `instruction`, which is no phi. Gives the first part.
pub fn split(instruction: Value) -> Block {
    let head = Block::split_before(instruction);
    Builder::at_end(head).jump(instruction.block());
    head
}

/// A function without phis, all of whose blocks are reachable. Its edges may be changed in any way
/// that still runs each definition before the uses that matter.
pub struct Unraveled {
    function: Value,
    blocks: HashSet<Block>,
}

impl Unraveled {
    pub fn new(function: Value) -> Self {
        let cfg = Cfg::new(function);
        let phis: Vec<_> = cfg.blocks().iter().flat_map(|block| block.phis()).collect();
        for phi in phis {
            let (slot, block, ty) = (variable(function, phi.ty()), phi.block(), phi.ty());
            for (value, from) in phi.incoming() {
                Builder::before(from.terminator()).store(value, slot);
            }
            // Saying where the slot is dead keeps stale values from being carried round loops.
            let above = cfg.dominator(block).expect("the entry has no phis");
            if above != function.entry() {
                Builder::before(above.start()).store(ty.undef(), slot);
            }
            let builder = Builder::before(block.start());
            let value = builder.load(ty, slot);
            builder.store(ty.undef(), slot);
            phi.replace_with(value);
        }
        Self { function, blocks: cfg.blocks().iter().copied().collect() }
    }

    /// Routes the values that no longer dominate their uses through variables, then makes phis of all.
    pub fn repair(self, machine: &TargetMachine) -> Lowered {
        let cfg = Cfg::new(self.function);
        let mut stranded: Vec<(Value, Vec<(Value, usize)>)> = Vec::new();
        let mut places = HashMap::new();
        for &block in cfg.blocks() {
            for user in block.instructions() {
                for (index, value) in user.operands().into_iter().enumerate() {
                    if value.is_instruction() && !cfg.dominates(value.block(), block) {
                        let place = *places.entry(value).or_insert_with(|| {
                            stranded.push((value, Vec::new()));
                            stranded.len() - 1
                        });
                        stranded[place].1.push((user, index));
                    }
                }
            }
        }
        for (value, uses) in stranded {
            let slot = variable(self.function, value.ty());
            // No path from an original block above the definition reaches a use without it.
            let above = std::iter::successors(cfg.dominator(value.block()), |&b| cfg.dominator(b));
            let covers = |&block: &Block| uses.iter().all(|u| cfg.dominates(block, u.0.block()));
            if let Some(block) = above.filter(|block| self.blocks.contains(block)).find(covers) {
                Builder::before(block.terminator()).store(value.ty().undef(), slot);
            }
            Builder::before(value.next().expect("it is no terminator")).store(value, slot);
            for (user, index) in uses {
                user.set_operand(index, Builder::before(user).load(value.ty(), slot));
            }
        }
        variables::promote(self.function, machine)
    }
}

/// Copies all that control can reach from `start`, in a function without phis. Gives the copies,
/// that of `start` first.
pub fn copy_tail(start: Block) -> Vec<Block> {
    let blocks = reachable(start);
    let (copies, _) = Block::duplicate_all(&blocks);
    blocks.iter().map(|block| copies[block]).collect()
}

/// `start`, and then all that control can reach from it.
pub fn reachable(start: Block) -> Vec<Block> {
    let (mut blocks, mut seen, mut next) = (vec![start], HashSet::from([start]), 0);
    while let Some(block) = blocks.get(next) {
        let successors = block.successors();
        blocks.extend(successors.into_iter().filter(|&successor| seen.insert(successor)));
        next += 1;
    }
    blocks
}

/// Whether a block ends the thread by a panic or the like.
pub fn is_fatal(block: Block) -> bool {
    block.terminator().opcode() == Opcode::Unreachable
}
