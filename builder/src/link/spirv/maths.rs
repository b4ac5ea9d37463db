//! Maths functions are libdevice's, with its few NVIDIA instructions put in portable terms.
//!
//! Vulkan's own are far less accurate than Rust's, and do not exist for `f64`.

use spirv::{GlslStd450Op as Glsl, Op};
use warpsmith_image::Arch;
use warpsmith_llvm::{Builder, Module, Opcode, TargetMachine, Value};

use super::intrinsic::Intrinsic;
use crate::link::{Options, Result, nvptx};

/// The functions of `exact.ll` that stand in for an instruction.
pub const DIVIDE: &str = "exact.divide";
pub const SQRT: &str = "exact.sqrt";

pub fn link(module: &Module, machine: &TargetMachine, options: &Options) -> Result<()> {
    nvptx::lower_maths(module, machine, Arch::OLDEST, options)?;
    // libdevice's versions of these depend on directed rounding, or on subnormal numbers.
    for (name, own) in [
        ("fmodf", "exact.remainder"),
        ("fmod", "exact.remainder_double"),
        ("roundf", "llvm.round.f32"),
        ("round", "llvm.round.f64"),
    ] {
        for call in module.calls_to(&format!("__nv_{name}")) {
            call.replace_with(Builder::before(call).call_named(own, call.ty(), &call.arguments()));
        }
    }
    make_portable(module);
    Ok(())
}

/// Adds the functions that shaders call and do not inline. They must come after the last `globaldce`.
pub fn add_helpers(module: &Module, machine: &TargetMachine) -> Result<()> {
    let helpers = module.context().parse_ir(include_str!("exact.ll"))?;
    machine.adopt(&helpers);
    machine.run(&helpers, "always-inline,globaldce")?;
    make_portable(&helpers);
    Ok(module.link(helpers)?)
}

/// Whether an intrinsic of NVIDIA's is one of the approximate functions, which every GPU has.
pub fn is_portable(name: &str) -> bool {
    name.split('.').nth(3) == Some("approx")
}

fn make_portable(module: &Module) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for call in instructions.filter(|i| i.opcode() == Opcode::Call) {
        let builder = Builder::before(call);
        let new = match (call.callee().asm_text(), call.callee().name().strip_prefix("llvm.nvvm."))
        {
            (Some(text), _) => for_assembly(&builder, call, &text),
            (_, Some(name)) => for_intrinsic(&builder, call, name),
            _ => None,
        };
        if let Some(new) = new {
            call.replace_with(new);
        }
    }
}

/// Calls one of LLVM's intrinsics whose operands and result are of one floating-point type.
pub fn float_intrinsic(builder: &Builder, name: &str, operands: &[Value]) -> Value {
    let ty = operands[0].ty();
    let bits = ty.float_bits().expect("a float");
    builder.call_named(&format!("llvm.{name}.f{bits}"), ty, operands)
}

