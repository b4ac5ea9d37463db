//! The record by which the compiler finds a kernel.

use core::marker::{Freeze, PhantomData};

use warpsmith_image::abi::{KernelOptions, ParamKind, Text};
pub use warpsmith_image::abi::{KernelRecord, ParamInfo};
use warpsmith_image::layout::TypeInfo;

/// Classifies a type. Where one of its own constants does not apply, that of [`Otherwise`] does.
pub struct Type<T>(PhantomData<T>);

pub trait Otherwise {
    const IS_POINTER: bool = false;
    const IS_READ_ONLY: bool = false;
}

impl<T> Otherwise for Type<T> {}

impl<T: ?Sized> Type<&T> {
    pub const IS_POINTER: bool = true;
}

impl<T: ?Sized + Freeze> Type<&T> {
    pub const IS_READ_ONLY: bool = true;
}

impl<T: ?Sized> Type<*const T> {
    pub const IS_POINTER: bool = true;
}

impl<T: ?Sized> Type<*mut T> {
    pub const IS_POINTER: bool = true;
}

pub const fn param<T>(name: &'static str, is_pointer: bool, is_read_only: bool) -> ParamInfo {
    let kind = match (is_pointer, is_read_only) {
        (false, _) => ParamKind::Value,
        (true, false) => ParamKind::Aliased,
        (true, true) => ParamKind::Read,
    };
    let (size, align) = (size_of::<T>() as u32, align_of::<T>() as u32);
    ParamInfo {
        name: Text::new(name),
        ty: const { &TypeInfo::opaque::<T>("") },
        size,
        align,
        pointee_align: 1,
        element_size: 1,
        kind,
    }
}

pub const fn record(
    entry: unsafe extern "C" fn(*const *const u8),
    name: &'static str,
    path: &'static str,
    params: &'static [ParamInfo],
) -> KernelRecord {
    KernelRecord {
        entry,
        name: Text::new(name),
        instance: Text::new(path),
        package: Text::new(""),
        cfgs: Text::new(""),
        params: params.as_ptr(),
        param_count: params.len(),
        fingerprint: 0,
        options: KernelOptions { flags: KernelOptions::FOREIGN_ABI, ..KernelOptions::NONE },
        lean_entry: None,
    }
}

/// # Safety
/// `args` are an entry's, and its parameter `index` is a `T`.
#[inline(always)]
pub unsafe fn argument<T>(args: *const *const u8, index: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { args.add(index).read().cast::<T>().read() }
}

/// Safe code could write to a cell, and a write to constant memory is a fault.
pub const fn require_no_cell<T: Freeze>() {}
