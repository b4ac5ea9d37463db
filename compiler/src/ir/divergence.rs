//! Finds what the threads of a block may do differently.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use warpsmith_image::intrinsics::Spread;
use warpsmith_llvm::{AttributeIndex, Block, Cfg, Opcode, Value, ValueKind};

use super::intrinsics::{self, DERIVED, ONE_ROLE, ROLE, STAGES, TENSOR_MAP, THREADS};
use super::locals::Locals;
use super::sites::doomed_blocks;

/// What may differ among the live threads of a block.
pub struct Divergence {
    pub values: HashSet<Value>,
    /// The blocks that some may run, or run again, while others do not.
    pub blocks: HashSet<Block>,
    /// The branch at which threads part, for each of those blocks.
    pub causes: HashMap<Block, Value>,
    /// An instruction that differs by itself, and makes each of those values differ.
    pub origins: HashMap<Value, Value>,
    /// Each branch after which some may return or panic while others go on, and where the first end.
    pub exits: Vec<(Value, Block)>,
    /// The blocks from which a thread does nothing more but return or panic.
    pub ends: HashSet<Block>,
}

impl Divergence {
    pub fn of(entry: Value) -> Self {
        let cfg = Cfg::new(entry);
        let (flow, locals) = (Flow::new(&cfg), Locals::of(entry));
        let sources = entry.instructions().into_iter().filter(|&i| differs_by_itself(i, &locals));
        let mut pending = Vec::from_iter(sources.map(|source| (source, source)));
        let (mut origins, mut causes, mut exits) = (HashMap::new(), HashMap::new(), Vec::new());
        while let Some((value, origin)) = pending.pop() {
            let Entry::Vacant(place) = origins.entry(value) else { continue };
            place.insert(origin);
            let mut next = value.users();
            next.retain(|&user| !is_uniform_intrinsic(user));
            next.extend(locals.written_by(value));
            if matches!(value.opcode(), Opcode::Br | Opcode::Switch) {
                let (region, join) = flow.until_join(value.block());
                let ways = HashSet::<_>::from_iter(region.iter().copied().chain([value.block()]));
                let tells_ways_apart = |phi: &Value| {
                    let mut inputs = phi.incoming().into_iter().filter(|it| ways.contains(&it.1));
                    let first = inputs.next().map(|input| input.0);
                    inputs.any(|input| Some(input.0) != first)
                };
                next.extend(join.into_iter().flat_map(Block::phis).filter(tells_ways_apart));
                let onward = region.iter().flat_map(|block| block.successors());
                let ends = onward.chain(value.successors()).filter(|to| flow.ends.contains(to));
                exits.extend(ends.map(|end| (value, end)));
                for block in region {
                    if let Entry::Vacant(place) = causes.entry(block) {
                        place.insert(value);
                        next.extend(block.instructions());
                    }
                }
            }
            pending.extend(next.into_iter().map(|value| (value, origin)));
        }
        let (values, blocks) =
            (origins.keys().copied().collect(), causes.keys().copied().collect());
        Self { values, blocks, causes, origins, exits, ends: flow.ends }
    }

    /// The barriers of `entry`, if all live threads reach the same one each time.
    pub fn aligned_barriers(&self, entry: Value) -> Option<Vec<Value>> {
        let may_hide_barrier = |call: &Value| match call.callee().asm_text() {
            Some(text) if text.starts_with(ONE_ROLE) => false,
            Some(text) => {
                let text = text.replace("mbarrier.", "").replace("bar.warp.", "");
                text.contains("bar.") || text.contains("barrier.")
            }
            None => call
                .called_function()
                .is_none_or(|callee| !callee.is_declaration() && callee.has_flag("convergent")),
        };
        let calls = entry.instructions().into_iter().filter(|i| i.opcode() == Opcode::Call);
        let (barriers, others): (Vec<_>, Vec<_>) =
            calls.partition(|&call| intrinsics::is_barrier(call));
        let is_aligned = !barriers.iter().any(|barrier| self.blocks.contains(&barrier.block()));
        (is_aligned && !others.iter().any(may_hide_barrier)).then_some(barriers)
    }
}

fn is_uniform_intrinsic(call: Value) -> bool {
    intrinsics::properties(call).is_some_and(|properties| properties.spread == Spread::Uniform)
        || call
            .called_function()
            .is_some_and(|callee| [DERIVED, THREADS].contains(&&*callee.name()))
}

