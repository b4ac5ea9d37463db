//! Defines the intrinsics with Vulkan's built-ins and subgroup operations.
//!
//! A warp is a subgroup, or an aligned run of 32 lanes of a wider one.

use std::collections::HashSet;
use std::mem::offset_of;

use spirv::{BuiltIn, MemorySemantics, Op, Scope};
use warpsmith_image::Kernel;
use warpsmith_image::abi::{ParamKind, code};
use warpsmith_image::intrinsics::{Intrinsic, WarpUse};
use warpsmith_image::spirv::{Header, constant};
use warpsmith_llvm::{Block, Builder, Opcode, Ordering, Predicate, Value};

use super::operation::{self, ALL_MEMORY, Operation};
use super::{Lowered, Reason, matrices, ssa};
use crate::ir::intrinsics::called;

fn calls(function: Value) -> impl Iterator<Item = (Value, Intrinsic)> {
    function.instructions().into_iter().filter_map(|call| Some((call, called(call)?)))
}

pub fn uses_warps(function: Value) -> bool {
    calls(function).any(|(_, intrinsic)| intrinsic.properties().warp_use == WarpUse::Warp)
}

/// A fixed block that is a multiple of Vulkan's widest subgroup is never padded. No thread then leaves
/// early for that, which would cost at each barrier.
pub fn may_be_padded(kernel: &Kernel) -> bool {
    let threads: u32 = kernel.options.block.iter().product();
    threads == 0 || !threads.is_multiple_of(128)
}

/// Ends the threads that only fill up the last subgroup.
pub fn dismiss_padding(function: Value) {
    let instructions = function.entry().instructions();
    let (variables, work): (Vec<Value>, Vec<Value>) =
        instructions.iter().partition(|i| i.opcode() == Opcode::Alloca);
    let (entry, end) = (Block::split_before(work[0]), function.append_block());
    Builder::at_end(end).ret(None);
    let builder = Builder::at_end(entry);
    for variable in variables {
        builder.insert(variable.detach());
    }
    let [x, y, z] = constant::BLOCK.map(|id| Operation::Constant(id).word(&builder));
    let threads = builder.mul(builder.mul(x, y), z);
    // The driver folds the first test, and with it all that follows from the second.
    let launched = Operation::Constant(constant::WORKGROUP[0]).word(&builder);
    let is_padded = builder.compare(Predicate::Ne, launched, threads);
    let is_beyond = builder.compare(Predicate::Uge, rank(&builder), threads);
    builder.branch(builder.and(is_padded, is_beyond), end, work[0].block());
}

pub fn lower(function: Value, kernel: &Kernel, uses_warps: bool) -> Lowered {
    let memory = shared_memory(function, kernel);
    for (call, intrinsic) in calls(function) {
        if intrinsic == Intrinsic::MatchAny {
            match_any(call);
        }
    }
    let mut trials = matrices::Trials::default();
    for (call, intrinsic) in calls(function) {
        let builder = Builder::before(call);
        let literal = || call.operand(0).as_u64().ok_or_else(|| Reason::untranslated(call));
        let axis = || literal().map(|axis| axis as usize);
        let header = |offset: usize| {
            Operation::Push(offset as u32).call(&builder, call.context().int(64), &[])
        };
        let new = match intrinsic {
            Intrinsic::ThreadIdx if uses_warps => thread_idx(&builder, kernel, axis()?),
            Intrinsic::ThreadIdx => component(&builder, BuiltIn::LocalInvocationId, axis()?),
            Intrinsic::BlockIdx => block_idx(&builder, axis()?),
            Intrinsic::BlockDim => block_dim(&builder, kernel, axis()?),
            Intrinsic::GridDim if axis()? == 0 => {
                Operation::Push(offset_of!(Header, grid_x) as u32).word(&builder)
            }
            Intrinsic::GridDim => component(&builder, BuiltIn::NumWorkgroups, axis()?),
            Intrinsic::DynamicSharedBytes => {
                Operation::Constant(constant::SHARED_BYTES).word(&builder)
            }
            Intrinsic::LaunchState => {
                builder.cast(Opcode::IntToPtr, header(offset_of!(Header, state)), call.ty())
            }
            Intrinsic::LaunchTag => header(offset_of!(Header, tag)),
            Intrinsic::WarpSize => warp_size(&builder),
            Intrinsic::Lane => builder.and(invocation(&builder), call.ty().constant(31)),
            Intrinsic::Barrier => barrier(&builder, Scope::Workgroup, memory),
            Intrinsic::WarpSync => barrier(&builder, Scope::Subgroup, memory),
            Intrinsic::Ballot => builder.and(ballot(&builder, call.operand(1)), call.operand(0)),
            Intrinsic::ActiveMask => ballot(&builder, call.context().int(1).constant(1)),
            Intrinsic::Shuffle => shuffle(&builder, literal()? as u32, call),
            Intrinsic::BytePerm => byte_perm(&builder, call),
            Intrinsic::HasMatrices => trials.has_matrices(&builder, literal()? as u32),
            Intrinsic::MatrixProduct => matrices::product(&builder, literal()? as u32, call),
            // Earlier passes have replaced these, or have turned the kernel away.
            Intrinsic::Arch
            | Intrinsic::ArchIsSpecific
            | Intrinsic::TileArch
            | Intrinsic::Collective
            | Intrinsic::RequireArch
            | Intrinsic::BarrierCount
            | Intrinsic::MatchAny
            | Intrinsic::WarpReduce
            | Intrinsic::Shared
            | Intrinsic::DynamicShared
            | Intrinsic::AtomicLoad
            | Intrinsic::AtomicStore
            | Intrinsic::AtomicUpdate
            | Intrinsic::AtomicCas
            | Intrinsic::Fence
            | Intrinsic::PackedHalf
            | Intrinsic::Unroll
            | Intrinsic::Prefetch
            | Intrinsic::Sleep
            | Intrinsic::Clock
            | Intrinsic::RequireCooperative
            | Intrinsic::Exit
            | Intrinsic::Trap => return Err(Reason::untranslated(call)),
        };
        call.replace_with(new);
    }
    Ok(())
}

