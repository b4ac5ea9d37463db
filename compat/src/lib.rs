//! The API of rust-cuda's `cuda_std`, so that its kernel crates build with Warpsmith unchanged.
//!
//! ```toml
//! cuda_std = { package = "warpsmith-cuda-std", version = "0.1" }
//! ```
//!
//! Its kernels are `unsafe`, and are launched by name from plain PTX. New code is better off with
//! `warpsmith-device`.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, freeze))]

extern crate alloc;

/// Runs the PTX, or on the host panics, having used the values in brackets.
macro_rules! ptx {
    ([$($used:ident),*] $($asm:tt)*) => {{
        #[cfg(not(target_arch = "nvptx64"))]
        {
            $(let _ = $used;)*
            $crate::only_on_the_gpu()
        }
        #[cfg(target_arch = "nvptx64")]
        { $($asm)* }
    }};
}

pub mod atomic;
pub mod float;
mod float_ext;
pub mod intrinsics;
pub mod mem;
pub mod misc;
pub mod ptr;
#[cfg(target_arch = "nvptx64")]
mod record;
pub mod thread;
pub mod warp;

#[doc(no_inline)]
pub use core::{assert_eq, assert_ne};

pub use float::GpuFloat;
pub use float_ext::FloatExt;
pub use half::{bf16, f16};
#[cfg(feature = "vek")]
pub use vek;
#[doc(no_inline)]
pub use warpsmith_device::{print, println};
#[doc(inline)]
pub use warpsmith_macros::{
    cuda_std_address_space as address_space, cuda_std_externally_visible as externally_visible,
    cuda_std_gpu_only as gpu_only, cuda_std_kernel as kernel,
};
pub use {glam, half};

/// Printing and assertions, which take all that `std`'s do.
pub mod io {
    #[doc(no_inline)]
    pub use crate::{assert_eq, assert_ne, print, println};
}

/// Dynamic shared memory. The static kind is a `static mut` under `#[address_space(shared)]`.
pub mod shared {
    /// The start of the launch's dynamic shared memory, aligned to 1024 bytes.
    #[inline(always)]
    pub fn dynamic_shared_mem<T>() -> *mut T {
        warpsmith_device::sys::dynamic_shared().cast()
    }
}

/// What most kernels need.
pub mod prelude {
    #[doc(no_inline)]
    pub use alloc::{
        borrow::ToOwned,
        boxed::Box,
        format,
        rc::Rc,
        string::{String, ToString},
        vec::Vec,
    };

    #[doc(no_inline)]
    pub use crate::{assert_eq, assert_ne, f16, kernel, print, println, thread};
}

#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
fn only_on_the_gpu() -> ! {
    panic!("this function of `cuda_std` exists only on the GPU")
}

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    #[cfg(target_arch = "nvptx64")]
    pub use crate::record::*;

    #[diagnostic::on_unimplemented(
        message = "every thread would own this `{Self}`",
        label = "not `Copy`",
        note = "a kernel's parameters must be `Copy`; write through a raw pointer"
    )]
    pub trait Parameter: Sized {}

    #[diagnostic::do_not_recommend]
    impl<T: Copy> Parameter for T {}

    pub const fn require_copy<T: Parameter>() {}
}
