//! Modules: reading, writing, linking and listing.

use std::fmt;
use std::ptr::{null, null_mut};

use crate::context::check;
use crate::ffi::{self, P, UNNAMED, c_string, call};
use crate::{Context, Error, Layout, Result, Type, Value};

/// A module, freed when dropped.
pub struct Module(pub(crate) P);

fn buffer(bytes: &[u8]) -> P {
    call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), UNNAMED))
}

impl Context {
    /// An empty module.
    pub fn module(self, name: &str) -> Module {
        Module(call!(LLVMModuleCreateWithNameInContext(c_string(name).as_ptr(), self.0)))
    }

    /// Reads all of a bitcode file.
    pub fn parse_bitcode(self, bitcode: &[u8]) -> Result<Module> {
        let (buffer, mut module) = (buffer(bitcode), null_mut());
        let failed = call!(LLVMParseBitcodeInContext2(self.0, buffer, &mut module));
        call!(LLVMDisposeMemoryBuffer(buffer));
        check(failed != 0, "reading bitcode").map(|()| Module(module))
    }

    /// Reads a bitcode file but for its function bodies, which load when they are linked.
    pub fn parse_bitcode_lazily(self, bitcode: &[u8]) -> Result<Module> {
        let mut module = null_mut();
        let failed = call!(LLVMGetBitcodeModuleInContext2(self.0, buffer(bitcode), &mut module));
        check(failed != 0, "reading bitcode").map(|()| Module(module))
    }

    /// Reads IR in text form.
    pub fn parse_ir(self, text: &str) -> Result<Module> {
        let (mut module, mut message) = (null_mut(), null());
        match call!(LLVMParseIRInContext(
            self.0,
            buffer(text.as_bytes()),
            &mut module,
            &mut message
        )) {
            0 => Ok(Module(module)),
            _ => Err(Error(ffi::take_message(message))),
        }
    }
}

impl Module {
    /// The C API's reference.
    pub fn raw(&self) -> P {
        self.0
    }

    /// The context that owns the module's types.
    pub fn context(&self) -> Context {
        Context(call!(LLVMGetModuleContext(self.0)))
    }

    /// The sizes and offsets of types.
    pub fn layout(&self) -> Layout {
        Layout(call!(LLVMGetModuleDataLayout(self.0)))
    }

    /// Moves `other` in. Its `linkonce` and local definitions come only if something needs them.
    pub fn link(&self, other: Module) -> Result<()> {
        let other = std::mem::ManuallyDrop::new(other);
        check(call!(LLVMLinkModules2(self.0, other.0)) != 0, "linking")
    }

    /// Checks that the IR is well formed.
    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null();
        let failed = call!(LLVMVerifyModule(self.0, RETURN_STATUS, &mut message));
        let message = ffi::take_message(message);
        if failed == 0 { Ok(()) } else { Err(Error(message)) }
    }

    /// The module as a bitcode file.
    pub fn bitcode(&self) -> Vec<u8> {
        ffi::take_buffer(call!(LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    /// Removes the assembly that stands outside functions.
    pub fn clear_assembly(&self) {
        call!(LLVMSetModuleInlineAsm2(self.0, c"".as_ptr(), 0));
    }

    /// Removes line tables and all other debug information.
    pub fn strip_debug_info(&self) {
        call!(LLVMStripModuleDebugInfo(self.0));
    }

    /// All functions, declared or defined.
    pub fn functions(&self) -> Vec<Value> {
        ffi::list(call!(LLVMGetFirstFunction(self.0)), |f| call!(LLVMGetNextFunction(f)), Value)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|f| !f.is_declaration()).collect()
    }

    /// All global variables, declared or defined.
    pub fn variables(&self) -> Vec<Value> {
        ffi::list(call!(LLVMGetFirstGlobal(self.0)), |g| call!(LLVMGetNextGlobal(g)), Value)
    }

    /// All functions, variables and aliases.
    pub fn globals(&self) -> Vec<Value> {
        let first = call!(LLVMGetFirstGlobalAlias(self.0));
        let aliases = ffi::list(first, |a| call!(LLVMGetNextGlobalAlias(a)), Value);
        [self.functions(), self.variables(), aliases].concat()
    }

    /// The function of this name.
    pub fn function(&self, name: &str) -> Option<Value> {
        Value::new(call!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    /// The global variable of this name.
    pub fn variable(&self, name: &str) -> Option<Value> {
        Value::new(call!(LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    /// Adds a function without a body. A name that is taken gets a suffix.
    pub fn add_function(&self, name: &str, ty: Type) -> Value {
        Value(call!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)))
    }

    /// The function of this name, which is declared if it is missing.
    pub fn declare(&self, name: &str, ty: Type) -> Value {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Adds a global variable without an initialiser. A name that is taken gets a suffix.
    pub fn add_variable(&self, name: &str, ty: Type, address_space: u32) -> Value {
        Value(call!(LLVMAddGlobalInAddressSpace(
            self.0,
            ty.0,
            c_string(name).as_ptr(),
            address_space
        )))
    }

    /// The direct calls of the function of this name.
    pub fn calls_to(&self, name: &str) -> Vec<Value> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self(call!(LLVMCloneModule(self.0)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        call!(LLVMDisposeModule(self.0));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ffi::take_message(call!(LLVMPrintModuleToString(self.0))))
    }
}
