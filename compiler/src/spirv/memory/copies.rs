//! Expands LLVM's memory intrinsics into loads and stores.

use warpsmith_llvm::{AttributeIndex, Builder, Value};

use crate::neutral::copies::Transfer;

/// The most pieces that are moved without a loop.
const MAX_UNROLLED: u64 = 32;

pub fn expand(function: Value) {
    for call in function.instructions() {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        match name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()) {
            _ if let Some(transfer) = Transfer::of(call) => expand_call(call, transfer),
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

fn expand_call(call: Value, transfer: Transfer) {
    let (context, builder, step) = (call.context(), Builder::before(call), transfer.step());
    let ty = if step >= 8 {
        context.int(32).vector(step as u32 / 4)
    } else {
        context.int(8 * step as u32)
    };
    let count = call.operand(2).as_u64().map(|bytes| bytes / step);
    let Some(count @ ..=MAX_UNROLLED) = count else { return transfer.expand_as_loop(ty) };
    let at =
        |place, index| builder.element(ty, call.operand(place), &[context.int(64).constant(index)]);
    let filler = transfer.filler(ty);
    let read =
        |index| filler.unwrap_or_else(|| builder.load(ty, at(1, index)).set_alignment(step as u32));
    for (value, index) in Vec::from_iter((0..count).map(read)).into_iter().zip(0..) {
        builder.store(value, at(0, index)).set_alignment(step as u32);
    }
    call.erase();
}