fn for_intrinsic(builder: &Builder, call: Value, name: &str) -> Option<Value> {
    let (ty, all, context) = (call.ty(), call.arguments(), builder.context());
    let (x, word, long) = (*all.first()?, context.int(32), context.int(64));
    let llvm = |name| float_intrinsic(builder, name, &all);
    let glsl = |op| Intrinsic::Glsl(op).call(builder, ty, &all);
    let divide = |a, b| Intrinsic::Op(Op::FDiv).call(builder, ty, &[a, b]);
    let bits = || builder.cast(Opcode::BitCast, x, long);
    let to_int = |value: Value| {
        let name = format!("llvm.fptosi.sat.i32.f{}", value.ty().float_bits().expect("a float"));
        builder.call_named(&name, word, &[value])
    };
    let mut parts = name.split('.');
    Some(match (parts.next()?, parts.next()?) {
        // The directed forms only choose an interval in a range reduction, and its neighbour will do.
        ("add", "rn" | "rz") => builder.binary(Opcode::FAdd, x, all[1]),
        ("fma", "rn" | "rm") => llvm("fma"),
        ("sub", "rn") => builder.binary(Opcode::FSub, x, all[1]),
        ("mul", "rn") => builder.binary(Opcode::FMul, x, all[1]),
        ("div", "rn") => builder.binary(Opcode::FDiv, x, all[1]),
        ("sqrt", "rn") => llvm("sqrt"),
        ("div", "approx" | "full") => divide(x, all[1]),
        ("rcp", "approx") => divide(ty.real(1.0), x),
        ("sqrt", "approx") => glsl(Glsl::Sqrt),
        ("rsqrt", "approx") if ty.float_bits() == Some(64) => {
            divide(ty.real(1.0), glsl(Glsl::Sqrt))
        }
        ("rsqrt", "approx") => glsl(Glsl::InverseSqrt),
        ("ex2", "approx") => glsl(Glsl::Exp2),
        ("lg2", "approx") => glsl(Glsl::Log2),
        ("sin", "approx") => glsl(Glsl::Sin),
        ("cos", "approx") => glsl(Glsl::Cos),
        (same @ ("fabs" | "floor" | "ceil" | "trunc"), _) => llvm(same),
        ("round", _) => llvm("roundeven"),
        ("fmin", _) => llvm("minnum"),
        ("fmax", _) => llvm("maxnum"),
        ("saturate", _) => {
            Intrinsic::Glsl(Glsl::NClamp).call(builder, ty, &[x, ty.real(0.0), ty.real(1.0)])
        }
        ("f2i" | "d2i", "rn") => to_int(llvm("roundeven")),
        ("f2i" | "d2i", "rz") => to_int(x),
        ("d2i", "lo") => builder.resize(bits(), word),
        ("d2i", "hi") => builder.resize(builder.lshr(bits(), long.constant(32)), word),
        ("lohi", "i2d") => builder.cast(Opcode::BitCast, join(builder, x, all[1]), ty),
        _ => return None,
    })
}

/// Only libdevice's assembly is left in the kernels that get this far.
fn for_assembly(builder: &Builder, call: Value, text: &str) -> Option<Value> {
    const UNORDERED_OR_EQUAL: u32 = 0b1001;
    let all = call.arguments();
    let wide = |value: Value| {
        builder.resize(value, builder.context().int(2 * value.ty().int_bits().expect("an integer")))
    };
    let pair = |index: usize| join(builder, all[index], all[index + 1]);
    let double = match all.len() {
        4 if text.contains("setp.equ.f64") => {
            let is_equal = builder.compare_floats(UNORDERED_OR_EQUAL, all[0], all[1]);
            return Some(builder.select(is_equal, all[2], all[3]));
        }
        4 if text.contains("addc.cc.u32") => builder.add(pair(0), pair(2)),
        4 if text.contains("subc.cc.u32") => builder.sub(pair(0), pair(2)),
        3 if text.contains("madc.hi") => {
            builder.add(builder.mul(wide(all[0]), wide(all[1])), wide(all[2]))
        }
        2 if text.contains("madc.hi") => builder.mul(wide(all[0]), wide(all[1])),
        _ if text.matches(';').count() == 1 => {
            return for_intrinsic(builder, call, text.split_whitespace().next()?);
        }
        _ => return None,
    };
    let half = all[0].ty();
    let high = builder.lshr(double, double.ty().constant(half.int_bits()?.into()));
    Some(builder.aggregate(&[builder.resize(double, half), builder.resize(high, half)]))
}

/// The integer of twice the width that has these halves.
pub fn join(builder: &Builder, low: Value, high: Value) -> Value {
    let bits = low.ty().int_bits().expect("an integer");
    let ty = builder.context().int(2 * bits);
    builder.or(
        builder.resize(low, ty),
        builder.shl(builder.resize(high, ty), ty.constant(bits.into())),
    )
}
