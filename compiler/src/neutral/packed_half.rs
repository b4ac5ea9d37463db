//! Arithmetic on pairs of 16-bit floats, as LLVM's vectors.

use warpsmith_image::abi::code;
use warpsmith_llvm::{Builder, Opcode, Value};

use crate::ir::intrinsics::literal;
use crate::{Error, Result};

/// The value of a call of the intrinsic. LLVM widens it to `f32` where the architecture
/// lacks the instruction.
pub fn expand(call: Value) -> Result<Value> {
    let (builder, context) = (Builder::before(call), call.context());
    let (pair, suffix) = match literal(call, 0)? as u32 {
        code::F16 => (context.float(16).vector(2), "v2f16"),
        _ => (context.bfloat().vector(2), "v2bf16"),
    };
    let [a, b, c] = [2, 3, 4].map(|index| builder.cast(Opcode::BitCast, call.operand(index), pair));
    let intrinsic = |name, operands: &[Value]| {
        builder.call_named(&format!("llvm.{name}.{suffix}"), pair, operands)
    };
    let result = match literal(call, 1)? as u32 {
        code::ADD => builder.binary(Opcode::FAdd, a, b),
        code::SUB => builder.binary(Opcode::FSub, a, b),
        code::MUL => builder.binary(Opcode::FMul, a, b),
        code::MUL_ADD => intrinsic("fma", &[a, b, c]),
        code::MIN => intrinsic("minnum", &[a, b]),
        code::MAX => intrinsic("maxnum", &[a, b]),
        op => return Err(Error::Malformed(format!("packed operation {op}"))),
    };
    Ok(builder.cast(Opcode::BitCast, result, call.ty()))
}
