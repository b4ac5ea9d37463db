//! A thread that has left keeps to the [`Route`], and skips all else.

use warpsmith_llvm::{Block, Builder, Opcode, Predicate, TargetMachine, Value};

use super::route::Route;
use super::{COUNT, calls, count, remove_ending};
use crate::spirv::Lowered;
use crate::spirv::ssa::{self, Unraveled};

/// After this many turns of its loops, a block asks whether anyone is left. Otherwise a loop that
/// only a panic would have ended could go on for ever.
const TURNS_BETWEEN_ROLL_CALLS: u64 = 1024;

pub fn rewrite(function: Value, route: &Route, machine: &TargetMachine) -> Lowered {
    if route.departures.is_empty() {
        return Ok(());
    }
    let work: Vec<_> = route.blocks.iter().filter_map(|&block| gather_work(block, route)).collect();
    let unraveled = Unraveled::new(function);
    let (flag, word) = (function.context().int(1), function.context().int(32));
    let (gone, turns) = (ssa::variable(function, flag), ssa::variable(function, word));
    let start = Builder::before(function.entry().terminator());
    start.store(flag.zero(), gone);
    start.store(word.zero(), turns);
    let end = function.append_block();
    Builder::at_end(end).ret(None);
    let next = |block| route.next(block).unwrap_or(end);
    let skip = |from: Block, if_gone, otherwise| {
        let builder = Builder::at_end(from);
        builder.branch(builder.load(flag, gone), if_gone, otherwise);
    };

    for &(block, side) in &route.departures {
        let tail = ssa::copy_tail(block.successors()[side]);
        block.terminator().set_successor(side, tail[0]);
        for last in tail.into_iter().filter(|block| block.successors().is_empty()) {
            remove_ending(last);
            let builder = Builder::at_end(last);
            builder.store(flag.constant(1), gone);
            builder.jump(next(block));
        }
    }
    for &block in &route.blocks {
        let terminator = block.terminator();
        if terminator.condition().is_some() && !route.instructions.contains(&terminator) {
            let own = function.append_block();
            Builder::at_end(own).insert(terminator.detach());
            skip(block, next(block), own);
            continue;
        }
        for (side, to) in
            block.successors().into_iter().enumerate().filter(|to| !route.contains(to.1))
        {
            let gate = function.append_block();
            skip(gate, next(to), to);
            terminator.set_successor(side, gate);
        }
    }
    for call in calls(function, &[COUNT]) {
        let builder = Builder::before(call);
        call.set_operand(0, builder.select(builder.load(flag, gone), flag.zero(), call.operand(0)));
    }
    // A thread that has failed a bounds check must not load what the check was for. But all load from
    // one address, which is valid if any of them has stayed.
    for &reader in &route.readers {
        call_the_roll(Block::split_before(reader.start()), gone, [end, reader]);
    }
    for &header in &route.headers {
        count_turns(header, gone, turns, end);
    }
    for (first, last) in work {
        let rest = last.next().expect("it is no terminator");
        let (before, during) = (Block::split_before(first), ssa::split(rest));
        skip(before, rest.block(), during);
    }
    unraveled.repair(machine)?;
    Ok(machine.run_on(function, "unreachableblockelim")?)
}

/// Moves the route's instructions out of the way, and gives the first and the last of those that a
/// thread that has left must not run.
fn gather_work(block: Block, route: &Route) -> Option<(Value, Value)> {
    use Opcode::*;
    let instructions = block.instructions();
    let is_work = |i: &Value| {
        let acts = matches!(
            i.opcode(),
            Load | Store | Call | Fence | AtomicRmw | CmpXchg | UDiv | SDiv | URem | SRem
        );
        acts && !route.instructions.contains(i)
    };
    let (first, last) =
        (instructions.iter().position(is_work)?, instructions.iter().rposition(is_work)?);
    for &needed in instructions[first..last].iter().filter(|i| route.instructions.contains(i)) {
        Builder::before(instructions[first]).insert(needed.detach());
    }
    Some((instructions[first], instructions[last]))
}

fn count_turns(header: Block, gone: Value, turns: Value, end: Block) {
    let word = gone.context().int(32);
    let (check, roll) = (Block::split_before(header.start()), header.function().append_block());
    let builder = Builder::at_end(check);
    let turn = builder.add(builder.load(word, turns), word.constant(1));
    builder.store(turn, turns);
    let phase = builder.and(turn, word.constant(TURNS_BETWEEN_ROLL_CALLS - 1));
    builder.branch(builder.compare(Predicate::Eq, phase, word.zero()), roll, header);
    call_the_roll(roll, gone, [end, header]);
}

/// Ends the open `block` with a branch to `end` if all threads have left, and else to `next`.
fn call_the_roll(block: Block, gone: Value, [end, next]: [Block; 2]) {
    let (builder, context) = (Builder::at_end(block), gone.context());
    let present = count(&builder, builder.not(builder.load(context.int(1), gone)));
    builder.branch(builder.compare(Predicate::Eq, present, context.int(32).zero()), end, next);
}