/// Whether threads may get different results from the same operands.
fn differs_by_itself(instruction: Value, locals: &Locals) -> bool {
    match instruction.opcode() {
        Opcode::Load if locals.explain(instruction) => false,
        Opcode::Load => !is_never_written(instruction.operand(0), &mut HashSet::new()),
        Opcode::Call => {
            let is_arithmetic = |f: Value| match f.name() {
                // Only those that take no pointer lack side effects.
                name if name.starts_with("__nv_") => instruction.arguments().iter().all(is_number),
                name => {
                    f.has_flag("speculatable")
                        && name.starts_with("llvm.")
                        && !name.starts_with("llvm.nvvm")
                }
            };
            !is_uniform_intrinsic(instruction)
                && ![TENSOR_MAP, ROLE, STAGES]
                    .iter()
                    .any(|it| intrinsics::is_assembly(instruction, it))
                && !locals.explain(instruction)
                && !instruction.called_function().is_some_and(is_arithmetic)
        }
        opcode => matches!(opcode, Opcode::AtomicRmw | Opcode::CmpXchg),
    }
}

fn is_number(value: &Value) -> bool {
    value.ty().address_space().is_none()
}

fn is_never_written(pointer: Value, seen: &mut HashSet<Value>) -> bool {
    let mut all = |pointers: &[Value]| {
        pointers.iter().all(|&it| !seen.insert(it) || is_never_written(it, seen))
    };
    match (pointer.opcode(), pointer.kind()) {
        (Opcode::GetElementPtr | Opcode::AddrSpaceCast, _) => all(&[pointer.operand(0)]),
        (Opcode::Select, _) => all(&pointer.operands()[1..]),
        (Opcode::Phi, _) => all(&pointer.operands()),
        (_, ValueKind::Variable) => pointer.is_immutable(),
        (_, ValueKind::Argument) => {
            let entry = pointer.function();
            let place = entry
                .parameters()
                .iter()
                .position(|&p| p == pointer)
                .map(AttributeIndex::Parameter);
            place.is_some_and(|place| {
                entry.has_attribute(place, "noalias") && entry.has_attribute(place, "readonly")
            })
        }
        _ => false,
    }
}

/// The control flow of the threads that go on: not those that panic, or return at once.
struct Flow<'a> {
    order: &'a [Block],
    position: HashMap<Block, usize>,
    ends: HashSet<Block>,
}

impl<'a> Flow<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let order = cfg.blocks();
        let (doomed, mut ends) = (doomed_blocks(cfg), HashSet::new());
        for &block in order.iter().rev() {
            let is_harmless = |instruction: Value| match instruction.called_function() {
                Some(callee) if doomed.contains(&block) => !callee.has_flag("convergent"),
                Some(callee) => callee.name().starts_with("llvm.lifetime"),
                None => doomed.contains(&block) || instruction == block.terminator(),
            };
            let leads_to_end = block.successors().iter().all(|next| ends.contains(next));
            if leads_to_end && block.instructions().into_iter().all(is_harmless) {
                ends.insert(block);
            }
        }
        Self { order, position: order.iter().copied().zip(0..).collect(), ends }
    }

    /// The blocks that threads may run after they part at the end of `from`, and the block at which
    /// they are together again, if any.
    fn until_join(&self, from: Block) -> (Vec<Block>, Option<Block>) {
        let onward =
            |block: Block| block.successors().into_iter().filter(|next| !self.ends.contains(next));
        let mut frontier: BTreeSet<_> =
            onward(from).filter_map(|next| self.position.get(&next).copied()).collect();
        let (mut region, mut joined_at) = (Vec::new(), 1);
        while frontier.len() > joined_at {
            let block = self.order[frontier.pop_first().expect("there is one")];
            region.push(block);
            frontier.extend(
                onward(block)
                    .filter(|next| !region.contains(next))
                    .map(|next| self.position[&next]),
            );
            // Some threads finish with work of their own, so not all come together again.
            if onward(block).next().is_none() {
                joined_at = 0;
            }
        }
        // Threads that have not parted bring nothing different to a phi.
        let join = frontier.first().filter(|_| !region.is_empty()).map(|&join| self.order[join]);
        (region, join)
    }
}
