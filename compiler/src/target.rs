//! The target for which rustc writes the bitcode, and by whose costs LLVM optimises it.

use warpsmith_image::Arch;
use warpsmith_llvm::TargetMachine;

use crate::Result;

/// The machine for code that suits every back end. Its costs and data layout are any GPU's.
pub fn baseline() -> Result<TargetMachine> {
    machine(Arch::OLDEST, 80)
}

/// The machine for `arch`, at a version of PTX such as 80 for 8.0.
pub fn machine(arch: Arch, ptx: u32) -> Result<TargetMachine> {
    let (processor, features) = (arch.to_string(), format!("+ptx{ptx}"));
    Ok(TargetMachine::new("NVPTX", "nvptx64-nvidia-cuda", &processor, &features)?)
}
