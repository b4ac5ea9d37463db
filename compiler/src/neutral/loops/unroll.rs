//! Unrolls a loop by a count that is worked out ahead of it.
//!
//! A main loop does several turns at a time, for as many as are sure to come. The loop as it was
//! written does the rest.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Builder, Loop, Opcode, Predicate, Value};

use super::recount;
use crate::ir::address::Access;
use crate::ir::conditions::Comparison;
use crate::ir::counters::{Counter, repeats};
use crate::rules::{Rule, Widths, rules};

rules! {
    /// How the turns of a loop are counted.
    Turns {
        /// It goes on while its counter is on the near side of a limit.
        UntilPassed,
        /// It goes on until its counter equals a limit.
        UntilEqual,
    }
}

/// A loop whose latch leaves it only when a counter reaches a limit.
pub struct Counted {
    counter: Counter,
    test: Comparison,
}

/// The main loop.
pub struct Unrolled {
    /// For each of its turns, the copies of the loop's instructions, but for its phis.
    pub turns: Vec<HashMap<Value, Value>>,
    pub latch: Block,
}

impl Counted {
    pub fn of(found: &Loop) -> Option<Self> {
        let parts = repeats(found)?.parts();
        (parts.len() == 1).then_some(())?;
        Counter::all(found).into_iter().find_map(|counter| {
            let test = counter.test(&parts, found)?;
            Turns::first(|rule| match rule {
                Turns::UntilPassed => {
                    test.order().filter(|order| order.0 == (counter.step > 0)).map(drop)
                }
                Turns::UntilEqual => (test.predicate == Predicate::Ne).then_some(()),
            })?;
            Some(Self { counter, test })
        })
    }

    /// Whether its counter is a pointer.
    pub fn counts_bytes(&self) -> bool {
        self.counter.phi.ty().int_bits().is_none()
    }

    /// About how many turns it has, if that is a constant.
    pub fn fixed_turns(&self) -> Option<u64> {
        let (start, limit) = (self.counter.start.as_i64()?, self.test.right.as_i64()?);
        Some(start.abs_diff(limit) / self.counter.step.unsigned_abs())
    }

    /// So many turns are sure to be begun, unless the loop is left elsewhere than at its latch.
    fn least_turns(&self, builder: &Builder, widths: Widths) -> Value {
        let Self { counter, test } = *self;
        // The loop might end before it looks at them.
        let number = |value: Value| match builder.freeze(value) {
            value if value.ty().int_bits().is_some() => value,
            pointer => builder.cast(Opcode::PtrToInt, pointer, builder.context().int(widths.word)),
        };
        let (start, limit) = (number(counter.start), number(test.right));
        let (ty, (near, far)) =
            (start.ty(), if counter.step > 0 { (start, limit) } else { (limit, start) });
        let mut distance = builder.sub(far, near);
        let mut last = u64::from(test.left == counter.phi);
        if let Some((_, gap)) = test.order() {
            let is_short = builder.compare(test.predicate, start, limit);
            // The steps that stay short of the limit.
            distance =
                builder.select(is_short, builder.sub(distance, ty.constant(gap as u64)), ty.zero());
            last = 1;
        }
        let steps =
            builder.binary(Opcode::UDiv, distance, ty.constant(counter.step.unsigned_abs()));
        // Cutting it can only make it less.
        builder.resize(builder.add(steps, ty.constant(last)), builder.context().int(widths.narrow))
    }

