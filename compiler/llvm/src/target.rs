//! Target machines: data layout, optimisation and code generation.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use crate::context::check;
use crate::ffi::{self, P, c_string, call};
use crate::{Error, Module, Result, Type, Value};

/// A processor to optimise and generate code for.
pub struct TargetMachine {
    raw: P,
    triple: String,
}

/// Registers one of LLVM's back ends, such as `NVPTX` or `X86`.
fn initialize(back_end: &str) -> Result<()> {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock();
    for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
        let name = format!("LLVMInitialize{back_end}{part}");
        // SAFETY: these functions take nothing, return nothing, and may be called again.
        unsafe {
            let function = ffi::api().library.get::<unsafe extern "C" fn()>(name.as_bytes());
            function.map_err(|_| Error(format!("this LLVM has no {back_end} back end")))?();
        }
    }
    Ok(())
}

impl TargetMachine {
    /// A machine of `back_end` (such as `NVPTX`) that generates code at the highest level.
    pub fn new(back_end: &str, triple: &str, cpu: &str, features: &str) -> Result<Self> {
        Self::create(back_end, [triple, cpu, features], 3, 0)
    }

    /// A machine whose code any program of `triple` can link, at an `opt_level` from 0 to 3.
    pub fn for_program(back_end: &str, triple: &str, opt_level: u32) -> Result<Self> {
        const POSITION_INDEPENDENT: u32 = 2;
        Self::create(back_end, [triple, "", ""], opt_level, POSITION_INDEPENDENT)
    }

    fn create(back_end: &str, names: [&str; 3], level: u32, relocation: u32) -> Result<Self> {
        initialize(back_end)?;
        let [name, cpu, features] = names.map(c_string);
        let (mut target, mut message) = (null_mut(), null());
        if call!(LLVMGetTargetFromTriple(name.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(Error(ffi::take_message(message)));
        }
        let (name, cpu, features) = (name.as_ptr(), cpu.as_ptr(), features.as_ptr());
        let raw = call!(LLVMCreateTargetMachine(target, name, cpu, features, level, relocation, 0));
        Ok(Self { raw, triple: names[0].to_owned() })
    }

    /// Gives `module` this machine's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        call!(LLVMSetTarget(module.0, c_string(&self.triple).as_ptr()));
        let layout = call!(LLVMCreateTargetDataLayout(self.raw));
        call!(LLVMSetModuleDataLayout(module.0, layout));
        call!(LLVMDisposeTargetData(layout));
    }

    /// Runs passes, in the syntax of `opt -passes=`, on a module. Nothing is vectorised.
    pub fn run(&self, module: &Module, pipeline: &str) -> Result<()> {
        run_with(ffi::api().LLVMRunPasses, module.0, self.raw, pipeline)
    }

    /// Runs function passes on one function.
    pub fn run_on(&self, function: Value, pipeline: &str) -> Result<()> {
        run_with(ffi::api().LLVMRunPassesOnFunction, function.0, self.raw, pipeline)
    }

    /// Generates assembly text. This changes the module.
    pub fn assembly(&self, module: &Module) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        let (mut buffer, mut message) = (null_mut(), null());
        call!(LLVMSetTargetMachineAsmVerbosity(self.raw, 0));
        if call!(LLVMTargetMachineEmitToMemoryBuffer(
            self.raw,
            module.0,
            ASSEMBLY,
            &mut message,
            &mut buffer
        )) != 0
        {
            return Err(Error(ffi::take_message(message)));
        }
        let text = String::from_utf8_lossy(&ffi::take_buffer(buffer)).into_owned();
        check(false, "generating code").map(|()| text)
    }
}

impl Module {
    /// Runs passes with no knowledge of any processor.
    pub fn run_without_target(&self, pipeline: &str) -> Result<()> {
        run_with(ffi::api().LLVMRunPasses, self.0, null_mut(), pipeline)
    }
}

fn run_with(
    run: unsafe extern "C" fn(P, ffi::Str, P, P) -> P,
    unit: P,
    machine: P,
    pipeline: &str,
) -> Result<()> {
    let options = call!(LLVMCreatePassBuilderOptions());
    call!(LLVMPassBuilderOptionsSetLoopVectorization(options, 0));
    call!(LLVMPassBuilderOptionsSetLoopInterleaving(options, 0));
    call!(LLVMPassBuilderOptionsSetSLPVectorization(options, 0));
    // SAFETY: both callers pair `run` with the kind of unit that it takes.
    let error = unsafe { run(unit, c_string(pipeline).as_ptr(), machine, options) };
    call!(LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let message = call!(LLVMGetErrorMessage(error));
        let text = ffi::terminated(message);
        call!(LLVMDisposeErrorMessage(message));
        return Err(Error(text));
    }
    check(false, "optimising")
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        call!(LLVMDisposeTargetMachine(self.raw));
    }
}

/// A module's sizes and offsets of types, in bytes.
#[derive(Clone, Copy)]
pub struct Layout(pub(crate) P);

impl Layout {
    /// The distance between array elements of this type.
    pub fn size(self, ty: Type) -> u64 {
        call!(LLVMABISizeOfType(self.0, ty.0))
    }

    /// The bytes that a store of this type writes.
    pub fn store_size(self, ty: Type) -> u64 {
        call!(LLVMStoreSizeOfType(self.0, ty.0))
    }

    /// The type's natural alignment.
    pub fn align(self, ty: Type) -> u32 {
        call!(LLVMABIAlignmentOfType(self.0, ty.0))
    }

    /// Where a struct's field or an array's element starts, and its type.
    pub fn member(self, ty: Type, index: i64) -> (i64, Type) {
        if ty.kind() == crate::TypeKind::Struct {
            let offset = call!(LLVMOffsetOfElement(self.0, ty.0, index as u32));
            (offset as i64, ty.fields()[index as usize])
        } else {
            (index.wrapping_mul(self.size(ty.element()) as i64), ty.element())
        }
    }
}
