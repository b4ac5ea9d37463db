//! Atomics. Vulkan has them for integers of 32 and 64 bits; the rest are made of compare-and-swap.

use spirv::{Op, Scope};
use warpsmith_image::spirv::Extra;
use warpsmith_llvm::{Block, Builder, Opcode, Ordering, Predicate, RmwOp, Value};

use super::access::{assemble, cut};
use super::origins::Origins;
use super::{accesses, pointer_of, size_of_access, type_of};
use crate::neutral::atomics::apply_update;
use crate::spirv::operation::{self, ALL_MEMORY, Memory, Operation};
use crate::spirv::ssa;

/// Leaves only the atomics that Vulkan has an instruction for.
pub fn simplify(function: Value, origins: &Origins) {
    for access in accesses(function).into_iter().filter(|a| a.ordering() != Ordering::NotAtomic) {
        // Vulkan has no single order of all operations; a full fence on each side comes closest.
        if access.ordering() == Ordering::SeqCst {
            for place in [access, access.next().expect("it is no terminator")] {
                Builder::before(place).fence(Ordering::AcqRel, access.sync_scope());
            }
        }
        let (size, op) = (
            size_of_access(access),
            (access.opcode() == Opcode::AtomicRmw).then(|| access.rmw_op()),
        );
        match op {
            _ if size < 4 => replace(access, emulate(access)),
            Some(RmwOp::FAdd) if origins.pools(pointer_of(access)).is_empty() => add_floats(access),
            Some(RmwOp::FAdd | RmwOp::Nand) => replace(access, emulate(access)),
            _ => {}
        }
    }
}

fn replace(access: Value, new: Value) {
    if access.opcode() == Opcode::Store { access.erase() } else { access.replace_with(new) }
}

/// Uses the device's own addition if it has one.
fn add_floats(access: Value) {
    let (before, after) = (Block::split_before(access), access.block());
    let [native, other] = [(); 2].map(|()| ssa::forwarder(after));
    let builder = Builder::at_end(before);
    let has = Operation::Has(Extra::AtomicAdd(8 * size_of_access(access) as u8));
    builder.branch(has.call(&builder, access.context().int(1), &[]), native, other);
    let [direct, looped] =
        [native, other].map(|block| Builder::before(block.terminator()).insert(access.duplicate()));
    let old = emulate(looped);
    looped.erase();
    access
        .replace_with(Builder::before(access).phi(access.ty(), &[(direct, native), (old, other)]));
}

/// Does `access` by swapping the word that it lies in, and gives its result.
fn emulate(access: Value) -> Value {
    let (context, size, ty) = (access.context(), size_of_access(access), type_of(access));
    let (word, own) = (context.int(8 * size.max(4)), context.int(8 * size));
    let (builder, ordering, scope) =
        (Builder::before(access), access.ordering(), access.sync_scope());
    let (mut pointer, mut shift) = (pointer_of(access), word.zero());
    if size < 4 {
        let long = context.int(64);
        let inside = builder.and(builder.cast(Opcode::PtrToInt, pointer, long), long.constant(3));
        pointer = builder.element(context.int(8), pointer, &[builder.sub(long.zero(), inside)]);
        shift = builder.shl(builder.resize(inside, word), word.constant(3));
    }
    let part = |builder: &Builder, whole| {
        assemble(builder, &[builder.resize(builder.lshr(whole, shift), own)], ty)
    };
    let first = builder.load(word, pointer).set_ordering(Ordering::Relaxed).set_sync_scope(scope);
    if access.opcode() == Opcode::Load {
        return part(&builder, first.set_ordering(ordering));
    }

    let (before, retry) = (ssa::split(access), access.function().append_block());
    before.terminator().set_successor(0, retry);
    let builder = Builder::at_end(retry);
    let expected = builder.phi(word, &[(first, before)]);
    let (new, result) = alone(&builder, access, part(&builder, expected));
    let placed = |value| builder.shl(builder.resize(value, word), shift);
    let rest = builder.and(expected, builder.not(placed(own.constant(u64::MAX))));
    let new = builder.or(rest, placed(cut(&builder, new, own, 1)[0]));
    let outcome = builder.compare_exchange(pointer, expected, new, ordering, scope);
    expected.add_incoming(builder.extract(outcome, 0), retry);
    builder.branch(builder.extract(outcome, 1), access.block(), retry);
    result
}

