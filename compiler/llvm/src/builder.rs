//! Making instructions.

use std::ptr::null_mut;

use crate::ffi::{P, UNNAMED, call};
use crate::{Block, Context, Metadata, Opcode, Ordering, Predicate, RmwOp, Type, Value, ValueKind};

/// A place at which instructions are added. Operations on constants are folded.
pub struct Builder {
    raw: P,
    context: Context,
}

macro_rules! binary {
    ($($name:ident => $opcode:ident),*) => {$(
        #[doc = concat!("`", stringify!($name), "`.")]
        pub fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(Opcode::$opcode, left, right)
        }
    )*};
}

impl Builder {
    fn new(context: Context) -> Self {
        Self { raw: call!(LLVMCreateBuilderInContext(context.0)), context }
    }

    /// Adds before an instruction, with its debug location.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::new(instruction.context());
        call!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder.located(instruction.debug_location())
    }

    /// Adds at the end of a block.
    pub fn at_end(block: Block) -> Self {
        let builder = Self::new(block.function().context());
        call!(LLVMPositionBuilderAtEnd(builder.raw, block.0));
        builder
    }

    /// Gives new instructions this debug location.
    pub fn located(self, location: Option<Metadata>) -> Self {
        call!(LLVMSetCurrentDebugLocation2(self.raw, location.map_or(null_mut(), |l| l.0)));
        self
    }

    /// The context of the new instructions.
    pub fn context(&self) -> Context {
        self.context
    }

    /// The block that is being added to.
    pub fn block(&self) -> Block {
        Block(call!(LLVMGetInsertBlock(self.raw)))
    }

    /// Adds an instruction that is in no block. It keeps its debug location.
    pub fn insert(&self, instruction: Value) -> Value {
        let location = instruction.debug_location();
        call!(LLVMInsertIntoBuilder(self.raw, instruction.0));
        instruction.set_debug_location(location);
        instruction
    }

    /// Any operation on two operands of one type.
    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        Value(call!(LLVMBuildBinOp(self.raw, opcode as u32, left.0, right.0, UNNAMED)))
    }

    binary!(add => Add, sub => Sub, mul => Mul, and => And, or => Or, xor => Xor, shl => Shl, lshr => LShr);

    /// The complement of an integer of up to 64 bits.
    pub fn not(&self, value: Value) -> Value {
        self.xor(value, value.ty().constant(u64::MAX))
    }

    /// Any conversion. One to the value's own type does nothing.
    pub fn cast(&self, opcode: Opcode, value: Value, ty: Type) -> Value {
        Value(call!(LLVMBuildCast(self.raw, opcode as u32, value.0, ty.0, UNNAMED)))
    }

    /// An integer, cut or zero-extended to another integer type.
    pub fn resize(&self, value: Value, ty: Type) -> Value {
        let widens = value.ty().int_bits() < ty.int_bits();
        self.cast(if widens { Opcode::ZExt } else { Opcode::Trunc }, value, ty)
    }

    /// `icmp`.
    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        Value(call!(LLVMBuildICmp(self.raw, predicate as u32, left.0, right.0, UNNAMED)))
    }

    /// `fcmp`, by a predicate as [`Value::float_predicate`] gives it.
    pub fn compare_floats(&self, predicate: u32, left: Value, right: Value) -> Value {
        Value(call!(LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    /// `select`.
    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(call!(LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    /// `freeze`.
    pub fn freeze(&self, value: Value) -> Value {
        Value(call!(LLVMBuildFreeze(self.raw, value.0, UNNAMED)))
    }

    /// `phi`.
    pub fn phi(&self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = Value(call!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)));
        for &(value, block) in incoming {
            phi.add_incoming(value, block);
        }
        phi
    }

    /// `alloca`.
    pub fn alloca(&self, ty: Type) -> Value {
        Value(call!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED)))
    }

    /// `load`, naturally aligned.
    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(call!(LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED)))
    }

    /// `store`, naturally aligned.
    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(call!(LLVMBuildStore(self.raw, value.0, pointer.0)))
    }

    /// `getelementptr`, with no flags.
    pub fn element(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        let (start, len) = (indices.as_ptr().cast(), indices.len() as u32);
        Value(call!(LLVMBuildGEP2(self.raw, ty.0, pointer.0, start, len, UNNAMED)))
    }

    /// A pointer plus a number of bytes.
    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        self.element(self.context.int(8), pointer, &[self.context.int(64).constant(bytes)])
    }

    /// `llvm.memcpy` between places of one alignment.
    pub fn copy(&self, to: Value, from: Value, bytes: u64, align: u32) -> Value {
        let len = self.context.int(64).constant(bytes);
        Value(call!(LLVMBuildMemCpy(self.raw, to.0, align, from.0, align, len.0)))
    }

    /// Calls a pointer or inline assembly of function type `ty`.
    pub fn call_as(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        let (start, len) = (arguments.as_ptr().cast(), arguments.len() as u32);
        let new = Value(call!(LLVMBuildCall2(self.raw, ty.0, callee.0, start, len, UNNAMED)));
        if callee.kind() == ValueKind::Function {
            call!(LLVMSetInstructionCallConv(new.0, callee.calling_convention()));
        }
        new
    }

    /// Calls a function.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.value_type(), function, arguments)
    }

    /// Calls the function or intrinsic of this name, which is declared if it is missing.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let ty = result.function(&arguments.iter().map(|a| a.ty()).collect::<Vec<_>>());
        self.call_as(ty, self.block().function().module().declare(name, ty), arguments)
    }

    /// Runs inline assembly that has side effects.
    pub fn asm(&self, text: &str, constraints: &str, result: Type, arguments: &[Value]) -> Value {
        let ty = result.function(&arguments.iter().map(|a| a.ty()).collect::<Vec<_>>());
        self.call_as(ty, ty.inline_asm(text, constraints, true), arguments)
    }

    /// `extractvalue`.
    pub fn extract(&self, aggregate: Value, index: u32) -> Value {
        Value(call!(LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED)))
    }

    /// A struct of these values.
    pub fn aggregate(&self, fields: &[Value]) -> Value {
        let ty = self.context.structure(&fields.iter().map(|f| f.ty()).collect::<Vec<_>>());
        let fields = fields.iter().zip(0..);
        fields.fold(ty.poison(), |whole, (&field, index)| self.with_member(whole, index, field))
    }

    /// `insertvalue`.
    pub fn with_member(&self, aggregate: Value, index: u32, value: Value) -> Value {
        Value(call!(LLVMBuildInsertValue(self.raw, aggregate.0, value.0, index, UNNAMED)))
    }

    /// `extractelement`.
    pub fn lane(&self, vector: Value, index: u64) -> Value {
        let index = self.context.int(32).constant(index);
        Value(call!(LLVMBuildExtractElement(self.raw, vector.0, index.0, UNNAMED)))
    }

    /// `insertelement`.
    pub fn with_lane(&self, vector: Value, index: u64, value: Value) -> Value {
        let index = self.context.int(32).constant(index);
        Value(call!(LLVMBuildInsertElement(self.raw, vector.0, value.0, index.0, UNNAMED)))
    }

    /// `fence`.
    pub fn fence(&self, ordering: Ordering, scope: u32) -> Value {
        Value(call!(LLVMBuildFenceSyncScope(self.raw, ordering as u32, scope, UNNAMED)))
    }

    /// `atomicrmw`.
    pub fn rmw(
        &self,
        op: RmwOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
        scope: u32,
    ) -> Value {
        Value(call!(LLVMBuildAtomicRMWSyncScope(
            self.raw,
            op as u32,
            pointer.0,
            value.0,
            ordering as u32,
            scope
        )))
    }

    /// A strong `cmpxchg`, which yields the old value and whether it was `expected`.
    pub fn compare_exchange(
        &self,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
        scope: u32,
    ) -> Value {
        let relaxed = Ordering::Relaxed as u32;
        Value(call!(LLVMBuildAtomicCmpXchgSyncScope(
            self.raw, pointer.0, expected.0, new.0, relaxed, relaxed, scope
        )))
        .set_ordering(ordering)
    }

    /// An unconditional branch.
    pub fn jump(&self, target: Block) -> Value {
        Value(call!(LLVMBuildBr(self.raw, target.0)))
    }

    /// A conditional branch.
    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(call!(LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0)))
    }

    /// `switch`.
    pub fn switch(&self, value: Value, default: Block, cases: &[(Value, Block)]) -> Value {
        let switch = call!(LLVMBuildSwitch(self.raw, value.0, default.0, cases.len() as u32));
        for (case, target) in cases {
            call!(LLVMAddCase(switch, case.0, target.0));
        }
        Value(switch)
    }

    /// `ret`.
    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => call!(LLVMBuildRet(self.raw, value.0)),
            None => call!(LLVMBuildRetVoid(self.raw)),
        })
    }

    /// `unreachable`.
    pub fn unreachable(&self) -> Value {
        Value(call!(LLVMBuildUnreachable(self.raw)))
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        call!(LLVMDisposeBuilder(self.raw));
    }
}
