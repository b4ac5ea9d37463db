//! Defines the intrinsics with NVPTX's own.

use warpsmith_image::ArchVariant;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Builder, Module, TargetMachine, Value};

use crate::Result;
use crate::ir::intrinsics::literal;
use crate::neutral::{gather, packed_half};

pub fn define(module: &Module, machine: &TargetMachine, arch: warpsmith_image::Arch) -> Result<()> {
    for &intrinsic in Intrinsic::ALL {
        for call in module.calls_to(intrinsic.symbol()) {
            lower(intrinsic, call, arch)?;
        }
    }
    gather::link_library(module, module.context().parse_ir(include_str!("intrinsics.ll"))?, machine)
}

fn lower(intrinsic: Intrinsic, call: Value, arch: warpsmith_image::Arch) -> Result<()> {
    use Intrinsic::*;
    let is_specific = arch.variant == ArchVariant::Specific;
    let constant = |value: u32| call.ty().constant(value.into());
    let nvvm = |name: &str, arguments: &[Value]| {
        Builder::before(call).call_named(&format!("llvm.nvvm.{name}"), call.ty(), arguments)
    };
    let register = |name: &str| -> Result<Value> {
        let axis = ["x", "y", "z"][literal(call, 0)? as usize];
        Ok(nvvm(&format!("read.ptx.sreg.{name}.{axis}"), &[]))
    };
    let value = match intrinsic {
        Arch => constant(arch.level),
        ArchIsSpecific => constant(is_specific.into()),
        TileArch => constant(match arch.level {
            90 if is_specific => 90,
            level => level.min(80),
        }),
        HasMatrices | MatrixProduct => call.ty().zero(),
        WarpSize => constant(32),
        ThreadIdx => register("tid")?,
        BlockIdx => register("ctaid")?,
        BlockDim => register("ntid")?,
        GridDim => register("nctaid")?,
        PackedHalf => packed_half::expand(call)?,
        BytePerm => {
            // A nibble's top bit would make `prmt` fill the byte with its sign.
            let selector = Builder::before(call).and(call.operand(2), constant(0x7777));
            nvvm("prmt", &[call.operand(0), call.operand(1), selector])
        }
        RequireArch => {
            // One that is not met stays, and is an error unless the optimiser removes it.
            let (level, specific) = (literal(call, 0)? as u32, literal(call, 1)? != 0);
            if if specific { is_specific && arch.level == level } else { arch.level >= level } {
                call.erase();
            }
            return Ok(());
        }
        // `intrinsics.ll` has their bodies.
        Lane | Barrier | BarrierCount | WarpSync | Shuffle | Ballot | ActiveMask | Sleep
        | Clock | MatchAny | WarpReduce | DynamicSharedBytes | Prefetch | Exit | Trap => {
            return Ok(());
        }
        // `faults` provides them, once the optimiser is done.
        LaunchState | LaunchTag => return Ok(()),
        Shared | DynamicShared | AtomicLoad | AtomicStore | AtomicUpdate | AtomicCas | Fence
        | Unroll | RequireCooperative | Collective => {
            unreachable!("the neutral stage expands {intrinsic:?}")
        }
    };
    call.replace_with(value);
    Ok(())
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
