//! The element types that other libraries have names for.

use std::fmt;

use crate::AnyBits;

/// An integer or a float. With the feature `half`, `f16` and `bf16` are among them.
pub trait Number: AnyBits + Typed {}

pub trait Typed {
    const TYPE: DataType;
}

/// An element type, as DLPack's `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl DataType {
    pub const INT: u8 = 0;
    pub const UINT: u8 = 1;
    pub const FLOAT: u8 = 2;
    pub const BFLOAT: u8 = 4;
    const COMPLEX: u8 = 5;
    const BOOL: u8 = 6;
}

/// The name that NumPy and PyTorch use.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, bits, lanes } = *self;
        match code {
            Self::INT => write!(f, "int{bits}"),
            Self::UINT => write!(f, "uint{bits}"),
            Self::FLOAT => write!(f, "float{bits}"),
            Self::BFLOAT => write!(f, "bfloat{bits}"),
            Self::COMPLEX => write!(f, "complex{bits}"),
            Self::BOOL => write!(f, "bool"),
            _ => write!(f, "DLPack type {code} of {bits} bits"),
        }?;
        if lanes == 1 { Ok(()) } else { write!(f, " x {lanes}") }
    }
}

macro_rules! numbers {
    ($($code:ident: $($number:ty),*;)*) => {$($(
        impl Number for $number {}
        impl Typed for $number {
            const TYPE: DataType =
                DataType { code: DataType::$code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }
    )*)*};
}

numbers!(INT: i8, i16, i32, i64; UINT: u8, u16, u32, u64; FLOAT: f32, f64;);
#[cfg(feature = "half")]
numbers!(FLOAT: warpsmith_device::f16; BFLOAT: warpsmith_device::bf16;);
