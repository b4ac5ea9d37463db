//! Last changes to a function, each for the sake of one driver's fault.

use spirv::{BuiltIn, Op};
use warpsmith_image::spirv::Extra;
use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Predicate, Value};

use super::floats::to_bits;
use super::opaque;
use crate::neutral::unrolling::UNCOUNTED;
use crate::spirv::operation::{Access, Memory, Operation, Sharing};

pub fn work_round_faults(function: Value) {
    make_loads_diverge(function);
    hide_loop_limits(function);
    hide_counters(function);
    hide_private_indices(function);
    hide_rounded_integers(function);
    hide_added_zeros(function);
}

/// lavapipe makes a load whose place is the same for all threads even if none of them is to, as
/// behind a failed bounds check, and the process dies. So each place gets a zero that seems to
/// differ between threads. A GPU's driver sees a plain zero.
fn make_loads_diverge(function: Value) {
    let is_load = |call: &Value| match Operation::of(*call) {
        Some(Operation::Load(Access { memory, sharing, .. })) => {
            memory == Memory::Device || sharing != Sharing::Private
        }
        other => matches!(other, Some(Operation::Atomic(Op::AtomicLoad, _))),
    };
    let (start, context) = (Builder::before(function.entry().start()), function.context());
    let is_hardware = Operation::Has(Extra::Hardware).call(&start, context.int(1), &[]);
    let thread = Operation::BuiltIn(BuiltIn::LocalInvocationIndex, None).word(&start);
    let own = start.and(thread, opaque::zero(&start, thread.ty()));
    let zero = start.select(is_hardware, own.ty().zero(), own);
    for load in function.instructions().into_iter().filter(is_load) {
        let (builder, place) = (Builder::before(load), load.operand(0));
        load.set_operand(0, builder.add(place, builder.resize(zero, place.ty())));
    }
}

/// From `counter + 1 < 3` Mesa concludes that a loop has at most three turns, though the counter may
/// start at -1. So it is not shown the limit of a counter whose start it does not know.
fn hide_loop_limits(function: Value) {
    let starts_anywhere = |counter: Value| {
        counter.opcode() == Opcode::Phi && !counter.operands().into_iter().any(Value::is_constant)
    };
    let is_stepped = |value: Value| {
        matches!(value.opcode(), Opcode::Add | Opcode::Sub)
            && value.operands().into_iter().any(starts_anywhere)
    };
    for test in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::ICmp) {
        let (counter, limit) = (test.operand(0), test.operand(1));
        let is_ordering = !matches!(test.predicate(), Predicate::Eq | Predicate::Ne);
        if is_ordering && limit.is_constant() && is_stepped(counter) {
            test.set_operand(1, opaque::value(&Builder::before(test), limit));
        }
    }
}

/// NVIDIA's driver miscounts some loops even if it is told not to unroll them. So it is not shown
/// how their counters step. It leaves a loop with several exits alone.
fn hide_counters(function: Value) {
    let is_rolled = |latch: &Block| latch.terminator().has_loop_property(UNCOUNTED);
    for found in Cfg::new(function).loops() {
        if !found.latches.iter().any(is_rolled) || found.exiting().len() != 1 {
            continue;
        }
        let is_tested = |value: Value| value.users().iter().any(|it| it.opcode() == Opcode::ICmp);
        for phi in found.header.phis() {
            let is_number = phi.ty().int_bits().is_some_and(|bits| bits > 1);
            for (index, (next, from)) in phi.incoming().into_iter().enumerate() {
                if is_number && found.defines(next) && (is_tested(phi) || is_tested(next)) {
                    let builder = Builder::before(from.terminator());
                    let zero = opaque::zero(&builder, phi.ty());
                    phi.set_operand(index, builder.binary(Opcode::Xor, next, zero));
                }
            }
        }
    }
}

/// NVIDIA's driver keeps a small array in registers. It then divides an index by its constant
/// factor, though an earlier stage has dropped the bits that this factor shifts out.
fn hide_private_indices(function: Value) {
    for call in function.instructions() {
        if let Some(Operation::Load(access) | Operation::Store(access)) = Operation::of(call)
            && matches!(access.memory, Memory::Array(array) if !array.shared)
            && !call.operand(0).is_constant()
        {
            call.set_operand(0, opaque::value(&Builder::before(call), call.operand(0)));
        }
    }
}

/// Mesa makes one rounding of the two in `x as f64 as f32`.
fn hide_rounded_integers(function: Value) {
    for conversion in function.instructions() {
        if matches!(conversion.opcode(), Opcode::SIToFP | Opcode::UIToFP)
            && conversion.ty().float_bits() == Some(64)
            && conversion.operand(0).ty().int_bits() == Some(64)
        {
            let builder = Builder::before(conversion);
            let bits = to_bits(&builder, builder.insert(conversion.duplicate()));
            let hidden = opaque::value(&builder, bits);
            conversion.replace_with(builder.cast(Opcode::BitCast, hidden, conversion.ty()));
        }
    }
}

/// lavapipe 25 takes `x + 0.0` for `x`, which is wrong for a negative zero. A GPU's driver sees the constant.
fn hide_added_zeros(function: Value) {
    for sum in function.instructions().into_iter().filter(|it| it.opcode() == Opcode::FAdd) {
        let zero = sum.operands().into_iter().position(Value::is_zero);
        if let (Some(index), Some(bits @ (32 | 64))) = (zero, sum.ty().float_bits()) {
            let (builder, context) = (Builder::before(sum), sum.context());
            let is_hardware = Operation::Has(Extra::Hardware).call(&builder, context.int(1), &[]);
            let hidden = opaque::zero(&builder, context.int(bits));
            let bits = builder.select(is_hardware, hidden.ty().zero(), hidden);
            sum.set_operand(index, builder.cast(Opcode::BitCast, bits, sum.ty()));
        }
    }
}
