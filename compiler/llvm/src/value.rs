//! What all values have in common, and metadata.

use std::fmt;
use std::ptr::null_mut;

use crate::ffi::{self, P, call};
use crate::{Context, Opcode, Type, ValueKind};

/// A handle to a constant, a global, an argument or an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(crate) P);

impl Value {
    pub(crate) fn new(raw: P) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    /// The C API's reference.
    pub fn raw(self) -> P {
        self.0
    }

    /// The value's class.
    pub fn kind(self) -> ValueKind {
        ValueKind::from_raw(call!(LLVMGetValueKind(self.0)))
    }

    /// The value's type.
    pub fn ty(self) -> Type {
        Type(call!(LLVMTypeOf(self.0)))
    }

    /// The value's context.
    pub fn context(self) -> Context {
        self.ty().context()
    }

    /// What the value does, if it is an instruction or a constant expression.
    pub fn opcode(self) -> Opcode {
        match self.kind() {
            ValueKind::Instruction => Opcode::from_raw(call!(LLVMGetInstructionOpcode(self.0))),
            ValueKind::ConstantExpr => Opcode::from_raw(call!(LLVMGetConstOpcode(self.0))),
            _ => Opcode::Other,
        }
    }

    /// The value's name, which may be empty.
    pub fn name(self) -> String {
        let mut len = 0;
        let start = call!(LLVMGetValueName2(self.0, &mut len));
        ffi::counted(start, len)
    }

    /// Renames the value. A name that is taken gets a suffix.
    pub fn set_name(self, name: &str) {
        call!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    /// One operand.
    pub fn operand(self, index: usize) -> Value {
        Value(call!(LLVMGetOperand(self.0, index as u32)))
    }

    /// The operands of an instruction or a constant.
    pub fn operands(self) -> Vec<Value> {
        (0..call!(LLVMGetNumOperands(self.0)) as usize).map(|i| self.operand(i)).collect()
    }

    /// Changes one operand of an instruction.
    pub fn set_operand(self, index: usize, value: Value) {
        call!(LLVMSetOperand(self.0, index as u32, value.0));
    }

    /// Whatever uses the value, once for each use. Plain numbers do not know their users.
    pub fn users(self) -> Vec<Value> {
        let user = |link| Value(call!(LLVMGetUser(link)));
        ffi::list(call!(LLVMGetFirstUse(self.0)), |link| call!(LLVMGetNextUse(link)), user)
    }

    /// Whether anything uses the value.
    pub fn is_used(self) -> bool {
        !call!(LLVMGetFirstUse(self.0)).is_null()
    }

    /// Whether the value is used exactly once.
    pub fn has_one_use(self) -> bool {
        self.is_used() && call!(LLVMGetNextUse(call!(LLVMGetFirstUse(self.0)))).is_null()
    }

    /// Makes all users use `other`, which has the same type.
    pub fn replace_uses(self, other: Value) {
        assert_eq!(self.ty(), other.ty(), "replacing {self:?} with {other:?}");
        call!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    /// The alignment of a global, an `alloca` or a memory access.
    pub fn alignment(self) -> u32 {
        match call!(LLVMGetAlignment(self.0)) {
            // An access to a constant address such as null may have 2^32, which the C API cuts off.
            0 if self.is_instruction() => 1 << 31,
            bytes => bytes,
        }
    }

    /// Sets the alignment of a global, an `alloca` or a memory access.
    pub fn set_alignment(self, bytes: u32) -> Self {
        call!(LLVMSetAlignment(self.0, bytes));
        self
    }

    /// A constant as an operand of a metadata node.
    pub fn as_metadata(self) -> Metadata {
        Metadata(call!(LLVMValueAsMetadata(self.0)))
    }

    fn metadata_kind(self, name: &str) -> u32 {
        call!(LLVMGetMDKindIDInContext(self.context().0, name.as_ptr().cast(), name.len() as u32))
    }

    /// An instruction's metadata of one kind, such as `llvm.loop`.
    pub fn metadata(self, kind: &str) -> Option<Metadata> {
        Value::new(call!(LLVMGetMetadata(self.0, self.metadata_kind(kind)))).map(Value::as_metadata)
    }

    /// Whether this branch's `llvm.loop` has the property called `name`.
    pub fn has_loop_property(self, name: &str) -> bool {
        self.find_loop_property(name).is_some()
    }

    /// The number in such a property.
    pub fn loop_property(self, name: &str) -> Option<u64> {
        self.find_loop_property(name)?.operands().get(1)?.as_u64()
    }

    fn find_loop_property(self, name: &str) -> Option<Value> {
        let as_value =
            |node: Metadata| Value(call!(LLVMMetadataAsValue(self.context().raw(), node.0)));
        let (id, wanted) =
            (as_value(self.metadata("llvm.loop")?), self.context().metadata_string(name));
        id.operands()
            .into_iter()
            .find(|property| property.operands().first() == Some(&as_value(wanted)))
    }

    /// How often a terminator goes to each of its targets; nothing if it does not say.
    pub fn weights(self) -> Vec<u64> {
        let node = Value::new(call!(LLVMGetMetadata(self.0, self.metadata_kind("prof"))));
        node.into_iter().flat_map(Value::operands).filter_map(Value::as_u64).collect()
    }

    /// Sets or clears an instruction's metadata of one kind.
    pub fn set_metadata(self, kind: &str, node: Option<Metadata>) {
        let node =
            node.map_or(null_mut(), |node| call!(LLVMMetadataAsValue(self.context().0, node.0)));
        call!(LLVMSetMetadata(self.0, self.metadata_kind(kind), node));
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ffi::take_message(call!(LLVMPrintValueToString(self.0))).trim())
    }
}

/// A handle to a metadata node, string or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Metadata(pub(crate) P);

impl Context {
    /// A metadata string.
    pub fn metadata_string(self, text: &str) -> Metadata {
        Metadata(call!(LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len())))
    }

