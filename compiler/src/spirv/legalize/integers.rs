//! LLVM's integer intrinsics, at any width, in terms of plain arithmetic and 32-bit instructions.

use spirv::{GlslStd450Op as Glsl, Op};
use warpsmith_llvm::Predicate::*;
use warpsmith_llvm::{Builder, Opcode, Predicate, Value};

use super::{division, opaque};
use crate::spirv::memory::resize_signed;
use crate::spirv::operation::Operation;

fn bits(value: Value) -> u32 {
    value.ty().int_bits().expect("an integer")
}

fn is_under_a_word(value: Value) -> bool {
    value.ty().int_bits().is_some_and(|bits| bits < 32)
}

pub fn extend(builder: &Builder, value: Value, to: u32, signed: bool) -> Value {
    if signed {
        resize_signed(builder, value, to)
    } else {
        builder.resize(value, builder.context().int(to))
    }
}

pub fn instruction(builder: &Builder, instruction: Value) -> Option<Value> {
    use Opcode::*;
    let (opcode, ty) = (instruction.opcode(), instruction.ty());
    let operand = |index| instruction.operand(index);
    let is_flag = |value: Value| value.ty().int_bits() == Some(1);
    let word = |index, signed| extend(builder, operand(index), 32, signed);
    Some(match opcode {
        UDiv | SDiv | URem | SRem => return division::rewrite(builder, instruction),
        Add | Sub if is_flag(instruction) => builder.xor(operand(0), operand(1)),
        Mul if is_flag(instruction) => builder.and(operand(0), operand(1)),
        ICmp if is_flag(operand(0)) => {
            let signed = matches!(instruction.predicate(), Slt | Sle | Sgt | Sge);
            builder.compare(instruction.predicate(), word(0, signed), word(1, signed))
        }
        FPToUI | FPToSI if is_under_a_word(instruction) => {
            builder.resize(builder.cast(opcode, operand(0), ty.context().int(32)), ty)
        }
        UIToFP | SIToFP if is_under_a_word(operand(0)) => {
            builder.cast(opcode, word(0, opcode == SIToFP), ty)
        }
        ZExt | SExt if is_flag(operand(0)) => {
            let one = if opcode == ZExt {
                ty.constant(1)
            } else {
                builder.sub(ty.zero(), ty.constant(1))
            };
            builder.select(operand(0), one, ty.zero())
        }
        Trunc if is_flag(instruction) => {
            let from = operand(0).ty();
            builder.compare(Ne, builder.and(operand(0), from.constant(1)), from.zero())
        }
        _ => return None,
    })
}

