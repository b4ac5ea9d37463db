//! Ends the loops that wait for another thread, once the launch can no longer succeed.
//!
//! A thread that panics may leave a lock held or a flag unset, in its own launch or for a later one. So
//! each loop that may spin does what `thread::pause` does, once in many turns. It runs before the
//! optimiser, which must know that the thread may end there.

pub mod open;
mod repeats;

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use warpsmith_image::abi::LaunchState;
use warpsmith_image::intrinsics::{Effect, Intrinsic};
use warpsmith_llvm::{
    Attribute, AttributeIndex, Block, Builder, Cfg, Linkage, Loop, Module, Opcode, Ordering,
    Predicate, Value,
};

use self::repeats::State;
use super::attributes;
use crate::ir::arithmetic::opcode;
use crate::ir::graph::Graph;
use crate::ir::intrinsics;
use crate::ir::sites::doomed_blocks;

/// A test reads the host's memory, which takes as long as a few turns.
const TURNS_PER_TEST: u64 = 1 << 10;
/// Marks the loads and the sleep of the test in a loop that waits for no other thread.
pub const NO_WAIT: &str = "warpsmith.no_wait";
/// An attribute of the sleep of a test. Its argument is no time, but whether the thread is waiting.
const TEST: &str = "warpsmith-test";
const POLLING_PTX: [&str; 4] = ["ld.volatile", "ld.relaxed", "ld.acquire", "atom."];

pub fn guard(module: &Module) {
    let calls = Graph::of_calls(module);
    let functions = working_functions(module, &calls);
    let polling = polling_functions(&functions, &calls);
    for function in functions.iter().filter(|f| polling.contains(f) || has(f, shows_writes)) {
        let cfg = Cfg::new(*function);
        let (doomed, loops) = (doomed_blocks(&cfg), cfg.loops());
        let search = |found| Search { found, cfg: &cfg, polling: &polling };
        let spins = Vec::from_iter(loops.iter().filter(|it| search(it).may_spin(&loops, &doomed)));
        let states = Vec::from_iter(spins.iter().map(|spin| State::of(&search(spin), &doomed)));
        spins.into_iter().zip(states).for_each(|(spin, state)| add_test(spin, true, state));
    }
}

/// Whether a thread that comes to `sleep` is waiting, unless it always is.
pub fn take_condition(sleep: Value) -> Option<Value> {
    sleep.text_attribute(AttributeIndex::Function, TEST)?;
    let condition = sleep.operand(0);
    sleep.set_operand(0, condition.ty().zero());
    Some(condition)
}

fn has(function: &Value, test: fn(Value) -> bool) -> bool {
    function.instructions().into_iter().any(test)
}

/// Those of the `functions` that poll, or call one that does.
pub fn polling_functions(functions: &[Value], calls: &Graph) -> HashSet<Value> {
    let mut polling = HashSet::from_iter(functions.iter().copied().filter(|f| has(f, polls)));
    while let Some(&caller) = functions.iter().find(|f| {
        !polling.contains(*f) && calls.references(**f).iter().any(|to| polling.contains(to))
    }) {
        polling.insert(caller);
    }
    polling
}

/// Leaves out those that report a panic, whose thread has already told all others to end.
fn working_functions(module: &Module, calls: &Graph) -> Vec<Value> {
    let mut functions = module.definitions();
    let is_handler = |f: &Value| f.has_flag("noreturn") && f.linkage() != Linkage::External;
    let handlers = Vec::from_iter(functions.iter().copied().filter(is_handler));
    let reporting = HashSet::<_>::from_iter(calls.reach_through(&handlers, |_| true));
    functions.retain(|function| !reporting.contains(function));
    functions
}

/// Whether `instruction` may wait for another thread's work.
fn polls(instruction: Value) -> bool {
    is_fresh(instruction) && !looks_for_panic(instruction)
}