/// What `access` would leave in memory, and what it would give, if it found `old` there.
pub fn alone(builder: &Builder, access: Value, old: Value) -> (Value, Value) {
    match access.opcode() {
        Opcode::Store => (access.operand(0), old),
        Opcode::AtomicRmw => (apply_update(builder, access.rmw_op(), old, access.operand(1)), old),
        _ => {
            let is_expected = builder.compare(Predicate::Eq, old, access.operand(1));
            (
                builder.select(is_expected, access.operand(2), old),
                builder.aggregate(&[old, is_expected]),
            )
        }
    }
}

fn scope(builder: &Builder, instruction: Value) -> Value {
    let is = |name| instruction.sync_scope() == instruction.context().sync_scope(name);
    let scope = match () {
        () if is("") => Scope::Device,
        () if is("device") => Scope::QueueFamily,
        () => Scope::Workgroup,
    };
    operation::scope(builder, scope)
}

/// Does an access that [`simplify`] has left.
pub fn lower(builder: &Builder, access: Value, memory: Memory, place: Value) -> Option<Value> {
    let (context, ty, ordering) = (builder.context(), type_of(access), access.ordering());
    let integer = context.int(8 * size_of_access(access));
    let bits = |index| cut(builder, access.operand(index), integer, 1)[0];
    let scope = match memory {
        Memory::Device => scope(builder, access),
        Memory::Array(_) => operation::scope(builder, Scope::Workgroup),
    };
    let order = |acquires: bool, releases: bool| {
        let ordering = match (acquires && ordering.acquires(), releases && ordering.releases()) {
            (true, true) => Ordering::AcqRel,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (false, false) => Ordering::Relaxed,
        };
        operation::semantics(builder, ordering, ALL_MEMORY)
    };
    let call = |op, result, rest: &[Value]| {
        Operation::Atomic(op, memory).call(builder, result, &[&[place, scope], rest].concat())
    };
    let old = match access.opcode() {
        Opcode::Load => call(Op::AtomicLoad, integer, &[order(true, false)]),
        Opcode::Store => {
            call(Op::AtomicStore, context.void(), &[order(false, true), bits(0)]);
            return None;
        }
        Opcode::CmpXchg => {
            let expected = bits(1);
            let old = call(
                Op::AtomicCompareExchange,
                integer,
                &[order(true, true), order(true, false), bits(2), expected],
            );
            let is_expected = builder.compare(Predicate::Eq, old, expected);
            return Some(builder.aggregate(&[assemble(builder, &[old], ty), is_expected]));
        }
        _ => {
            let op = match access.rmw_op() {
                RmwOp::FAdd => {
                    return Some(call(
                        Op::AtomicFAddEXT,
                        ty,
                        &[order(true, true), access.operand(1)],
                    ));
                }
                RmwOp::Xchg => Op::AtomicExchange,
                RmwOp::Add => Op::AtomicIAdd,
                RmwOp::Sub => Op::AtomicISub,
                RmwOp::And => Op::AtomicAnd,
                RmwOp::Or => Op::AtomicOr,
                RmwOp::Xor => Op::AtomicXor,
                RmwOp::Max => Op::AtomicSMax,
                RmwOp::Min => Op::AtomicSMin,
                RmwOp::UMax => Op::AtomicUMax,
                RmwOp::UMin => Op::AtomicUMin,
                other => unreachable!("neither `core` nor an intrinsic makes {other:?}"),
            };
            call(op, integer, &[order(true, true), bits(1)])
        }
    };
    Some(assemble(builder, &[old], ty))
}

pub fn lower_fence(fence: Value) {
    let builder = Builder::before(fence);
    let operands =
        [scope(&builder, fence), operation::semantics(&builder, fence.ordering(), ALL_MEMORY)];
    Operation::Meet(Op::MemoryBarrier).call(&builder, fence.context().void(), &operands);
    fence.erase();
}
