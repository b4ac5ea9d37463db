//! Reading and changing instructions.

use std::ptr::null_mut;

use crate::ffi::call;
use crate::{
    Block, FastMath, Metadata, Opcode, Ordering, Predicate, RmwOp, Type, Value, ValueKind,
};

impl Value {
    /// Whether this is an instruction.
    pub fn is_instruction(self) -> bool {
        self.kind() == ValueKind::Instruction
    }

    /// The block that holds an instruction.
    pub fn block(self) -> Block {
        Block(call!(LLVMGetInstructionParent(self.0)))
    }

    /// The function that holds an instruction or has a parameter.
    pub fn function(self) -> Value {
        match self.kind() {
            ValueKind::Argument => Value(call!(LLVMGetParamParent(self.0))),
            _ => self.block().function(),
        }
    }

    /// The next instruction of the block.
    pub fn next(self) -> Option<Value> {
        Value::new(call!(LLVMGetNextInstruction(self.0)))
    }

    /// The previous instruction of the block.
    pub fn previous(self) -> Option<Value> {
        Value::new(call!(LLVMGetPreviousInstruction(self.0)))
    }

    /// A copy of an instruction, in no block.
    pub fn duplicate(self) -> Value {
        Value(call!(LLVMInstructionClone(self.0)))
    }

    /// Takes an instruction out of its block, to be inserted elsewhere.
    pub fn detach(self) -> Self {
        call!(LLVMInstructionRemoveFromParent(self.0));
        self
    }

    /// Deletes an instruction that nothing uses.
    pub fn erase(self) {
        assert!(!self.is_used(), "erasing {self:?}, which is in use");
        call!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Deletes an instruction, and gives its users `other` instead.
    pub fn replace_with(self, other: Value) {
        if self.is_used() {
            self.replace_uses(other);
        }
        self.erase();
    }

    /// Where in the source an instruction comes from.
    pub fn debug_location(self) -> Option<Metadata> {
        let raw = call!(LLVMInstructionGetDebugLoc(self.0));
        (!raw.is_null()).then_some(Metadata(raw))
    }

    /// Sets where in the source an instruction comes from.
    pub fn set_debug_location(self, location: Option<Metadata>) {
        call!(LLVMInstructionSetDebugLoc(self.0, location.map_or(null_mut(), |l| l.0)));
    }

    /// Puts an instruction at a line of its function's own file, if the function has a line table.
    pub fn set_line(self, line: u32) {
        let (context, scope) = (self.context().0, call!(LLVMGetSubprogram(self.function().0)));
        if !scope.is_null() {
            let at = call!(LLVMDIBuilderCreateDebugLocation(context, line, 0, scope, null_mut()));
            self.set_debug_location(Some(Metadata(at)));
        }
    }

    /// What a call calls: a function, a pointer or inline assembly.
    pub fn callee(self) -> Value {
        Value(call!(LLVMGetCalledValue(self.0)))
    }

    /// The function, if this is a direct call.
    pub fn called_function(self) -> Option<Value> {
        let callee = (self.opcode() == Opcode::Call).then(|| self.callee())?;
        (callee.kind() == ValueKind::Function).then_some(callee)
    }

    /// The function type that a call assumes.
    pub fn called_type(self) -> Type {
        Type(call!(LLVMGetCalledFunctionType(self.0)))
    }

    /// A call's arguments.
    pub fn arguments(self) -> Vec<Value> {
        (0..call!(LLVMGetNumArgOperands(self.0)) as usize).map(|i| self.operand(i)).collect()
    }

    /// An `icmp`'s comparison.
    pub fn predicate(self) -> Predicate {
        Predicate::from_raw(call!(LLVMGetICmpPredicate(self.0)))
    }

    /// An `fcmp`'s comparison, as four bits: unordered, less, greater, equal.
    pub fn float_predicate(self) -> u32 {
        call!(LLVMGetFCmpPredicate(self.0))
    }

    /// The condition, if this is a conditional branch.
    pub fn condition(self) -> Option<Value> {
        let conditional = self.opcode() == Opcode::Br && call!(LLVMGetNumOperands(self.0)) == 3;
        conditional.then(|| self.operand(0))
    }

    /// A terminator's targets: a branch's true one first, a switch's default first.
    pub fn successors(self) -> Vec<Block> {
        let count = call!(LLVMGetNumSuccessors(self.0));
        (0..count).map(|i| Block(call!(LLVMGetSuccessor(self.0, i)))).collect()
    }

    /// Changes one target of a terminator. Phis are not updated.
    pub fn set_successor(self, index: usize, block: Block) {
        call!(LLVMSetSuccessor(self.0, index as u32, block.0));
    }

    /// A switch's cases, without the default.
    pub fn cases(self) -> Vec<(Value, Block)> {
        let value = |i: usize| Value(call!(LLVMGetSwitchCaseValue(self.0, i as u32)));
        self.successors()
            .into_iter()
            .enumerate()
            .skip(1)
            .map(|(i, block)| (value(i), block))
            .collect()
    }

    /// A phi's inputs.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let input = |i| (self.operand(i as usize), Block(call!(LLVMGetIncomingBlock(self.0, i))));
        (0..call!(LLVMCountIncoming(self.0))).map(input).collect()
    }

    /// A phi's input from one block.
    pub fn incoming_from(self, block: Block) -> Option<Value> {
        self.incoming().into_iter().find(|input| input.1 == block).map(|input| input.0)
    }

    /// Adds an input to a phi.
    pub fn add_incoming(self, value: Value, block: Block) {
        call!(LLVMAddIncoming(self.0, &value.0, &block.0, 1));
    }

