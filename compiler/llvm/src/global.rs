//! Functions and global variables.

use std::mem::ManuallyDrop;

use crate::ffi::{self, UNNAMED, c_string, call};
use crate::{AttributeIndex, Block, Linkage, Module, Opcode, Type, Value, ValueKind};

impl Value {
    /// Whether this is a function, a global variable or an alias.
    pub fn is_global(self) -> bool {
        matches!(self.kind(), ValueKind::Function | ValueKind::Variable | ValueKind::Alias)
    }

    /// Whether this is a function.
    pub fn is_function(self) -> bool {
        self.kind() == ValueKind::Function
    }

    /// Checks that a function is well formed.
    pub fn verify(self) -> crate::Result<()> {
        const RETURN_STATUS: u32 = 2;
        match call!(LLVMVerifyFunction(self.0, RETURN_STATUS)) {
            0 => Ok(()),
            _ => self.module().verify(),
        }
    }

    /// The module that holds a global.
    pub fn module(self) -> ManuallyDrop<Module> {
        ManuallyDrop::new(Module(call!(LLVMGetGlobalParent(self.0))))
    }

    /// Whether a global is defined elsewhere.
    pub fn is_declaration(self) -> bool {
        call!(LLVMIsDeclaration(self.0)) != 0
    }

    /// A global's linkage.
    pub fn linkage(self) -> Linkage {
        Linkage::from_raw(call!(LLVMGetLinkage(self.0)))
    }

    /// Sets a global's linkage, with default visibility.
    pub fn set_linkage(self, linkage: Linkage) {
        call!(LLVMSetVisibility(self.0, 0));
        call!(LLVMSetLinkage(self.0, linkage as u32));
    }

    /// A global's section, which may be empty.
    pub fn section(self) -> String {
        ffi::terminated(call!(LLVMGetSection(self.0)))
    }

    /// Sets a global's section.
    pub fn set_section(self, section: &str) {
        call!(LLVMSetSection(self.0, c_string(section).as_ptr()));
    }

    /// Whether a global may be copied or merged, because nothing depends on its address.
    pub fn is_address_insignificant(self) -> bool {
        call!(LLVMGetUnnamedAddress(self.0)) != 0
    }

    /// Whether a function is one of LLVM's intrinsics, and not merely named like one.
    pub fn is_llvm_intrinsic(self) -> bool {
        call!(LLVMGetIntrinsicID(self.0)) != 0
    }

    /// A variable's or a function's own type, not that of its address.
    pub fn value_type(self) -> Type {
        Type(call!(LLVMGlobalGetValueType(self.0)))
    }

    /// A variable's first value.
    pub fn initializer(self) -> Option<Value> {
        Value::new(call!(LLVMGetInitializer(self.0)))
    }

    /// Sets a variable's first value.
    pub fn set_initializer(self, value: Value) {
        call!(LLVMSetInitializer(self.0, value.0));
    }

    /// Whether a variable is never written.
    pub fn is_immutable(self) -> bool {
        call!(LLVMIsGlobalConstant(self.0)) != 0
    }

    /// Sets whether a variable is never written.
    pub fn set_immutable(self, immutable: bool) {
        call!(LLVMSetGlobalConstant(self.0, immutable.into()));
    }

    /// Says that a variable may start with something other than its initialiser.
    pub fn set_externally_initialized(self) {
        call!(LLVMSetExternallyInitialized(self.0, 1));
    }

    /// Gives each system thread its own copy of a variable.
    pub fn set_thread_local(self) {
        call!(LLVMSetThreadLocal(self.0, 1));
    }

    /// Deletes a function or a variable that nothing uses.
    pub fn delete_global(self) {
        match self.kind() {
            ValueKind::Function => call!(LLVMDeleteFunction(self.0)),
            _ => call!(LLVMDeleteGlobal(self.0)),
        }
    }

    /// A function's parameters.
    pub fn parameters(self) -> Vec<Value> {
        (0..call!(LLVMCountParams(self.0))).map(|i| Value(call!(LLVMGetParam(self.0, i)))).collect()
    }

