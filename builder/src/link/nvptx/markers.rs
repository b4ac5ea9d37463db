//! Defines the markers with NVPTX's intrinsics.

use warpsmith_image::abi::code;
use warpsmith_image::{Arch, ArchVariant};
use warpsmith_llvm::{Builder, Module, Opcode, TargetMachine, Value};

use crate::link::names::marker;
use crate::link::neutral::markers::literal;
use crate::link::{Error, Result, gather};

pub fn define(module: &Module, machine: &TargetMachine, arch: Arch) -> Result<()> {
    let is_specific = arch.variant == ArchVariant::Specific;
    let constants = [
        (marker!("arch"), arch.level),
        (marker!("arch_is_specific"), is_specific.into()),
        (marker!("warp_size"), 32),
    ];
    for (name, value) in constants {
        for call in module.calls_to(name) {
            call.replace_with(call.ty().constant(value.into()));
        }
    }
    // One that is not met stays, and is an error unless the optimiser removes it.
    for call in module.calls_to(marker!("require_arch")) {
        let (level, specific) = (literal(call, 0)? as u32, literal(call, 1)? != 0);
        if if specific { is_specific && arch.level == level } else { arch.level >= level } {
            call.erase();
        }
    }

    let registers = [
        (marker!("thread_idx"), "tid"),
        (marker!("block_idx"), "ctaid"),
        (marker!("block_dim"), "ntid"),
        (marker!("grid_dim"), "nctaid"),
    ];
    for (name, register) in registers {
        for call in module.calls_to(name) {
            let axis = ["x", "y", "z"][literal(call, 0)? as usize];
            let intrinsic = format!("llvm.nvvm.read.ptx.sreg.{register}.{axis}");
            call.replace_with(Builder::before(call).call_named(&intrinsic, call.ty(), &[]));
        }
    }
    for call in module.calls_to(marker!("packed_half")) {
        call.replace_with(packed_half(call)?);
    }
    gather::link_library(module, module.context().parse_ir(include_str!("markers.ll"))?, machine)
}

/// LLVM widens these to `f32` where the architecture lacks the instruction.
pub fn packed_half(call: Value) -> Result<Value> {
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

/// The most that `call` can give, if it reads a special register.
pub fn register_bound(call: Value) -> Option<u64> {
    match call.called_function()?.name().strip_prefix("llvm.nvvm.read.ptx.sreg.")? {
        "laneid" => Some(31),
        "tid.x" | "tid.y" | "tid.z" => Some(1023),
        "ntid.x" | "ntid.y" | "ntid.z" => Some(1024),
        "ctaid.y" | "ctaid.z" | "nctaid.y" | "nctaid.z" => Some(65535),
        "ctaid.x" | "nctaid.x" => Some(i32::MAX as u64),
        _ => None,
    }
}
