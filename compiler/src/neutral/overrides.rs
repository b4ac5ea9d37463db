//! Floating-point choices that must be made before functions are inlined and lose their names.

use warpsmith_llvm::{Builder, FastMath, Linkage, Module, Opcode, Value};

use crate::Options;
use crate::ir::names;

/// The functions of the `libm` crate that libdevice has too; each also with an `f`.
const LIBM: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "floor",
    "fma",
    "fmod",
    "hypot",
    "j0",
    "j1",
    "jn",
    "ldexp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "pow",
    "remainder",
    "rint",
    "round",
    "scalbn",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "tgamma",
    "trunc",
    "y0",
    "y1",
    "yn",
];

/// Whether libdevice has the C maths function of this name.
pub fn is_c_maths(name: &str) -> bool {
    LIBM.contains(&name) || name.strip_suffix('f').is_some_and(|double| LIBM.contains(&double))
}

pub fn apply(module: &Module, options: &Options) {
    for function in module.functions() {
        let path = names::path(function);
        let name = path.rsplit("::").next().unwrap_or_default();
        let is_libm = path.trim_start_matches('<').starts_with("libm::");
        let is_public_libm = path.starts_with("libm::math::") && path.matches("::").count() == 3;
        let is_c_import = function.is_declaration() && path == name;
        if is_c_maths(name) && (is_c_import || (options.override_libm && is_public_libm)) {
            function.replace_uses(module.declare(&format!("__nv_{name}"), function.value_type()));
        } else if path.starts_with("half::") && use_hardware_conversion(module, function, name) {
            continue;
        } else if options.fma && !is_libm {
            // libm's algorithms count on each rounding.
            allow_contraction(function);
        }
    }
}

fn allow_contraction(function: Value) {
    for instruction in function.instructions() {
        if matches!(instruction.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul) {
            instruction.allow(FastMath::Contract);
        }
    }
}

/// Replaces `function` if it is one of the `half` crate's conversions in software.
fn use_hardware_conversion(module: &Module, function: Value, name: &str) -> bool {
    let context = module.context();
    let (bits, single) = (context.int(16), context.float(32));
    let (half, narrows) = match name.strip_suffix("_fallback").unwrap_or(name) {
        "f32_to_f16" => (context.float(16), true),
        "f16_to_f32" => (context.float(16), false),
        "f32_to_bf16" => (context.bfloat(), true),
        "bf16_to_f32" => (context.bfloat(), false),
        _ => return false,
    };
    let ty = if narrows { bits.function(&[single]) } else { single.function(&[bits]) };
    if function.value_type() != ty {
        return false;
    }
    let new = module.add_function(name, ty);
    new.set_linkage(Linkage::Internal);
    let (builder, input) = (Builder::at_end(new.append_block()), new.parameters()[0]);
    builder.ret(Some(match narrows {
        true => builder.cast(Opcode::BitCast, builder.cast(Opcode::FPTrunc, input, half), bits),
        false => builder.cast(Opcode::FPExt, builder.cast(Opcode::BitCast, input, half), single),
    }));
    function.replace_uses(new);
    true
}