    /// A function's calling convention.
    pub fn calling_convention(self) -> u32 {
        call!(LLVMGetFunctionCallConv(self.0))
    }

    /// Sets a function's calling convention.
    pub fn set_calling_convention(self, convention: u32) {
        call!(LLVMSetFunctionCallConv(self.0, convention));
    }

    /// A function's blocks, the entry first.
    pub fn blocks(self) -> Vec<Block> {
        ffi::list(call!(LLVMGetFirstBasicBlock(self.0)), |b| call!(LLVMGetNextBasicBlock(b)), Block)
    }

    /// A function's first block.
    pub fn entry(self) -> Block {
        Block(call!(LLVMGetFirstBasicBlock(self.0)))
    }

    /// All of a function's instructions.
    pub fn instructions(self) -> Vec<Value> {
        // Plain loops, since every pass comes here and build scripts are not optimised.
        let (mut all, mut block) = (Vec::new(), call!(LLVMGetFirstBasicBlock(self.0)));
        while !block.is_null() {
            let mut instruction = call!(LLVMGetFirstInstruction(block));
            while !instruction.is_null() {
                all.push(Value(instruction));
                instruction = call!(LLVMGetNextInstruction(instruction));
            }
            block = call!(LLVMGetNextBasicBlock(block));
        }
        all
    }

    /// Adds an empty block to the end of a function.
    pub fn append_block(self) -> Block {
        Block(call!(LLVMAppendBasicBlockInContext(self.context().0, self.0, UNNAMED)))
    }

    /// An internal copy of a function. It must then take the original's subprogram, or drop its lines.
    pub fn duplicate_function(self) -> Value {
        let copy = self.module().add_function(&self.name(), self.value_type());
        copy.set_linkage(Linkage::Internal);
        copy.set_calling_convention(self.calling_convention());
        copy.copy_attributes(self);
        let parameters = self.parameters().into_iter().zip(copy.parameters()).collect();
        Block::duplicate_into(&self.blocks(), copy, parameters);
        copy
    }

    /// Takes the source line off each instruction of a function.
    pub fn drop_lines(self) -> Self {
        self.instructions().into_iter().for_each(|it| it.set_debug_location(None));
        self
    }

    /// Moves a function's body, name and attributes to a new, internal function of type `ty`, whose
    /// parameters start with the same, as far as they are used. The old one is left to be deleted.
    pub fn move_to_type(self, ty: Type) -> Value {
        let (name, new) = (self.name(), self.module().add_function("", ty));
        self.set_name("");
        new.set_name(&name);
        new.set_linkage(Linkage::Internal);
        new.set_calling_convention(self.calling_convention());
        let pairs = self.parameters().into_iter().zip(new.parameters()).enumerate();
        let kept = pairs.filter(|(_, (old, new))| old.ty() == new.ty());
        new.copy_attributes_at(self, kept.map(|pair| AttributeIndex::Parameter(pair.0)));
        new.copy_attributes_at(self, [AttributeIndex::Function]);
        new.take_subprogram(self);
        for (old, parameter) in
            self.parameters().into_iter().zip(new.parameters()).filter(|pair| pair.0.is_used())
        {
            old.replace_uses(parameter);
        }
        for block in self.blocks() {
            call!(LLVMRemoveBasicBlockFromParent(block.0));
            call!(LLVMAppendExistingBasicBlock(new.0, block.0));
        }
        new
    }

    /// The direct calls of a function.
    pub fn calls(self) -> Vec<Value> {
        let mut calls = self.users();
        calls.retain(|user| user.opcode() == Opcode::Call && user.callee() == self);
        calls.dedup();
        calls.reverse();
        calls
    }

    /// Whether a function is used other than by calling it.
    pub fn is_address_taken(self) -> bool {
        self.users().len() > self.calls().len()
    }

    /// Takes over the debug description of another function, which is left without.
    pub fn take_subprogram(self, other: Value) {
        call!(LLVMSetSubprogram(self.0, call!(LLVMGetSubprogram(other.0))));
        call!(LLVMSetSubprogram(other.0, std::ptr::null_mut()));
    }
}
