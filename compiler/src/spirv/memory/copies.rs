//! Expands LLVM's memory intrinsics into loads and stores.

use warpsmith_llvm::{AttributeIndex, Builder, Opcode, Predicate, Type, Value};

use crate::spirv::ssa;

/// The most pieces that are moved without a loop.
const MAX_UNROLLED: u64 = 32;

pub fn expand(function: Value) {
    for call in function.instructions() {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        match name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()) {
            Some("memcpy" | "memset") => expand_call(call, false),
            Some("memmove") => expand_call(call, true),
            Some("masked") => expand_masked(call),
            // They would keep variables from being replaced with their addresses.
            Some("lifetime" | "assume") => call.erase(),
            _ => {}
        }
    }
}

/// The vectoriser makes these, with constant masks, of neighbouring accesses that leave a gap.
fn expand_masked(call: Value) {
    let (builder, layout) = (Builder::before(call), call.function().module().layout());
    let is_store = call.operand(0).ty().address_space().is_none();
    let (place, ty) = if is_store { (1, call.operand(0).ty()) } else { (0, call.ty()) };
    let (pointer, mask) = (call.operand(place), call.operand(place + 1));
    let align = call.int_attribute(AttributeIndex::Parameter(place), "align").unwrap_or(1);
    if !is_store && align >= layout.size(ty) {
        // The gap is in the same aligned piece as the rest, so reading it is harmless.
        return call.replace_with(builder.load(ty, pointer).set_alignment(align as u32));
    }
    let (size, mut loaded) = (layout.size(ty.element()), ty.poison());
    for lane in (0..ty.count()).filter(|&lane| !builder.lane(mask, lane).is_zero()) {
        let (at, align) = (builder.offset(pointer, lane * size), align.min(size) as u32);
        if is_store {
            builder.store(builder.lane(call.operand(0), lane), at).set_alignment(align);
        } else {
            loaded = builder.with_lane(
                loaded,
                lane,
                builder.load(ty.element(), at).set_alignment(align),
            );
        }
    }
    call.replace_with(loaded);
}

fn expand_call(call: Value, may_overlap: bool) {
    let (context, builder) = (call.context(), Builder::before(call));
    let (long, to, from) = (context.int(64), call.operand(0), call.operand(1));
    let is_fill = from.ty().int_bits().is_some();
    let align = |index| call.int_attribute(AttributeIndex::Parameter(index), "align").unwrap_or(1);
    let len = builder.resize(call.operand(2), long);
    let step = align(0).min(if is_fill { 16 } else { align(1) }).min(multiple_of(len));
    let ty = if step >= 8 {
        context.int(32).vector(step as u32 / 4)
    } else {
        context.int(8 * step as u32)
    };

    let pattern = is_fill.then(|| repeat(&builder, from, ty, step));
    let at = |builder: &Builder, base, index| builder.element(ty, base, &[index]);
    let read = |builder: &Builder, index| {
        pattern.unwrap_or_else(|| {
            builder.load(ty, at(builder, from, index)).set_alignment(step as u32)
        })
    };
    let write = |builder: &Builder, index, value| {
        builder.store(value, at(builder, to, index)).set_alignment(step as u32);
    };
    let count = builder.lshr(len, long.constant(step.ilog2().into()));
    if let Some(count) = count.as_u64().filter(|&count| count <= MAX_UNROLLED) {
        let values: Vec<_> = (0..count).map(|index| read(&builder, long.constant(index))).collect();
        for (value, index) in values.into_iter().zip(0..) {
            write(&builder, long.constant(index), value);
        }
        return call.erase();
    }

    let is_backwards = may_overlap.then(|| builder.compare(Predicate::Ugt, to, from));
    let (before, after, body) = (ssa::split(call), call.block(), call.function().append_block());
    before.terminator().erase();
    let builder = Builder::at_end(before);
    builder.branch(builder.compare(Predicate::Eq, count, long.zero()), after, body);
    let builder = Builder::at_end(body);
    let done = builder.phi(long, &[(long.zero(), before)]);
    let next = builder.add(done, long.constant(1));
    let index = is_backwards.map_or(done, |is| builder.select(is, builder.sub(count, next), done));
    write(&builder, index, read(&builder, index));
    done.add_incoming(next, body);
    builder.branch(builder.compare(Predicate::Eq, next, count), after, body);
    call.erase();
}

/// A power of two, up to 16, that surely divides `value`.
fn multiple_of(value: Value) -> u64 {
    let known = match value.opcode() {
        Opcode::Shl => {
            multiple_of(value.operand(0)) << value.operand(1).as_u64().map_or(0, |by| by.min(4))
        }
        Opcode::Mul => multiple_of(value.operand(0)) * multiple_of(value.operand(1)),
        Opcode::And => multiple_of(value.operand(0)).max(multiple_of(value.operand(1))),
        Opcode::ZExt => multiple_of(value.operand(0)),
        _ => value.as_u64().map_or(1, |number| 1 << number.trailing_zeros().min(4)),
    };
    known.min(16)
}

/// A `ty` of `size` bytes, each of which is `byte`.
fn repeat(builder: &Builder, byte: Value, ty: Type, size: u64) -> Value {
    let scalar = if size >= 8 { ty.element() } else { ty };
    let word = builder.mul(builder.resize(byte, scalar), scalar.constant(0x0101_0101));
    match size {
        8.. => (0..size / 4).fold(ty.poison(), |all, lane| builder.with_lane(all, lane, word)),
        _ => word,
    }
}