/// The memory through which the kernel's threads could talk. Ordering less makes barriers cheaper.
fn shared_memory(function: Value, kernel: &Kernel) -> MemorySemantics {
    let mut seen = HashSet::new();
    let mut is_foreign = |store: &Value| {
        let mut pending = vec![store.operand(1)];
        while let Some(pointer) = pending.pop() {
            match pointer.opcode() {
                _ if !seen.insert(pointer) => {}
                Opcode::GetElementPtr | Opcode::Freeze => pending.push(pointer.operand(0)),
                Opcode::Phi => pending.extend(pointer.operands()),
                Opcode::Select => pending.extend(&pointer.operands()[1..]),
                Opcode::Alloca => {}
                Opcode::AddrSpaceCast if pointer.operand(0).ty().address_space() == Some(3) => {}
                _ if pointer.is_undef() || pointer.is_parameter_with("noalias") => {}
                _ => return true,
            }
        }
        false
    };
    let acts = |i: &Value| match i.opcode() {
        Opcode::Store => is_foreign(i),
        Opcode::Call => i.called_function().is_some_and(|f| f.name().starts_with("llvm.mem")),
        Opcode::AtomicRmw | Opcode::CmpXchg => i.sync_scope() != i.context().sync_scope("block"),
        opcode => opcode == Opcode::Fence,
    };
    let has_shared_buffer = kernel.params.iter().any(|param| param.kind == ParamKind::Aliased);
    match has_shared_buffer || function.instructions().iter().any(acts) {
        true => ALL_MEMORY,
        false => MemorySemantics::WORKGROUP_MEMORY,
    }
}

/// The most that `call` can give, if it reads a built-in or the launch's shape.
pub fn index_bound(call: Value) -> Option<u64> {
    match Operation::of(call)? {
        Operation::BuiltIn(BuiltIn::WorkgroupId, Some(0)) => Some(i32::MAX as u64),
        Operation::BuiltIn(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups, Some(1 | 2)) => {
            Some(65535)
        }
        Operation::BuiltIn(BuiltIn::LocalInvocationId, _) => Some(1023),
        Operation::Constant(id) if constant::BLOCK.contains(&id) => Some(1024),
        _ => None,
    }
}

fn component(builder: &Builder, vector: BuiltIn, axis: usize) -> Value {
    Operation::BuiltIn(vector, Some(axis as u32)).word(builder)
}

pub fn block_idx(builder: &Builder, axis: usize) -> Value {
    let index = component(builder, BuiltIn::WorkgroupId, axis);
    match axis {
        0 => builder
            .add(index, Operation::Push(offset_of!(Header, first_block) as u32).word(builder)),
        _ => index,
    }
}

fn block_dim(builder: &Builder, kernel: &Kernel, axis: usize) -> Value {
    match kernel.options.block {
        [0, ..] => Operation::Constant(constant::BLOCK[axis]).word(builder),
        fixed => builder.context().int(32).constant(fixed[axis].max(1).into()),
    }
}

/// The thread's place in its subgroup.
pub fn invocation(builder: &Builder) -> Value {
    Operation::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None).word(builder)
}

fn subgroup_size(builder: &Builder) -> Value {
    Operation::Constant(constant::SUBGROUP_SIZE).word(builder)
}

fn rank(builder: &Builder) -> Value {
    let subgroup = Operation::BuiltIn(BuiltIn::SubgroupId, None).word(builder);
    builder.add(builder.mul(subgroup, subgroup_size(builder)), invocation(builder))
}

fn thread_idx(builder: &Builder, kernel: &Kernel, axis: usize) -> Value {
    let size = |axis| block_dim(builder, kernel, axis);
    let run = (0..axis)
        .fold(rank(builder), |rest, lower| builder.binary(Opcode::UDiv, rest, size(lower)));
    builder.binary(Opcode::URem, run, size(axis))
}

fn least(builder: &Builder, a: Value, b: Value) -> Value {
    builder.call_named("llvm.umin.i32", a.ty(), &[a, b])
}

fn warp_size(builder: &Builder) -> Value {
    least(builder, subgroup_size(builder), builder.context().int(32).constant(32))
}

