//! Running a module in this process.

use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

use crate::ffi::{self, P, c_string, call};
use crate::{Error, Module, Result, TargetMachine};

/// Machine code for this processor, freed when dropped.
pub struct Jit(P);

impl TargetMachine {
    /// The machine that this process runs on.
    pub fn host() -> Result<Self> {
        let back_end = if cfg!(target_arch = "aarch64") { "AArch64" } else { "X86" };
        Self::new(back_end, &ffi::take_message(call!(LLVMGetDefaultTargetTriple())), "", "")
    }
}

impl Jit {
    /// Compiles a module that [`TargetMachine::host`] has adopted. Each of `symbols` gives the
    /// address for a function that it declares; others are looked for in the process.
    pub fn new(module: Module, symbols: &[(&str, *const ())]) -> Result<Self> {
        const OPTIMIZE: u32 = 2;
        let declared: Vec<_> = symbols
            .iter()
            .filter_map(|&(name, address)| Some((module.function(name)?, address)))
            .collect();
        let (module, mut engine, mut message) = (ManuallyDrop::new(module), null_mut(), null());
        if call!(LLVMCreateJITCompilerForModule(&mut engine, module.0, OPTIMIZE, &mut message)) != 0
        {
            return Err(Error(ffi::take_message(message)));
        }
        for (function, address) in declared {
            call!(LLVMAddGlobalMapping(engine, function.0, address.cast_mut().cast()));
        }
        Ok(Self(engine))
    }

    /// The address of an external function, valid while `self` lives.
    pub fn function(&self, name: &str) -> Option<*const ()> {
        let address = call!(LLVMGetFunctionAddress(self.0, c_string(name).as_ptr()));
        (address != 0).then_some(address as *const ())
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        call!(LLVMDisposeExecutionEngine(self.0));
    }
}
