use core::any::Any;

use crate::Plain;

/// A run of elements in device memory.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    /// The runtime's handle on the allocation, by which it keeps the memory alive and orders work.
    pub memory: &'a (dyn Any + Send + Sync),
    pub address: u64,
    /// In elements.
    pub len: usize,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Memory that a call reads or writes.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub memory: &'a (dyn Any + Send + Sync),
    pub address: u64,
    pub bytes: usize,
    /// The index of the parameter that it was passed to.
    pub param: u32,
    pub access: Access,
}

/// A borrow of device memory that a kernel may read: `&buffer`, or a slice of a buffer.
///
/// # Safety
/// The region holds valid, aligned items, and no work that writes them is queued during `'a`
/// except through this value.
pub unsafe trait Readable<'a> {
    /// The element type.
    type Item: Plain;

    #[doc(hidden)]
    fn region(self) -> Region<'a>;
}

/// A borrow of device memory that a kernel may write: `&mut buffer`, or a mutable slice of one.
///
/// # Safety
/// No work that uses the region is queued during `'a` except through this value.
pub unsafe trait Writable<'a>: Readable<'a> {}

/// Device memory with the shape of a row-major matrix. The launch checks that the shape fits.
#[derive(Clone, Copy, Debug)]
pub struct Shaped<B> {
    pub(super) memory: B,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) stride: Option<usize>,
}

impl<B> Shaped<B> {
    /// `memory` as exactly `rows` rows of `cols` elements.
    pub fn new(memory: B, rows: usize, cols: usize) -> Self {
        Self { memory, rows, cols, stride: None }
    }

    /// The memory, and the stride if one was given.
    #[doc(hidden)]
    pub fn into_parts(self) -> (B, Option<usize>) {
        (self.memory, self.stride)
    }

    /// Starts each row `stride` elements after the one before. Memory may be left over at the end.
    pub fn stride(self, stride: usize) -> Self {
        Self { stride: Some(stride), ..self }
    }

    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }
}