    /// A metadata tuple.
    pub fn metadata_node(self, operands: &[Metadata]) -> Metadata {
        Metadata(call!(LLVMMDNodeInContext2(self.0, operands.as_ptr().cast(), operands.len())))
    }

    /// A fresh `llvm.loop` node: a reference to itself, then `properties`.
    pub fn loop_id(self, properties: &[Metadata]) -> Metadata {
        let placeholder = Metadata(call!(LLVMTemporaryMDNode(self.0, std::ptr::null(), 0)));
        let node = self.metadata_node(&[&[placeholder], properties].concat());
        call!(LLVMMetadataReplaceAllUsesWith(placeholder.0, node.0));
        node
    }
}

impl Metadata {
    /// The file, line and column of a debug location.
    pub fn source(self) -> (String, u32, u32) {
        let file = call!(LLVMDIScopeGetFile(call!(LLVMDILocationGetScope(self.0))));
        let mut len = 0;
        let name = call!(LLVMDIFileGetFilename(file, &mut len));
        let (line, column) =
            (call!(LLVMDILocationGetLine(self.0)), call!(LLVMDILocationGetColumn(self.0)));
        (ffi::counted(name, len as usize), line, column)
    }

    /// The folder from which a debug location's file is named.
    pub fn directory(self) -> String {
        let file = call!(LLVMDIScopeGetFile(call!(LLVMDILocationGetScope(self.0))));
        let mut len = 0;
        let name = call!(LLVMDIFileGetDirectory(file, &mut len));
        ffi::counted(name, len as usize)
    }

    /// The crate whose code is at a debug location.
    pub fn crate_name(self, context: Context) -> Option<String> {
        let text = |operand: Value| {
            let mut len = 0;
            let start = call!(LLVMGetMDString(Value::new(operand.0)?.0, &mut len));
            (!start.is_null()).then(|| ffi::counted(start, len as usize))
        };
        // A scope's operands start with its file, its parent and its name.
        let parent = |scope: &Value| Value::new(scope.operand(1).0).filter(|&p| text(p).is_none());
        let scope = call!(LLVMMetadataAsValue(context.0, call!(LLVMDILocationGetScope(self.0))));
        let outermost = std::iter::successors(Some(Value(scope)), parent).last()?;
        text(*outermost.operands().get(2)?)
    }

    /// The debug location of the call that this one was inlined into.
    pub fn inlined_at(self) -> Option<Metadata> {
        let raw = call!(LLVMDILocationGetInlinedAt(self.0));
        (!raw.is_null()).then_some(Metadata(raw))
    }
}
