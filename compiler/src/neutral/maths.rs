//! Turns the instructions and intrinsics that no GPU has into calls of libdevice's names.

use warpsmith_llvm::{Builder, Module, Opcode, TypeKind, Value};

use crate::Options;

/// What kernels call a maths function, after libdevice.
pub const PREFIX: &str = "__nv_";

/// LLVM's intrinsics that libdevice has under the same name.
const INTRINSICS: &[&str] = &[
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow", "powi", "ldexp",
];

pub fn call_by_name(module: &Module, options: &Options) {
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if let Some(replacement) = replacement(instruction, options) {
            instruction.replace_with(replacement);
        }
    }
}

/// The maths functions that `module` calls and has no body for.
pub fn missing(module: &Module) -> Vec<Value> {
    let mut functions = module.functions();
    functions.retain(|f| f.is_declaration() && f.is_used() && f.name().starts_with(PREFIX));
    functions
}

fn replacement(instruction: Value, options: &Options) -> Option<Value> {
    let ty = instruction.ty();
    let (is_single, ftz) = (ty.kind() == TypeKind::Float, if options.ftz { ".ftz" } else { "" });
    let call = |name: &str, operands: &[Value]| {
        Some(Builder::before(instruction).call_named(name, ty, operands))
    };
    match instruction.opcode() {
        // LLVM's own expansion is exact only for small quotients.
        Opcode::FRem => {
            Some(call_libdevice(&Builder::before(instruction), "fmod", &instruction.operands()))
        }
        Opcode::FDiv if is_single && options.fast_div => {
            call(&format!("llvm.nvvm.div.full{ftz}"), &instruction.operands())
        }
        Opcode::Call => {
            let callee = instruction.called_function()?.name();
            let arguments = instruction.arguments();
            match callee.strip_prefix("llvm.")?.split('.').next()? {
                "sqrt" if is_single && options.fast_sqrt => {
                    call(&format!("llvm.nvvm.sqrt.approx{ftz}.f"), &arguments)
                }
                "fptosi" | "fptoui" if ty.int_bits() == Some(128) => Some(saturate_to_128(
                    &Builder::before(instruction),
                    arguments[0],
                    callee.contains("fptosi"),
                )),
                name if INTRINSICS.contains(&name) => {
                    Some(call_libdevice(&Builder::before(instruction), name, &arguments))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// Calls the function that suits the type of the first operand, which is also that of the result.
fn call_libdevice(builder: &Builder, name: &str, operands: &[Value]) -> Value {
    let (ty, single) = (operands[0].ty(), builder.context().float(32));
    let each = |convert: &dyn Fn(Value) -> Value| -> Vec<_> {
        operands
            .iter()
            .map(|&operand| if operand.ty() == ty { convert(operand) } else { operand })
            .collect()
    };
    match ty.kind() {
        TypeKind::Vector => (0..ty.count()).fold(ty.poison(), |result, lane| {
            let part = call_libdevice(builder, name, &each(&|vector| builder.lane(vector, lane)));
            builder.with_lane(result, lane, part)
        }),
        TypeKind::Half | TypeKind::BFloat => {
            let wide = call_libdevice(
                builder,
                name,
                &each(&|half| builder.cast(Opcode::FPExt, half, single)),
            );
            builder.cast(Opcode::FPTrunc, wide, ty)
        }
        TypeKind::Float => builder.call_named(&format!("{PREFIX}{name}f"), ty, operands),
        _ => builder.call_named(&format!("{PREFIX}{name}"), ty, operands),
    }
}

/// Rust's `as i128` or `as u128`, for which LLVM would call a library.
fn saturate_to_128(builder: &Builder, value: Value, signed: bool) -> Value {
    let context = builder.context();
    // 2^128 is infinite as an `f32`, which serves as well.
    let (real, wide) = (
        context.float(if value.ty().float_bits() == Some(64) { 64 } else { 32 }),
        context.int(128),
    );
    let value = builder.cast(Opcode::FPExt, value, real);
    let ones = builder.sub(wide.zero(), wide.constant(1));
    let (low, high, least, most, opcode) = if signed {
        let most = builder.lshr(ones, wide.constant(1));
        (-(2f64.powi(127)), 2f64.powi(127), builder.xor(most, ones), most, Opcode::FPToSI)
    } else {
        (0.0, 2f64.powi(128), wide.zero(), ones, Opcode::FPToUI)
    };
    let (at_most, at_least, unordered) = (0b0101, 0b0011, 0b1000);
    let mut result = builder.cast(opcode, value, wide);
    for (predicate, bound, then) in
        [(at_most, low, least), (at_least, high, most), (unordered, 0.0, wide.zero())]
    {
        result = builder.select(
            builder.compare_floats(predicate, value, real.real(bound)),
            then,
            result,
        );
    }
    result
}