    /// Puts a main loop of `times` turns ahead of a loop in canonical form. It is
    /// entered only if `condition` holds.
    pub fn unroll(
        &self,
        found: &Loop,
        times: u32,
        condition: Option<Value>,
        widths: Widths,
    ) -> Unrolled {
        let (preheader, latch) = (found.preheader().expect("it is canonical"), found.latches[0]);
        let builder = Builder::before(preheader.terminator());
        let turns = self.least_turns(&builder, widths);
        let (ty, phis) = (turns.ty(), found.header.phis());
        let trips = builder.binary(Opcode::UDiv, turns, ty.constant(times.into()));
        let is_long = builder.compare(Predicate::Ne, trips, ty.zero());
        let enters = condition.map_or(is_long, |condition| builder.and(is_long, condition));
        let exit =
            latch.successors().into_iter().find(|&to| to != found.header).expect("it leaves");

        let copies: Vec<_> = (0..times).map(|_| Block::duplicate_all(&found.blocks)).collect();
        let carried = |(blocks, values): &(HashMap<Block, Block>, HashMap<Value, Value>),
                       phi: &Value| {
            values[phi].incoming_from(blocks[&latch]).expect("an input for each edge")
        };
        for pair in copies.windows(2) {
            let (from, to) = (pair[0].0[&latch], pair[1].0[&found.header]);
            phis.iter().for_each(|phi| pair[1].1[phi].replace_uses(carried(&pair[0], phi)));
            Builder::before(from.terminator()).jump(to);
            from.terminator().erase();
            exit.edit_phis(|value, block| (block != from).then_some((value, block)));
        }
        let (first, last) = (&copies[0], &copies[copies.len() - 1]);
        let (header, first_latch, last_latch) =
            (first.0[&found.header], first.0[&latch], last.0[&latch]);

        // After the last trip, the loop's own test says whether any turn is left.
        let (tail, test) = (latch.function().append_block(), last_latch.terminator());
        let location = test.debug_location();
        Builder::at_end(tail).insert(test.detach()).set_metadata("llvm.loop", None);
        test.set_successor(usize::from(test.successors()[0] == exit), found.header);
        exit.edit_phis(|value, block| {
            Some((value, if block == last_latch { tail } else { block }))
        });
        let results: Vec<_> = phis.iter().map(|phi| carried(last, phi)).collect();
        for (phi, result) in phis.iter().zip(results) {
            phi.add_incoming(result, tail);
            let input = first.1[phi].incoming().iter().position(|input| input.1 == first_latch);
            first.1[phi].set_operand(input.expect("an input for each edge"), result);
        }
        copies[1..].iter().for_each(|copy| phis.iter().for_each(|phi| copy.1[phi].erase()));
        header.edit_phis(|value, block| {
            Some((value, if block == first_latch { last_latch } else { block }))
        });

        let left = Builder::before(header.start()).phi(ty, &[(trips, preheader)]);
        let builder = Builder::at_end(last_latch).located(location);
        let fewer = builder.add(left, ty.constant(u64::MAX));
        left.add_incoming(fewer, last_latch);
        builder.branch(builder.compare(Predicate::Ne, fewer, ty.zero()), header, tail);
        let jump = preheader.terminator();
        Builder::before(jump).branch(enters, header, found.header);
        jump.erase();
        Unrolled { turns: copies.into_iter().map(|copy| copy.1).collect(), latch: last_latch }
    }
}

/// Gives each pointer that a loop steps an index instead, so that its buffer can be told, and its
/// turns counted.
pub fn index_pointers(found: &Loop, widths: Widths) {
    let word = found.header.function().context().int(widths.word);
    let mut turn = None;
    for counter @ Counter { phi, start, step, .. } in Counter::all(found) {
        let (Some(0), Some(preheader)) = (phi.ty().address_space(), found.preheader()) else {
            continue;
        };
        let (turn, finished) = *turn.get_or_insert_with(|| {
            let turn = Builder::before(phi).phi(word, &[(word.zero(), preheader)]);
            let next = Builder::before(found.latches[0].terminator()).add(turn, word.constant(1));
            turn.add_incoming(next, found.latches[0]);
            (turn, next)
        });
        recount::count_turns(found, counter, finished);
        let users = Vec::from_iter(phi.users().into_iter().filter(|&user| found.defines(user)));
        let builder = Builder::before(found.header.start());
        let index = if step < 0 { builder.sub(word.zero(), turn) } else { turn };
        let pointer =
            builder.element(word.context().int(8).array(step.unsigned_abs()), start, &[index]);
        let through = |base| move |it| Access::of(it).filter(|access| access.pointer == base);
        for user in users {
            if let Some(access) = through(phi)(user) {
                access.set_pointer(pointer);
            } else if user.opcode() == Opcode::GetElementPtr {
                for access in user.users().into_iter().filter_map(through(user)) {
                    let field = Builder::before(access.instruction).insert(user.duplicate());
                    field.set_operand(0, pointer);
                    access.set_pointer(field);
                }
            }
        }
    }
}
