//! Attributes of functions and calls.

use crate::ffi::{self, P, call};
use crate::{Type, Value, ValueKind};

/// The part of a function or a call that an attribute describes.
#[derive(Clone, Copy, Debug)]
pub enum AttributeIndex {
    /// The whole.
    Function,
    /// What it returns.
    Result,
    /// One parameter, counted from 0.
    Parameter(usize),
}

impl AttributeIndex {
    fn index(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Result => 0,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

/// An attribute, named as in IR text.
#[derive(Clone, Copy, Debug)]
pub enum Attribute<'a> {
    /// Such as `noalias`.
    Flag(&'a str),
    /// Such as `align 16`.
    Int(&'a str, u64),
    /// Such as `byval(i32)`.
    Typed(&'a str, Type),
    /// Such as `"target-cpu"="sm_90"`.
    Text(&'a str, &'a str),
    /// `range(i<bits> start, end)`, without the end.
    #[allow(missing_docs)]
    Range { bits: u32, start: u64, end: u64 },
}

/// LLVM's number for one of its own attributes, or 0.
pub(crate) fn lookup(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

/// The same, where 0 stands for an [`Attribute::Text`], whose key has a `-` or a `.` in it.
fn kind(name: &str) -> u32 {
    let kind = lookup(name);
    assert!(kind != 0 || name.contains(['-', '.']), "this LLVM has no attribute `{name}`");
    kind
}

impl Attribute<'_> {
    fn create(self, context: P) -> P {
        match self {
            Self::Flag(name) => call!(LLVMCreateEnumAttribute(context, kind(name), 0)),
            Self::Int(name, value) => call!(LLVMCreateEnumAttribute(context, kind(name), value)),
            Self::Typed(name, ty) => call!(LLVMCreateTypeAttribute(context, kind(name), ty.0)),
            Self::Text(key, value) => {
                let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
                call!(LLVMCreateStringAttribute(
                    context,
                    k,
                    key.len() as u32,
                    v,
                    value.len() as u32
                ))
            }
            Self::Range { bits, start, end } => {
                call!(LLVMCreateConstantRangeAttribute(context, kind("range"), bits, &start, &end))
            }
        }
    }
}

impl Value {
    /// Adds an attribute to a function or a call.
    pub fn add_attribute(self, place: AttributeIndex, attribute: Attribute<'_>) {
        let attribute = attribute.create(self.context().0);
        match self.kind() {
            ValueKind::Function => call!(LLVMAddAttributeAtIndex(self.0, place.index(), attribute)),
            _ => call!(LLVMAddCallSiteAttribute(self.0, place.index(), attribute)),
        }
    }

    /// Gives a function all the attributes of another.
    pub fn copy_attributes(self, from: Value) {
        let parameters = (0..self.parameters().len()).map(AttributeIndex::Parameter);
        self.copy_attributes_at(
            from,
            parameters.chain([AttributeIndex::Function, AttributeIndex::Result]),
        );
    }

    pub(crate) fn copy_attributes_at(
        self,
        from: Value,
        indices: impl IntoIterator<Item = AttributeIndex>,
    ) {
        for index in indices.into_iter().map(AttributeIndex::index) {
            let mut all = vec![
                std::ptr::null_mut();
                call!(LLVMGetAttributeCountAtIndex(from.0, index)) as usize
            ];
            call!(LLVMGetAttributesAtIndex(from.0, index, all.as_mut_ptr()));
            for attribute in all {
                call!(LLVMAddAttributeAtIndex(self.0, index, attribute));
            }
        }
    }

    /// Adds flags to a function or a call as a whole.
    pub fn add_flags(self, flags: &[&str]) {
        for flag in flags {
            self.add_attribute(AttributeIndex::Function, Attribute::Flag(flag));
        }
    }

    fn find_attribute(self, place: AttributeIndex, name: &str) -> P {
        let (index, key, len) = (place.index(), name.as_ptr().cast(), name.len() as u32);
        match (self.kind(), kind(name)) {
            (ValueKind::Function, 0) => {
                call!(LLVMGetStringAttributeAtIndex(self.0, index, key, len))
            }
            (ValueKind::Function, kind) => call!(LLVMGetEnumAttributeAtIndex(self.0, index, kind)),
            (_, 0) => call!(LLVMGetCallSiteStringAttribute(self.0, index, key, len)),
            (_, kind) => call!(LLVMGetCallSiteEnumAttribute(self.0, index, kind)),
        }
    }

    /// Whether a function or a call has an attribute. A call does not inherit its callee's.
    pub fn has_attribute(self, place: AttributeIndex, name: &str) -> bool {
        !self.find_attribute(place, name).is_null()
    }

    /// Whether a function or a call as a whole has an attribute.
    pub fn has_flag(self, name: &str) -> bool {
        self.has_attribute(AttributeIndex::Function, name)
    }

    /// Whether this is a function's parameter, and has an attribute.
    pub fn is_parameter_with(self, name: &str) -> bool {
        self.kind() == ValueKind::Argument && {
            let function = self.function();
            let index = function.parameters().iter().position(|&parameter| parameter == self);
            index
                .is_some_and(|index| function.has_attribute(AttributeIndex::Parameter(index), name))
        }
    }

    /// The value of an [`Attribute::Int`].
    pub fn int_attribute(self, place: AttributeIndex, name: &str) -> Option<u64> {
        let attribute = self.find_attribute(place, name);
        (!attribute.is_null()).then(|| call!(LLVMGetEnumAttributeValue(attribute)))
    }

    /// The value of an [`Attribute::Text`].
    pub fn text_attribute(self, place: AttributeIndex, name: &str) -> Option<String> {
        let attribute = self.find_attribute(place, name);
        (!attribute.is_null()).then(|| {
            let mut len = 0;
            let start = call!(LLVMGetStringAttributeValue(attribute, &mut len));
            ffi::counted(start, len as usize)
        })
    }

    /// Removes an attribute from a function or a call, if it is there.
    pub fn remove_attribute(self, place: AttributeIndex, name: &str) {
        let (index, key, len) = (place.index(), name.as_ptr().cast(), name.len() as u32);
        match (self.kind(), kind(name)) {
            (ValueKind::Function, 0) => {
                call!(LLVMRemoveStringAttributeAtIndex(self.0, index, key, len))
            }
            (ValueKind::Function, kind) => {
                call!(LLVMRemoveEnumAttributeAtIndex(self.0, index, kind))
            }
            (_, 0) => call!(LLVMRemoveCallSiteStringAttribute(self.0, index, key, len)),
            (_, kind) => call!(LLVMRemoveCallSiteEnumAttribute(self.0, index, kind)),
        }
    }
}
