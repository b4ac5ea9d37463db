//! Tells a thread that waits from one that works: it comes back to a state that it has been in.
//!
//! Only Vulkan asks, since it may never run the thread that is waited for.

use std::collections::HashSet;

use warpsmith_llvm::{Block, Builder, Opcode, Predicate, TypeKind, Value};

use super::{Search, TURNS_PER_TEST, is_pure};

/// The values that decide what a loop does next.
#[derive(Default)]
pub(super) struct State {
    /// Without those that only count or sum for later.
    phis: Vec<Value>,
    /// What its exits take from memory or from other threads.
    reads: Vec<Value>,
}

impl State {
    /// `None` for a loop that polls nothing, and so can wait only by a race.
    pub(super) fn of(search: &Search, doomed: &HashSet<Block>) -> Option<Self> {
        let all = search.found.instructions();
        all.iter().find(|&&it| search.polls(it))?;
        let is_choice = |block: &&Block| !block.successors().iter().any(|to| doomed.contains(to));
        let tests =
            search.found.blocks.iter().filter(is_choice).filter_map(|&it| search.test_of(it));
        let effects = all.iter().filter(|&&it| !is_pure(it) || it.opcode() == Opcode::Store);
        let used = search.sources(tests.chain(effects.flat_map(|it| it.operands())));
        let exits = search.exits(doomed).into_iter().filter_map(|it| search.test_of(it));
        let deciding = search.sources(exits);
        Some(Self {
            phis: search.found.header.phis().into_iter().filter(|it| used.contains(it)).collect(),
            reads: all.into_iter().filter(|it| deciding.contains(it) && !is_pure(*it)).collect(),
        })
    }

    /// Compares it at each turn, at the end of `header`. At the end of `due`, which is reached at every
    /// test, gives whether it has come back since the last one. `turns` counts from 1.
    pub(super) fn watch(self, header: Block, due: Block, turns: Value) -> Value {
        let (context, entry) = (turns.context(), header.function().entry());
        let variable = |ty| {
            let builder = Builder::before(entry.start());
            let place = builder.alloca(ty);
            builder.store(ty.zero(), place);
            place
        };
        let (each_turn, each_test) = (Builder::at_end(header), Builder::at_end(due));
        let mut now = Vec::from_iter(self.phis.into_iter().filter_map(|it| bits(&each_turn, it)));
        for read in self.reads {
            let after = Builder::before(read.next().expect("a terminator follows"));
            let value =
                if read.opcode() == Opcode::CmpXchg { after.extract(read, 0) } else { read };
            if let Some(value) = bits(&after, value) {
                let last = variable(value.ty());
                after.store(value, last);
                now.push(each_turn.load(value.ty(), last));
            }
        }

        // As in Brent's search for a cycle, each kept state is kept twice as long as the one before.
        let (flag, number) = (context.int(1), |value| turns.ty().constant(value));
        let earlier = each_test.and(turns, each_test.sub(turns, number(1)));
        let is_kept = each_test.compare(Predicate::Eq, earlier, number(0));
        let mut is_same = flag.constant(1);
        for value in now {
            let place = variable(value.ty());
            let kept = each_turn.load(value.ty(), place);
            is_same = each_turn.and(is_same, each_turn.compare(Predicate::Eq, value, kept));
            each_test.store(each_test.select(is_kept, value, kept), place);
        }
        let seen = variable(flag);
        let has_repeated = each_turn.or(each_turn.load(flag, seen), is_same);
        each_turn.store(has_repeated, seen);
        each_test.store(flag.zero(), seen);
        // Until the first test, the kept state is that of an earlier run of the loop.
        each_test.and(has_repeated, each_test.compare(Predicate::Ne, turns, number(TURNS_PER_TEST)))
    }
}

/// A number or an address, in a form that can be compared.
fn bits(builder: &Builder, value: Value) -> Option<Value> {
    let (ty, context) = (value.ty(), value.context());
    let integer = match (ty.kind(), ty.float_bits()) {
        (TypeKind::Pointer, _) => builder.cast(Opcode::PtrToInt, value, context.int(64)),
        (_, Some(bits)) => builder.cast(Opcode::BitCast, value, context.int(bits)),
        _ => ty.int_bits().map(|_| value)?,
    };
    Some(builder.freeze(integer))
}
