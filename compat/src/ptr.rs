//! Pointers and the GPU's address spaces.

/// A kind of memory that a generic pointer can point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// The device's memory.
    Global,
    /// The block's.
    Shared,
    /// The constant bank.
    Constant,
    /// The thread's stack.
    Local,
}

/// The number that `$before`, the name of the space, and `$after` make of a pointer.
macro_rules! in_space {
    ($ptr:ident, $space:ident, $before:literal, $after:literal) => {
        in_space!(@each $ptr, $space, $before, $after:
            Global "global", Shared "shared", Constant "const", Local "local")
    };
    (@each $ptr:ident, $space:ident, $before:literal, $after:literal: $($variant:ident $name:literal),*) => {
        ptx!([$ptr, $space]
            let result: usize;
            match $space {
                // SAFETY: it computes with the address, and touches no memory.
                $(AddressSpace::$variant => unsafe {
                    core::arch::asm!(concat!($before, $name, $after), out(reg64) result, in(reg64) $ptr)
                },)*
            }
            result
        )
    };
}

#[inline(always)]
fn is_in<T>(ptr: *const T, space: AddressSpace) -> usize {
    in_space!(ptr, space, "{{ .reg .pred is; isspacep.", " is, {1}; selp.u64 {0}, 1, 0, is; }}")
}

#[inline(always)]
fn to_specific<T>(ptr: *const T, space: AddressSpace) -> usize {
    in_space!(ptr, space, "cvta.to.", ".u64 {}, {};")
}

#[inline(always)]
fn to_generic<T>(ptr: *const T, space: AddressSpace) -> usize {
    in_space!(ptr, space, "cvta.", ".u64 {}, {};")
}

/// Whether `ptr` points into `address_space`.
///
/// # Safety
/// It is a generic pointer.
#[inline(always)]
pub unsafe fn is_in_address_space<T>(ptr: *const T, address_space: AddressSpace) -> bool {
    is_in(ptr, address_space) != 0
}

/// The address within `address_space`, for inline PTX. Rust cannot read through it.
///
/// # Safety
/// `ptr` is a generic pointer into that space.
#[inline(always)]
pub unsafe fn convert_generic_to_specific_address_space<T>(
    ptr: *const T,
    address_space: AddressSpace,
) -> *const T {
    core::ptr::with_exposed_provenance(to_specific(ptr, address_space))
}

/// The generic pointer for an address within `address_space`.
///
/// # Safety
/// `ptr` is such an address.
#[inline(always)]
pub unsafe fn convert_specific_address_space_to_generic<T>(
    ptr: *const T,
    address_space: AddressSpace,
) -> *const T {
    core::ptr::with_exposed_provenance(to_generic(ptr, address_space))
}
