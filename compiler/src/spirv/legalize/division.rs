//! Leaves the driver only divisions of 32 bits. NVIDIA's makes a subroutine for those of 64, and
//! shaders that call it more than once often get wrong results.

use warpsmith_llvm::Opcode::{AShr, SDiv, SRem, UDiv, URem};
use warpsmith_llvm::{Builder, Value};

use super::integers::extend;
use crate::spirv::maths::QUOTIENT;

/// A step towards that for a division or a remainder, unless it needs none or has more than 64 bits.
pub fn rewrite(builder: &Builder, instruction: Value) -> Option<Value> {
    let (opcode, ty) = (instruction.opcode(), instruction.ty());
    let [a, b] = [0, 1].map(|index| instruction.operand(index));
    let remainder = |division| builder.sub(a, builder.mul(builder.binary(division, a, b), b));
    Some(match (opcode, ty.int_bits()?) {
        // Vulkan leaves it undefined for negative numbers.
        (SRem, _) => remainder(SDiv),
        (_, 32 | 65..) => return None,
        (URem, 64) => remainder(UDiv),
        (SDiv, 64) => {
            let [a_sign, b_sign] = [a, b].map(|x| builder.binary(AShr, x, ty.constant(63)));
            let negate_by = |x, sign| builder.sub(builder.xor(x, sign), sign);
            let size = builder.binary(UDiv, negate_by(a, a_sign), negate_by(b, b_sign));
            negate_by(size, builder.xor(a_sign, b_sign))
        }
        (_, 64) => match b.as_u64() {
            Some(divisor @ 2..) => by_constant(builder, a, divisor),
            _ => builder.call_named(QUOTIENT, ty, &[a, b]),
        },
        (_, bits) => {
            let [a, b] =
                [a, b].map(|x| extend(builder, x, bits.next_multiple_of(32), opcode == SDiv));
            builder.resize(builder.binary(opcode, a, b), ty)
        }
    })
}

/// The method of Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
fn by_constant(builder: &Builder, dividend: Value, divisor: u64) -> Value {
    let (ty, wide) = (dividend.ty(), dividend.context().int(128));
    let (bits, divisor) = ((divisor - 1).ilog2() + 1, u128::from(divisor));
    let factor = (((1 << bits) - divisor) << 64) / divisor + 1;
    let product = builder.mul(builder.resize(dividend, wide), wide.constant(factor as u64));
    let high = builder.resize(builder.lshr(product, wide.constant(64)), ty);
    let half = builder.add(high, builder.lshr(builder.sub(dividend, high), ty.constant(1)));
    builder.lshr(half, ty.constant((bits - 1).into()))
}