    /// What an `alloca` allocates, or what a `getelementptr` steps over.
    pub fn element_type(self) -> Type {
        Type(match self.opcode() {
            Opcode::Alloca => call!(LLVMGetAllocatedType(self.0)),
            _ => call!(LLVMGetGEPSourceElementType(self.0)),
        })
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let (start, len) = (call!(LLVMGetIndices(self.0)), call!(LLVMGetNumIndices(self.0)));
        // SAFETY: LLVM has just returned this start and length, which is at least 1.
        unsafe { std::slice::from_raw_parts(start, len as usize) }.to_vec()
    }

    /// Whether a memory access is volatile.
    pub fn is_volatile(self) -> bool {
        call!(LLVMGetVolatile(self.0)) != 0
    }

    /// Sets whether a memory access is volatile.
    pub fn set_volatile(self, volatile: bool) -> Self {
        call!(LLVMSetVolatile(self.0, volatile.into()));
        self
    }

    /// An instruction's ordering. A `cmpxchg` gives one that covers both success and failure.
    pub fn ordering(self) -> Ordering {
        match self.opcode() {
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::AtomicRmw => {
                Ordering::from_raw(call!(LLVMGetOrdering(self.0)))
            }
            Opcode::CmpXchg => {
                let success = Ordering::from_raw(call!(LLVMGetCmpXchgSuccessOrdering(self.0)));
                match (success, Ordering::from_raw(call!(LLVMGetCmpXchgFailureOrdering(self.0)))) {
                    (_, Ordering::SeqCst) => Ordering::SeqCst,
                    (Ordering::Relaxed, Ordering::Acquire) => Ordering::Acquire,
                    (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
                    _ => success,
                }
            }
            _ => Ordering::NotAtomic,
        }
    }

    /// Sets a memory access's ordering. A failed `cmpxchg` gets the part that a load can have.
    pub fn set_ordering(self, ordering: Ordering) -> Self {
        if self.opcode() == Opcode::CmpXchg {
            let failure = match ordering {
                Ordering::Release => Ordering::Relaxed,
                Ordering::AcqRel => Ordering::Acquire,
                same => same,
            };
            call!(LLVMSetCmpXchgSuccessOrdering(self.0, ordering as u32));
            call!(LLVMSetCmpXchgFailureOrdering(self.0, failure as u32));
        } else {
            call!(LLVMSetOrdering(self.0, ordering as u32));
        }
        self
    }

    /// An atomic instruction's scope, as [`Context::sync_scope`](crate::Context::sync_scope) numbers it.
    pub fn sync_scope(self) -> u32 {
        call!(LLVMGetAtomicSyncScopeID(self.0))
    }

    /// Sets an atomic instruction's scope.
    pub fn set_sync_scope(self, scope: u32) -> Self {
        call!(LLVMSetAtomicSyncScopeID(self.0, scope));
        self
    }

    /// What an `atomicrmw` does.
    pub fn rmw_op(self) -> RmwOp {
        RmwOp::from_raw(call!(LLVMGetAtomicRMWBinOp(self.0)))
    }

    /// Grants a floating-point instruction one more licence.
    pub fn allow(self, licence: FastMath) {
        call!(LLVMSetFastMathFlags(self.0, call!(LLVMGetFastMathFlags(self.0)) | licence as u32));
    }

    /// Whether a floating-point instruction has a licence.
    pub fn allows(self, licence: FastMath) -> bool {
        call!(LLVMGetFastMathFlags(self.0)) & licence as u32 != 0
    }

    /// Whether an `add`, `sub`, `mul`, `shl` or `getelementptr` is `nuw`.
    pub fn has_no_unsigned_wrap(self) -> bool {
        const GEP_NUW: u32 = 1 << 2;
        match self.opcode() {
            Opcode::GetElementPtr => call!(LLVMGEPGetNoWrapFlags(self.0)) & GEP_NUW != 0,
            _ => call!(LLVMGetNUW(self.0)) != 0,
        }
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is `nsw`.
    pub fn has_no_signed_wrap(self) -> bool {
        call!(LLVMGetNSW(self.0)) != 0
    }

    /// Makes an `add`, `sub`, `mul` or `shl` `nuw`.
    pub fn set_no_unsigned_wrap(self) {
        call!(LLVMSetNUW(self.0, 1));
    }

    /// Makes an `add`, `sub`, `mul` or `shl` `nsw`.
    pub fn set_no_signed_wrap(self) {
        call!(LLVMSetNSW(self.0, 1));
    }

    /// Whether an `or` is `disjoint`, and so an addition.
    pub fn is_disjoint(self) -> bool {
        call!(LLVMGetIsDisjoint(self.0)) != 0
    }

    /// Removes the flags by which an integer instruction can yield poison.
    pub fn drop_poison_flags(self) {
        match self.opcode() {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl | Opcode::Trunc => {
                call!(LLVMSetNUW(self.0, 0));
                call!(LLVMSetNSW(self.0, 0));
            }
            Opcode::LShr | Opcode::AShr | Opcode::UDiv | Opcode::SDiv => {
                call!(LLVMSetExact(self.0, 0))
            }
            Opcode::ZExt | Opcode::UIToFP => call!(LLVMSetNNeg(self.0, 0)),
            Opcode::Or => call!(LLVMSetIsDisjoint(self.0, 0)),
            Opcode::ICmp => call!(LLVMSetICmpSameSign(self.0, 0)),
            Opcode::GetElementPtr => call!(LLVMGEPSetNoWrapFlags(self.0, 0)),
            _ => {}
        }
    }
}
