//! `a * b + c` with one rounding, also on devices whose own instruction has two.
//!
//! The method is that of Boldo and Melquiond, "Emulation of a FMA and Correctly Rounded Sums".

use spirv::GlslStd450Op as Glsl;
use warpsmith_image::spirv::Extra;
use warpsmith_llvm::Opcode::{BitCast, FAdd, FMul, FSub};
use warpsmith_llvm::{Builder, Predicate, Type, Value};

use super::floats::{GREATER, LESS, to_bits};
use crate::spirv::operation::Operation;

/// The function that does it for `ty`. A driver that fuses folds it to one instruction.
pub fn function(caller: &Builder, ty: Type) -> Value {
    let module = caller.block().function().module();
    let function = module.declare(&format!("exact.fma.{ty:?}"), ty.function(&[ty; 3]));
    if !function.is_declaration() {
        return function;
    }
    let (builder, all) = (&Builder::at_end(function.append_block()), function.parameters());
    // The product may overflow where the result does not.
    let times = |a, b| builder.binary(FMul, a, b);
    let size = Operation::Glsl(Glsl::FAbs).call(builder, ty, &[times(all[0], all[1])]);
    let large = if ty.float_bits() == Some(32) { 1e37f32.into() } else { 1e307 };
    let is_large = builder.compare_floats(GREATER, size, ty.real(large));
    let scaled = |value, by| builder.select(is_large, times(value, ty.real(by)), value);
    let (product, product_error) = exact_product(builder, scaled(all[0], 0.25), all[1]);
    let (sum, sum_error) = exact_sum(builder, product, scaled(all[2], 0.25));
    // It is NaN if anything is infinite, and adding a zero could change the sign of one.
    let rest = add_to_odd(builder, sum_error, product_error);
    let matters = builder.compare_floats(LESS | GREATER, rest, ty.zero());
    let emulated = builder.select(matters, builder.binary(FAdd, sum, rest), sum);
    let bits = ty.float_bits().expect("a float") as u8;
    let is_fused = Operation::Has(Extra::Fuses(bits)).call(builder, ty.context().int(1), &[]);
    let native = Operation::Glsl(Glsl::Fma).call(builder, ty, &all);
    builder.ret(Some(builder.select(is_fused, native, scaled(emulated, 4.0))));
    function
}

/// The rounded sum, and what it lacks.
fn exact_sum(builder: &Builder, a: Value, b: Value) -> (Value, Value) {
    let sub = |a, b| builder.binary(FSub, a, b);
    let sum = builder.binary(FAdd, a, b);
    let from_b = sub(sum, a);
    (sum, builder.binary(FAdd, sub(a, sub(sum, from_b)), sub(b, from_b)))
}

/// The rounded product, and what it lacks.
fn exact_product(builder: &Builder, a: Value, b: Value) -> (Value, Value) {
    let low_bits = if a.ty().float_bits() == Some(32) { 12 } else { 27 };
    let halves = |value: Value| {
        let bits = to_bits(builder, value);
        let raised = builder.add(bits, bits.ty().constant(1 << (low_bits - 1)));
        let high = builder.and(raised, bits.ty().constant(u64::MAX << low_bits));
        let high = builder.cast(BitCast, high, value.ty());
        [high, builder.binary(FSub, value, high)]
    };
    let (product, [a_high, a_low], [b_high, b_low]) =
        (builder.binary(FMul, a, b), halves(a), halves(b));
    let first = builder.binary(FSub, builder.binary(FMul, a_high, b_high), product);
    let add = |sum, (a, b)| builder.binary(FAdd, sum, builder.binary(FMul, a, b));
    (product, [(a_high, b_low), (a_low, b_high), (a_low, b_low)].into_iter().fold(first, add))
}

/// A sum whose last bit is set unless it is exact, so that it can be rounded again without harm.
pub fn add_to_odd(builder: &Builder, a: Value, b: Value) -> Value {
    let (sum, error) = exact_sum(builder, a, b);
    let bits = to_bits(builder, sum);
    let (zero, one) = (bits.ty().zero(), bits.ty().constant(1));
    let is_above =
        builder.compare(Predicate::Slt, builder.xor(bits, to_bits(builder, error)), zero);
    let odd = builder.or(builder.sub(bits, builder.resize(is_above, bits.ty())), one);
    let is_inexact = builder.compare_floats(LESS | GREATER, error, error.ty().zero());
    builder.select(is_inexact, builder.cast(BitCast, odd, sum.ty()), sum)
}