fn barrier(builder: &Builder, scope: Scope, memory: MemorySemantics) -> Value {
    let scope = operation::scope(builder, scope);
    let operands = [scope, scope, operation::semantics(builder, Ordering::AcqRel, memory)];
    Operation::Meet(Op::ControlBarrier).call(builder, builder.context().void(), &operands)
}

pub fn ballot(builder: &Builder, predicate: Value) -> Value {
    let word = builder.context().int(32);
    // The mask lets the driver see that a narrow subgroup has only one word.
    let place =
        builder.and(invocation(builder), builder.sub(subgroup_size(builder), word.constant(1)));
    Operation::Ballot.call(builder, word, &[predicate, builder.lshr(place, word.constant(5))])
}

fn shuffle(builder: &Builder, mode: u32, call: Value) -> Value {
    let (word, value, operand) = (call.ty(), builder.freeze(call.operand(2)), call.operand(3));
    let width = least(builder, call.operand(4), warp_size(builder));
    let (own, last) = (invocation(builder), builder.sub(width, word.constant(1)));
    let lane = builder.and(own, last);
    let within =
        |room| builder.select(builder.compare(Predicate::Ule, operand, room), operand, word.zero());
    let (op, source) = match mode {
        code::SHUFFLE_XOR => (Op::GroupNonUniformShuffleXor, within(last)),
        code::SHUFFLE_UP => (Op::GroupNonUniformShuffle, builder.sub(own, within(lane))),
        code::SHUFFLE_DOWN => {
            (Op::GroupNonUniformShuffle, builder.add(own, within(builder.sub(last, lane))))
        }
        _ => (
            Op::GroupNonUniformShuffle,
            builder.or(builder.sub(own, lane), builder.and(operand, last)),
        ),
    };
    Operation::Meet(op).call(
        builder,
        word,
        &[operation::scope(builder, Scope::Subgroup), value, source],
    )
}

/// Picks a word and then a byte of it, since shifts of 64 bits are slow on most GPUs.
fn byte_perm(builder: &Builder, call: Value) -> Value {
    let (word, [x, y, selector]) = (call.ty(), [0, 1, 2].map(|index| call.operand(index)));
    let masked = |value, mask| builder.and(value, word.constant(mask));
    (0..4).fold(word.zero(), |result, place| {
        let nibble = builder.lshr(selector, word.constant(4 * place));
        let is_in_x = builder.compare(Predicate::Eq, masked(nibble, 4), word.zero());
        let shift = builder.shl(masked(nibble, 3), word.constant(3));
        let byte = masked(builder.lshr(builder.select(is_in_x, x, y), shift), 0xff);
        builder.or(result, builder.shl(byte, word.constant(8 * place)))
    })
}

/// Asks which lanes hold each bit of a byte, or else one value after another.
fn match_any(call: Value) {
    let (context, after) = (call.context(), call.block());
    let (word, mask, value) = (call.ty(), call.operand(0), call.operand(1));
    let vote = |builder: &Builder, predicate| {
        builder.call_named(Intrinsic::Ballot.symbol(), word, &[mask, predicate])
    };
    let all = vote(&Builder::before(call), context.int(1).constant(1));
    if call.operand(2).as_u64() == Some(8) {
        let builder = Builder::before(call);
        let byte = builder.resize(value, word);
        let same = (0..8).fold(all, |same, bit| {
            let is_set = builder.compare(
                Predicate::Ne,
                builder.and(byte, word.constant(1 << bit)),
                word.zero(),
            );
            let set = vote(&builder, is_set);
            builder.and(same, builder.select(is_set, set, builder.not(set)))
        });
        return call.replace_with(same);
    }
    let (before, turn) = (ssa::split(call), call.function().append_block());
    before.terminator().set_successor(0, turn);

    let builder = Builder::at_end(turn);
    let (left, found) =
        (builder.phi(word, &[(all, before)]), builder.phi(word, &[(word.zero(), before)]));
    let leader = builder.call_named("llvm.cttz.i32", word, &[left, context.int(1).constant(1)]);
    let agrees = |shift| {
        let part = builder.resize(builder.lshr(value, value.ty().constant(shift)), word);
        let operands =
            [word.constant(code::SHUFFLE_INDEX.into()), mask, part, leader, word.constant(32)];
        builder.compare(
            Predicate::Eq,
            part,
            builder.call_named(Intrinsic::Shuffle.symbol(), word, &operands),
        )
    };
    let is_narrow = call.operand(2).as_u64() == Some(32);
    let is_same = if is_narrow { agrees(0) } else { builder.and(agrees(0), agrees(32)) };
    let same = vote(&builder, is_same);
    let result = builder.select(is_same, same, found);
    // Without the leader in any case, so that lanes that disagree on the mask still finish.
    let others = builder.and(left, builder.sub(left, word.constant(1)));
    let rest = builder.and(others, builder.not(same));
    left.add_incoming(rest, turn);
    found.add_incoming(result, turn);
    builder.branch(builder.compare(Predicate::Eq, rest, word.zero()), after, turn);
    call.replace_with(result);
}