/// `name` is what follows `llvm.`.
pub fn intrinsic(builder: &Builder, call: Value, name: &str) -> Option<Value> {
    let all = call.arguments();
    let (x, ty) = (*all.first()?, call.ty());
    let pick = |predicate: Predicate, op| match bits(x) {
        32 | 64 => Operation::Glsl(op).call(builder, ty, &all),
        _ => builder.select(builder.compare(predicate, x, all[1]), x, all[1]),
    };
    let mut parts = name.split('.');
    Some(match (parts.next()?, parts.next()?) {
        ("expect", _) => x,
        ("is", "constant") => ty.zero(),
        ("ptrmask", _) => {
            let address = Operation::Pointer.call(builder, all[1].ty(), &[x]);
            Operation::Pointer.call(builder, ty, &[builder.and(address, all[1])])
        }
        ("umin", _) => pick(Ult, Glsl::UMin),
        ("umax", _) => pick(Ugt, Glsl::UMax),
        ("smin", _) => pick(Slt, Glsl::SMin),
        ("smax", _) => pick(Sgt, Glsl::SMax),
        // NVIDIA's driver miscompiles some saturating differences of more than 32 bits.
        ("usub", "sat") if bits(x) > 32 => {
            builder.sub(pick(Ugt, Glsl::UMax), opaque::value(builder, all[1]))
        }
        ("usub", "sat") => builder.sub(pick(Ugt, Glsl::UMax), all[1]),
        ("abs", _) => {
            builder.select(builder.compare(Slt, x, ty.zero()), builder.sub(ty.zero(), x), x)
        }
        (order @ ("ucmp" | "scmp"), _) => {
            let tests = if order == "ucmp" { [Ugt, Ult] } else { [Sgt, Slt] };
            let [above, below] =
                tests.map(|test| builder.resize(builder.compare(test, x, all[1]), ty));
            // NVIDIA's driver refuses a three-way comparison.
            builder.sub(opaque::value(builder, above), below)
        }
        (op @ ("ctpop" | "ctlz" | "cttz"), _) => builder.resize(count(builder, op, x), ty),
        // NVIDIA's driver miscompiles a swap of two bytes.
        ("bswap", _) if bits(x) == 16 => {
            reverse(builder, x, 8, |byte| opaque::value(builder, byte))
        }
        ("bswap", _) => reverse(builder, x, 8, |byte| byte),
        ("bitreverse", _) => reverse(builder, x, 32, |word| {
            Operation::Op(Op::BitReverse).call(builder, word.ty(), &[word])
        }),
        (direction @ ("fshl" | "fshr"), _) => {
            funnel(builder, direction == "fshl", x, all[1], all[2])
        }
        (op @ ("uadd" | "usub" | "umul" | "sadd" | "ssub" | "smul"), form) => {
            let (wrapped, overflows) = checked(builder, op, x, all[1]);
            match form {
                "with" => builder.aggregate(&[wrapped, overflows]),
                // NVIDIA's driver miscompiles a saturating sum of 64 bits.
                "sat" => builder.select(
                    overflows,
                    opaque::value(builder, limit(builder, op, x)),
                    wrapped,
                ),
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// The pieces of `width` bits of `value`, the lowest first.
fn pieces(builder: &Builder, value: Value, width: u32) -> Vec<Value> {
    let piece = |at: u32| {
        builder.resize(
            builder.lshr(value, value.ty().constant(at.into())),
            builder.context().int(width),
        )
    };
    (0..bits(value)).step_by(width as usize).map(piece).collect()
}

/// `ctpop`, `ctlz` or `cttz`, as a `u32`.
fn count(builder: &Builder, op: &str, value: Value) -> Value {
    let (word, width) = (builder.context().int(32), bits(value));
    let number = |number: u32| word.constant(number.into());
    let mut words: Vec<_> = pieces(builder, value, 32).into_iter().zip((0..).step_by(32)).collect();
    if op == "ctpop" {
        let counts = words
            .iter()
            .map(|&(piece, _)| Operation::Op(Op::BitCount).call(builder, word, &[piece]));
        return counts.reduce(|sum, count| builder.add(sum, count)).expect("at least one word");
    }
    if op == "cttz" {
        words.reverse();
    }
    words.into_iter().fold(number(width), |otherwise, (piece, at)| {
        let find = |op| Operation::Glsl(op).call(builder, word, &[piece]);
        let zeros = match op {
            "cttz" => builder.add(find(Glsl::FindILsb), number(at)),
            _ => builder.sub(number(width - 1 - at), find(Glsl::FindUMsb)),
        };
        builder.select(builder.compare(Eq, piece, word.zero()), otherwise, zeros)
    })
}

/// Reverses the order of the pieces of `width` bits, and passes each through `turn`.
fn reverse(builder: &Builder, value: Value, width: u32, turn: impl Fn(Value) -> Value) -> Value {
    let padded = bits(value).next_multiple_of(width);
    let (ty, wide) = (value.ty(), builder.context().int(padded));
    let mut result = wide.zero();
    for (piece, index) in pieces(builder, value, width).into_iter().rev().zip(0..) {
        result = builder.or(
            result,
            builder.shl(builder.resize(turn(piece), wide), wide.constant((index * width).into())),
        );
    }
    builder.resize(builder.lshr(result, wide.constant((padded - bits(value)).into())), ty)
}

fn funnel(builder: &Builder, left: bool, high: Value, low: Value, by: Value) -> Value {
    let (ty, width) = (high.ty(), u64::from(bits(high)));
    let by = match width.is_power_of_two() {
        true => builder.and(by, ty.constant(width - 1)),
        false => builder.binary(Opcode::URem, by, ty.constant(width)),
    };
    let (up, down) = match by.as_u64() {
        Some(0) => return if left { high } else { low },
        Some(by) if left => (by, width - by),
        Some(by) => (width - by, by),
        // In two steps, since no shift may be by the whole width.
        None => {
            let (rest, one) = (builder.sub(ty.constant(width - 1), by), ty.constant(1));
            return match left {
                true => {
                    builder.or(builder.shl(high, by), builder.lshr(builder.lshr(low, one), rest))
                }
                false => {
                    builder.or(builder.shl(builder.shl(high, one), rest), builder.lshr(low, by))
                }
            };
        }
    };
    builder.or(builder.shl(high, ty.constant(up)), builder.lshr(low, ty.constant(down)))
}

/// The wrapped result of `op`, and whether it differs from the true one.
fn checked(builder: &Builder, op: &str, a: Value, b: Value) -> (Value, Value) {
    let is_negative = |value| builder.compare(Slt, value, a.ty().zero());
    match op {
        "usub" => (builder.sub(a, b), builder.compare(Ult, a, b)),
        "uadd" | "sadd" => {
            let sum = builder.add(a, b);
            match op {
                "uadd" => (sum, builder.compare(Ult, sum, a)),
                _ => (sum, is_negative(builder.and(builder.xor(a, sum), builder.xor(b, sum)))),
            }
        }
        "ssub" => {
            let difference = builder.sub(a, b);
            (difference, is_negative(builder.and(builder.xor(a, b), builder.xor(a, difference))))
        }
        _ => {
            let wide = |value| extend(builder, value, 2 * bits(a), op == "smul");
            let product = builder.mul(wide(a), wide(b));
            let wrapped = builder.resize(product, a.ty());
            let lost = builder.xor(wide(wrapped), product);
            // NVIDIA's driver refuses a checked product.
            (wrapped, builder.compare(Ne, lost, opaque::zero(builder, lost.ty())))
        }
    }
}

/// Where `op` stops if it overflows, given its first operand.
fn limit(builder: &Builder, op: &str, a: Value) -> Value {
    let ty = a.ty();
    let ones = builder.sub(ty.zero(), ty.constant(1));
    match op {
        "uadd" => ones,
        _ => {
            let sign = builder.binary(Opcode::AShr, a, ty.constant((bits(a) - 1).into()));
            builder.xor(sign, builder.lshr(ones, ty.constant(1)))
        }
    }
}
