//! Runs a kernel as one loop with one barrier: in each round, each thread goes from wherever it
//! waited to its next barrier or its end. Any barrier so meets any other, as on CUDA.

use warpsmith_image::spirv::constant;
use warpsmith_llvm::{Builder, Predicate, TargetMachine, Value};

use super::{BARRIER, calls, count, remove_ending};
use crate::spirv::Lowered;
use crate::spirv::operation::Operation;
use crate::spirv::ssa::{self, Unraveled};

/// The places of a thread that has ended in this round, and in an earlier one.
const ENDING: u64 = u32::MAX as u64 - 1;
const ENDED: u64 = u32::MAX as u64;

pub fn rewrite(function: Value, machine: &TargetMachine) -> Lowered {
    let unraveled = Unraveled::new(function);
    let word = function.context().int(32);
    let (place, ended) = (ssa::variable(function, word), ssa::variable(function, word));
    let mut endings = function.blocks();
    endings.retain(|block| block.successors().is_empty());
    let [resume, idle, meet, end] = [(); 4].map(|()| function.append_block());
    let leave = |block, number: u64, to| {
        let builder = Builder::at_end(block);
        builder.store(word.constant(number), place);
        builder.jump(to);
    };

    let mut cases = Vec::new();
    let entry = function.entry();
    Builder::before(entry.terminator()).store(word.zero(), ended);
    let barriers = calls(function, &[BARRIER]);
    let pauses = barriers.iter().map(|barrier| (barrier.block(), meet));
    for ((block, to), number) in [(entry, resume)].into_iter().chain(pauses).zip(0..) {
        cases.push((word.constant(number), block.successors()[0]));
        block.terminator().erase();
        leave(block, number, to);
    }
    barriers.into_iter().for_each(Value::erase);
    for block in endings {
        remove_ending(block);
        leave(block, ENDING, meet);
    }
    leave(idle, ENDED, meet);
    let builder = Builder::at_end(resume);
    builder.switch(builder.load(word, place), idle, &cases);

    let builder = Builder::at_end(meet);
    let is_ending =
        builder.compare(Predicate::Eq, builder.load(word, place), word.constant(ENDING));
    let total = builder.add(builder.load(word, ended), count(&builder, is_ending));
    builder.store(total, ended);
    let [x, y, z] = constant::WORKGROUP.map(|id| Operation::Constant(id).word(&builder));
    let threads = builder.mul(builder.mul(x, y), z);
    builder.branch(builder.compare(Predicate::Eq, total, threads), end, resume);
    Builder::at_end(end).ret(None);
    unraveled.repair(machine)
}
