//! Finds the kernels that need what Vulkan lacks.

use warpsmith_image::Kernel;
use warpsmith_image::abi::KernelOptions;
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_llvm::{Linkage, Module, Opcode, Value};

use super::{Lowered, Reason, maths};
use crate::ir::names;

/// For each kernel, whether it may still get a shader. The entries of the others get deleted, so
/// each is looked up when it is needed.
pub struct Verdicts<'a> {
    module: &'a Module,
    all: Vec<(&'a Kernel, Lowered)>,
}

impl<'a> Verdicts<'a> {
    pub fn new(module: &'a Module, kernels: &'a [Kernel]) -> Self {
        Self { module, all: kernels.iter().map(|kernel| (kernel, Ok(()))).collect() }
    }

    /// The entries of the kernels that have passed so far.
    pub fn entries(&self) -> Vec<Value> {
        let passed = self.all.iter().filter(|pair| pair.1.is_ok());
        passed.map(|(kernel, _)| names::entry(self.module, kernel)).collect()
    }

    /// Judges those kernels, and lets the optimiser drop the entries that fail.
    pub fn judge(&mut self, mut check: impl FnMut(&Kernel, Value) -> Lowered) {
        for (kernel, verdict) in self.all.iter_mut().filter(|pair| pair.1.is_ok()) {
            let entry = names::entry(self.module, kernel);
            *verdict = check(kernel, entry);
            if verdict.is_err() {
                entry.set_linkage(Linkage::Internal);
            }
        }
    }

    pub fn into_vec(self) -> Vec<Lowered> {
        self.all.into_iter().map(|pair| pair.1).collect()
    }
}

pub fn check_options(kernel: &Kernel) -> Lowered {
    if kernel.options.flags & KernelOptions::COOPERATIVE != 0 {
        let text = "it is cooperative, and Vulkan never promises that blocks run at the same time; \
                    end the kernel where it waits for the grid, and launch another";
        return Err(Reason(text.into()));
    }
    match kernel.options.cluster {
        [0, ..] => Ok(()),
        _ => Err(Reason("it runs in clusters, which only CUDA has".into())),
    }
}

pub fn check_instruction(call: Value) -> Lowered {
    const GUARD: &str = "use it only where `arch()` is not 0";
    if call.opcode() != Opcode::Call {
        return Ok(());
    }
    if let Some(text) = call.callee().asm_text() {
        let mut words =
            text.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic));
        let word = words.find(|word| word.contains('.')).or(text.split_whitespace().next());
        return Err(Reason(format!("it has inline PTX (`{}`); {GUARD}", word.unwrap_or_default())));
    }
    let Some(callee) = call.called_function().filter(|f| f.is_declaration()) else { return Ok(()) };
    let intrinsic = Intrinsic::from_symbol(&callee.name());
    Err(Reason(match callee.name().as_str() {
        "malloc" | "free" => {
            "it uses the heap, which Vulkan lacks; use an array, or pass a buffer".into()
        }
        "vprintf" => "it prints, which only CUDA and the CPU can do".into(),
        _ if intrinsic == Some(Intrinsic::Clock) => format!("it reads the GPU's clock; {GUARD}"),
        _ if intrinsic == Some(Intrinsic::RequireArch) => {
            let len = call.operand(3).as_u64().unwrap_or(0);
            let feature = callee.module().layout().read_bytes(call.operand(2), 0, len);
            let feature = String::from_utf8_lossy(feature.as_deref().unwrap_or(b"an instruction"));
            format!("it uses {feature}, which only CUDA has; {GUARD}")
        }
        name if name.starts_with("llvm.nvvm.") && !maths::is_portable(name) => {
            format!("it uses `{name}`, which only CUDA has; {GUARD}")
        }
        _ => return Ok(()),
    }))
}
