//! Conversions between floats and integers, in the forms that the hardware is quick at.

use warpsmith_llvm::{Builder, Opcode, Value};

/// LLVM's number for the comparison that holds unless an operand is NaN.
const ORDERED: u32 = 7;

/// The bits of 2²³ as an `f32`, whose last place is worth 1.
const BIAS: u64 = 0x4b00_0000;

/// Keeps conversions of small integers off the unit for special functions, which is eight times as slow.
/// That takes those from 16 bits, and those of a piece of a word, which are added to [`BIAS`] instead.
pub fn widen_sources(function: Value) {
    let word = function.context().int(32);
    for conversion in function.instructions() {
        let extension = match conversion.opcode() {
            Opcode::UIToFP => Opcode::ZExt,
            Opcode::SIToFP => Opcode::SExt,
            _ => continue,
        };
        let small = conversion.operand(0);
        let is_single = conversion.ty().float_bits() == Some(32);
        if let Some((whole, selector)) =
            piece(small).filter(|_| is_single && extension == Opcode::ZExt)
        {
            let (builder, ty) = (Builder::before(conversion), conversion.ty());
            let whole = builder.resize(whole, word);
            let arguments = [whole, word.constant(BIAS), word.constant(selector)];
            let biased = builder.call_named("llvm.nvvm.prmt", word, &arguments);
            let [biased, bias] =
                [biased, arguments[1]].map(|it| builder.cast(Opcode::BitCast, it, ty));
            conversion.replace_with(builder.binary(Opcode::FSub, biased, bias));
        } else if matches!(small.ty().int_bits(), Some(8 | 16)) {
            conversion.set_operand(0, Builder::before(conversion).cast(extension, small, word));
        }
    }
}

/// If `value` is one or two bytes of a wider integer: that, and how `prmt` puts them into [`BIAS`].
fn piece(value: Value) -> Option<(Value, u64)> {
    let (source, bits) = match value.is_instruction().then(|| value.opcode())? {
        Opcode::Trunc => (value.operand(0), value.ty().int_bits()?),
        Opcode::And => {
            let mask = value.operand(1).as_u64().filter(|&mask| mask == 0xff || mask == 0xffff)?;
            (value.operand(0), mask.count_ones())
        }
        _ => return None,
    };
    let is_shift = source.is_instruction() && source.opcode() == Opcode::LShr;
    let within = |by: &u64| by.is_multiple_of(8) && by + u64::from(bits) <= 32;
    let (whole, first) = match is_shift.then(|| source.operand(1).as_u64().filter(within)) {
        Some(Some(by)) => (source.operand(0), by / 8),
        _ => (source, 0),
    };
    match bits {
        8 => Some((whole, 0x7440 | first)),
        16 => Some((whole, 0x7400 | (first + 1) << 4 | first)),
        _ => None,
    }
}

/// Leaves the clamping of Rust's `as` to `cvt`, which does it anyway. Only from `f32` to 32 bits does
/// that also give 0 for NaN.
pub fn saturate(function: Value) {
    for call in function.instructions() {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        let sign = match name.get(..16) {
            Some("llvm.fptoui.sat.") => 'u',
            Some("llvm.fptosi.sat.") => 's',
            _ => continue,
        };
        let (float, builder) = (call.operand(0), Builder::before(call));
        let (Some(to @ (32 | 64)), Some(from @ (32 | 64))) =
            (call.ty().int_bits(), float.ty().float_bits())
        else {
            continue;
        };
        let convert = |text: String| {
            let registers = format!(
                "={},{}",
                if to == 32 { 'r' } else { 'l' },
                if from == 32 { 'f' } else { 'd' }
            );
            let ty = call.ty().function(&[float.ty()]);
            builder.call_as(ty, ty.inline_asm(&text, &registers, false), &[float])
        };
        let plain = format!("cvt.rzi.{sign}{to}.f{from} $0, $1;");
        call.replace_with(match (sign, to, from) {
            (_, 32, 32) => convert(plain),
            ('u', _, 32) => convert(format!(
                "{{ .reg .f32 natural; max.f32 natural, $1, 0f00000000; {} }}",
                plain.replace("$1", "natural")
            )),
            _ => builder.select(
                builder.compare_floats(ORDERED, float, float),
                convert(plain),
                call.ty().zero(),
            ),
        });
    }
}