/// Whether `instruction` may give what another thread has just written.
pub fn is_fresh(instruction: Value) -> bool {
    match instruction.opcode() {
        Opcode::Load => instruction.ordering() != Ordering::NotAtomic || instruction.is_volatile(),
        Opcode::CmpXchg => true,
        Opcode::AtomicRmw => instruction.is_used(),
        Opcode::Call => {
            let text = instruction.callee().asm_text().filter(|_| instruction.is_used());
            text.is_some_and(|text| POLLING_PTX.iter().any(|word| text.contains(word)))
        }
        _ => false,
    }
}

/// Whether an ordinary load after `instruction` may do so too.
fn shows_writes(instruction: Value) -> bool {
    use Intrinsic::{Barrier, BarrierCount, WarpSync};
    instruction.opcode() == Opcode::Fence
        || matches!(intrinsics::called(instruction), Some(Barrier | BarrierCount | WarpSync))
}

/// Whoever drives the hardware by hand decides where a thread may end.
fn is_by_hand(call: Value) -> bool {
    call.opcode() == Opcode::Call
        && call.callee().asm_text().is_some_and(|text| intrinsics::is_convergent_asm(&text))
}

fn looks_for_panic(instruction: Value) -> bool {
    instruction.opcode() == Opcode::Load && {
        let layout = instruction.function().module().layout();
        let (base, offset) = layout.split_pointer(instruction.operand(0));
        offset == offset_of!(LaunchState, claimed) as i64
            && base.is_instruction()
            && intrinsics::called(base) == Some(Intrinsic::LaunchState)
    }
}

/// Whether the result depends on the operands alone.
fn is_pure(instruction: Value) -> bool {
    match instruction.opcode() {
        Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw => false,
        Opcode::Call => match intrinsics::properties(instruction) {
            Some(properties) => properties.effect == Effect::Pure,
            None => instruction.called_function().is_some_and(|callee| {
                callee.has_flag("speculatable") || callee.name().starts_with("llvm.expect.")
            }),
        },
        _ => true,
    }
}

/// The value from which casts and masks have copied the low `bits` of `value`.
fn original(value: Value, bits: u32) -> Value {
    let keeps_bits = match opcode(value) {
        Opcode::ZExt | Opcode::SExt | Opcode::BitCast | Opcode::Freeze => true,
        Opcode::Trunc => value.ty().int_bits() >= Some(bits),
        Opcode::And => value.operand(1).as_u64().is_some_and(|mask| mask.trailing_ones() >= bits),
        _ => false,
    };
    if keeps_bits { original(value.operand(0), bits) } else { value }
}

struct Search<'a> {
    found: &'a Loop,
    cfg: &'a Cfg,
    /// The functions that poll, or call one that does.
    polling: &'a HashSet<Value>,
}

