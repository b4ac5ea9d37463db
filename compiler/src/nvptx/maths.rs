//! Maths that the hardware lacks goes to libdevice; the floating-point options take effect.

use warpsmith_image::Arch;
use warpsmith_llvm::{Context, FastMath, Module, Opcode, TargetMachine, Value};

use crate::neutral::gather;
use crate::neutral::maths::{call_by_name, missing};
use crate::{Options, Result, error};

pub fn lower(
    module: &Module,
    machine: &TargetMachine,
    arch: Arch,
    options: &Options,
) -> Result<()> {
    call_by_name(module, options);
    if let Some(path) = options.libdevice.as_ref().filter(|_| !missing(module).is_empty()) {
        let own = module.definitions();
        let library = module.context().parse_bitcode_lazily(&error::read(path)?)?;
        gather::link_library(module, library, machine)?;
        answer_reflection(module, arch, options);
        for function in module.definitions().into_iter().filter(|f| options.fma && !own.contains(f))
        {
            contract_as_ptxas_does(function);
        }
    }
    if options.ftz {
        flush_subnormals(module.context(), &module.definitions())?;
    }
    Ok(())
}

pub fn flush_subnormals(context: Context, functions: &[Value]) -> Result<()> {
    let attribute = match warpsmith_llvm::version().0 {
        ..23 => r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
        _ => "denormal_fpenv(float: preservesign)",
    };
    let model = context.parse_ir(&format!("declare void @model() {attribute}"))?;
    functions.iter().for_each(|function| function.copy_attributes(model.functions()[0]));
    Ok(())
}

/// LLVM would also fuse a product that has other uses. libdevice counts on all of them seeing the
/// same rounding: its `powf` works out the error of one.
fn contract_as_ptxas_does(function: Value) {
    for instruction in function.instructions() {
        match instruction.opcode() {
            Opcode::FMul if instruction.users().len() > 1 => {}
            Opcode::FAdd | Opcode::FSub | Opcode::FMul => instruction.allow(FastMath::Contract),
            _ => {}
        }
    }
}

/// Answers the questions that libdevice asks about the build.
fn answer_reflection(module: &Module, arch: Arch, options: &Options) {
    for call in module.calls_to("__nvvm_reflect") {
        let mut question = call.operand(0);
        while matches!(
            question.opcode(),
            Opcode::AddrSpaceCast | Opcode::GetElementPtr | Opcode::Call
        ) {
            question = question.operand(0);
        }
        let asks = |name: &str| {
            module.layout().read_bytes(question, 0, name.len() as u64).as_deref()
                == Some(name.as_bytes())
        };
        let answers = [
            ("__CUDA_FTZ", options.ftz.into()),
            ("__CUDA_PREC_DIV", (!options.fast_div).into()),
            ("__CUDA_PREC_SQRT", (!options.fast_sqrt).into()),
            ("__CUDA_ARCH", 10 * arch.level),
        ];
        if let Some((_, answer)) = answers.into_iter().find(|(name, _)| asks(name)) {
            call.replace_with(call.ty().constant(answer.into()));
        }
    }
}
