//! Types.

use std::fmt;

use crate::ffi::{self, P, call};
use crate::{Context, TypeKind};

/// A handle to a type. Equal types have equal handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(crate) P);

impl Context {
    /// `void`.
    pub fn void(self) -> Type {
        Type(call!(LLVMVoidTypeInContext(self.0)))
    }

    /// The integer type of this width.
    pub fn int(self, bits: u32) -> Type {
        Type(call!(LLVMIntTypeInContext(self.0, bits)))
    }

    /// The IEEE type of 16, 32 or 64 bits.
    pub fn float(self, bits: u32) -> Type {
        Type(match bits {
            16 => call!(LLVMHalfTypeInContext(self.0)),
            32 => call!(LLVMFloatTypeInContext(self.0)),
            64 => call!(LLVMDoubleTypeInContext(self.0)),
            _ => panic!("no float has {bits} bits"),
        })
    }

    /// `bfloat`.
    pub fn bfloat(self) -> Type {
        Type(call!(LLVMBFloatTypeInContext(self.0)))
    }

    /// A pointer into an address space; 0 is the generic one.
    pub fn pointer(self, address_space: u32) -> Type {
        Type(call!(LLVMPointerTypeInContext(self.0, address_space)))
    }

    /// A struct with natural padding.
    pub fn structure(self, fields: &[Type]) -> Type {
        Type(call!(LLVMStructTypeInContext(self.0, fields.as_ptr().cast(), fields.len() as u32, 0)))
    }
}

impl Type {
    /// The type's context.
    pub fn context(self) -> Context {
        Context(call!(LLVMGetTypeContext(self.0)))
    }

    /// The type's class.
    pub fn kind(self) -> TypeKind {
        TypeKind::from_raw(call!(LLVMGetTypeKind(self.0)))
    }

    /// An array of this type.
    pub fn array(self, len: u64) -> Type {
        Type(call!(LLVMArrayType2(self.0, len)))
    }

    /// A vector of this type.
    pub fn vector(self, len: u32) -> Type {
        Type(call!(LLVMVectorType(self.0, len)))
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(call!(LLVMFunctionType(
            self.0,
            parameters.as_ptr().cast(),
            parameters.len() as u32,
            0
        )))
    }

    /// The width, if this is an integer type.
    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == TypeKind::Int).then(|| call!(LLVMGetIntTypeWidth(self.0)))
    }

    /// The width, if this is a floating-point type.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Half | TypeKind::BFloat => Some(16),
            TypeKind::Float => Some(32),
            TypeKind::Double => Some(64),
            TypeKind::Fp128 => Some(128),
            _ => None,
        }
    }

    /// The address space, if this is a pointer type.
    pub fn address_space(self) -> Option<u32> {
        (self.kind() == TypeKind::Pointer).then(|| call!(LLVMGetPointerAddressSpace(self.0)))
    }

    /// An array's or a vector's element type.
    pub fn element(self) -> Type {
        Type(call!(LLVMGetElementType(self.0)))
    }

    /// An array's or a vector's length.
    pub fn count(self) -> u64 {
        match self.kind() {
            TypeKind::Vector => call!(LLVMGetVectorSize(self.0)).into(),
            _ => call!(LLVMGetArrayLength2(self.0)),
        }
    }

    /// A struct's field types.
    pub fn fields(self) -> Vec<Type> {
        let count = call!(LLVMCountStructElementTypes(self.0));
        (0..count).map(|i| Type(call!(LLVMStructGetTypeAtIndex(self.0, i)))).collect()
    }

    /// The types of a struct's fields, or of an array's or a vector's elements.
    pub fn members(self) -> Vec<Type> {
        match self.kind() {
            TypeKind::Struct => self.fields(),
            _ => vec![self.element(); self.count() as usize],
        }
    }

    /// What a function type returns.
    pub fn result(self) -> Type {
        Type(call!(LLVMGetReturnType(self.0)))
    }

    /// What a function type takes.
    pub fn parameters(self) -> Vec<Type> {
        let mut types = vec![self; call!(LLVMCountParamTypes(self.0)) as usize];
        call!(LLVMGetParamTypes(self.0, types.as_mut_ptr().cast()));
        types
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ffi::take_message(call!(LLVMPrintTypeToString(self.0))))
    }
}