impl Search<'_> {
    fn may_spin(&self, loops: &[Loop], doomed: &HashSet<Block>) -> bool {
        let Self { found, .. } = self;
        let instructions = found.instructions();
        let has_polls = instructions.iter().any(|&i| self.polls(i));
        let syncs = instructions.iter().any(|&i| shows_writes(i));
        if !(has_polls || syncs) || instructions.iter().any(|&i| is_by_hand(i)) {
            return false;
        }

        let exits = self.exits(doomed);
        let sources = self.sources(exits.iter().filter_map(|&exit| self.test_of(exit)));
        let sure = Vec::from_iter(exits.into_iter().filter(|&exit| self.is_on_every_turn(exit)));
        let watches_one_place = sources.iter().any(|&source| {
            polls(source) && source.opcode() != Opcode::Call && self.is_fixed(source.operand(0))
        });

        let innermost = |block| loops.iter().rfind(|it| it.contains(block)).map(|it| it.header);
        // A loop that moves on from flag to flag waits in its inner loop.
        let moves_on = !watches_one_place && sources.iter().any(|&source| polls(source));
        let mut swaps = instructions.iter().filter(|i| i.opcode() == Opcode::CmpXchg);
        let mut pauses = instructions.iter().filter(|&&i| looks_for_panic(i));
        if pauses.any(|i| moves_on || innermost(i.block()) == Some(found.header))
            || swaps.any(|&swap| sure.iter().any(|&exit| self.is_retry(swap, exit)))
        {
            return false;
        }
        // A wait that gives up after a count may still take hours.
        watches_one_place
            || ((has_polls || sources.iter().any(|source| source.opcode() == Opcode::Load))
                && !sure.iter().any(|&exit| self.counts(exit, syncs)))
    }

    /// The blocks from which the loop may end, and the thread go on.
    fn exits(&self, doomed: &HashSet<Block>) -> Vec<Block> {
        let is_out = |to: &Block| !self.found.contains(*to) && !doomed.contains(to);
        Vec::from_iter(
            self.found.blocks.iter().copied().filter(|it| it.successors().iter().any(is_out)),
        )
    }

    fn polls(&self, instruction: Value) -> bool {
        polls(instruction)
            || (instruction.opcode() == Opcode::Call
                && instruction.is_used()
                && match instruction.called_function() {
                    Some(callee) => self.polling.contains(&callee),
                    None => {
                        instruction.callee().asm_text().is_none()
                            && self.polling.iter().any(|function| function.is_address_taken())
                    }
                })
    }

    fn test_of(&self, block: Block) -> Option<Value> {
        let branch = block.terminator();
        if branch.opcode() == Opcode::Switch { Some(branch.operand(0)) } else { branch.condition() }
    }

    fn is_on_every_turn(&self, block: Block) -> bool {
        self.found.latches.iter().all(|&latch| self.cfg.dominates(block, latch))
    }

    fn is_fixed(&self, value: Value) -> bool {
        let sources = self.sources([value]);
        sources.iter().all(|source| source.opcode() != Opcode::Phi)
            && sources.into_iter().all(|source| match source.opcode() {
                Opcode::Load => !polls(source) && self.is_fixed(source.operand(0)),
                _ => is_pure(source),
            })
    }

    /// Whether `exit` compares a counter, which steps whatever other threads do.
    fn counts(&self, exit: Block, syncs: bool) -> bool {
        let is_counter = |&phi: &Value| {
            let steps = self.sources(self.choices(phi));
            // A flag for the first turn, as a lean entry's only one, counts to two.
            steps.is_empty()
                || (steps.contains(&phi) && (!syncs || steps.iter().all(|&step| is_pure(step))))
        };
        let sources = self.sources(self.test_of(exit));
        !sources.iter().any(|&source| self.polls(source))
            && self.found.header.phis().iter().filter(|phi| sources.contains(phi)).any(is_counter)
    }

    /// Whether `exit` leaves once `swap` succeeds, and that expects what it last saw. It then fails
    /// only because another thread has got on.
    fn is_retry(&self, swap: Value, exit: Block) -> bool {
        let Some(test) = exit.terminator().condition() else { return false };
        let bits = swap.operand(1).ty().int_bits().unwrap_or(64);
        let is_part = |value, index, bits| {
            let value = original(value, bits);
            opcode(value) == Opcode::ExtractValue
                && (value.operand(0), value.indices()) == (swap, vec![index])
        };
        let expected = original(swap.operand(1), bits);
        let is_success = |(old, other)| {
            is_part(test.operand(old), 0, bits) && original(test.operand(other), bits) == expected
        };
        let is_last_seen = || match expected.opcode() {
            Opcode::Load => expected.operand(0) == swap.operand(0),
            Opcode::Phi => self.choices(expected).into_iter().all(|seen| is_part(seen, 0, bits)),
            _ => false,
        };
        let leaves_if_true = !self.found.contains(exit.successors()[0]);
        let leaves_on_success = match opcode(test) {
            Opcode::ICmp => {
                test.predicate() == if leaves_if_true { Predicate::Eq } else { Predicate::Ne }
                    && [(0, 1), (1, 0)].into_iter().any(is_success)
            }
            _ => leaves_if_true && is_part(test, 1, 1),
        };
        leaves_on_success && self.found.defines(expected) && is_last_seen()
    }

    /// The instructions of the loop that `values` come from, as far back as those that are not pure.
    fn sources(&self, values: impl IntoIterator<Item = Value>) -> HashSet<Value> {
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(values));
        while let Some(value) = pending.pop() {
            if self.found.defines(value) && found.insert(value) && is_pure(value) {
                let is_phi = value.opcode() == Opcode::Phi;
                pending.extend(if is_phi { self.choices(value) } else { value.operands() });
            }
        }
        found
    }

    /// The values that `phi` gets from within the loop, and the tests that choose among them.
    fn choices(&self, phi: Value) -> Vec<Value> {
        let Self { found, cfg, .. } = self;
        let mut from = HashMap::<_, _>::from_iter(phi.incoming().into_iter().map(|(v, b)| (b, v)));
        from.retain(|&block, _| found.contains(block));
        let mut values = Vec::from_iter(HashSet::<_>::from_iter(from.values().copied()));
        if values.len() > 1 {
            let above = cfg.dominator(phi.block());
            let first = found.blocks.iter().position(|&block| Some(block) == above).unwrap_or(0);
            let last = found.blocks.iter().rposition(|block| from.contains_key(block));
            let between = found.blocks[..=last.expect("it has inputs")].iter().skip(first);
            let forks = between.filter(|b| b.successors().into_iter().all(|to| found.contains(to)));
            values.extend(forks.filter_map(|&block| self.test_of(block)));
        }
        values
    }
}

fn add_test(found: &Loop, waits: bool, state: Option<State>) {
    let (body, function) = (found.header, found.header.function());
    let context = function.context();
    let (word, pointer) = (context.int(32), context.pointer(0));
    let (device, system) = (context.sync_scope("device"), context.sync_scope(""));
    let location = body.terminator().debug_location();
    let at_end = |block| Builder::at_end(block).located(location);
    let call = |builder: &Builder, intrinsic: Intrinsic, result, arguments: &[Value]| {
        let call = builder.call_named(intrinsic.symbol(), result, arguments);
        attributes::describe_intrinsic(call.callee(), intrinsic);
        call
    };
    let header = Block::split_before(body.start());
    let [due, ask, claim, test, end] = [(); 5].map(|()| function.append_block());
    let mark = |it: Value| {
        it.set_metadata(NO_WAIT, (!waits).then(|| context.metadata_node(&[])));
        it
    };

    let builder = at_end(header);
    let turns = builder.phi(word, &[]);
    let next = builder.add(turns, word.constant(1));
    for from in header.predecessors() {
        turns.add_incoming(if found.contains(from) { next } else { word.zero() }, from);
    }
    let is_waiting = state.map(|state| state.watch(header, due, next));
    let rest = builder.and(next, word.constant(TURNS_PER_TEST - 1));
    builder.branch(builder.compare(Predicate::Ne, rest, word.zero()), body, due);

    // The sleep marks the kernel as one that the host must watch. Other launchers give no state.
    let builder = at_end(due);
    let is_waiting = is_waiting.map_or(word.zero(), |it| builder.resize(it, word));
    let sleep = mark(call(&builder, Intrinsic::Sleep, context.void(), &[is_waiting]));
    sleep.add_attribute(AttributeIndex::Function, Attribute::Text(TEST, ""));
    let state = call(&builder, Intrinsic::LaunchState, pointer, &[]);
    builder.branch(builder.compare(Predicate::Eq, state, pointer.zero()), body, ask);

    let builder = at_end(ask);
    let atomic =
        |access: Value, scope| access.set_ordering(Ordering::Relaxed).set_sync_scope(scope);
    let is_clear = |builder: &Builder, place, scope| {
        let flag = mark(atomic(builder.load(word, place), scope));
        builder.compare(Predicate::Eq, flag, word.zero())
    };
    let claimed = builder.offset(state, offset_of!(LaunchState, claimed) as u64);
    let stop = builder.load(pointer, builder.offset(state, offset_of!(LaunchState, stop) as u64));
    builder.branch(is_clear(&builder, stop, system), test, claim);

    let builder = at_end(claim);
    atomic(builder.store(word.constant(1), claimed), device);
    builder.jump(test);

    let builder = at_end(test);
    builder.branch(is_clear(&builder, claimed, device), body, end);

    let builder = at_end(end);
    call(&builder, Intrinsic::Exit, context.void(), &[]).callee().add_flags(&["noreturn"]);
    builder.unreachable();
}
