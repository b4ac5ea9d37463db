//! The functions of [`mid`], with the ordering in the name too. `volatile` means relaxed.
//!
//! # Safety
//! As in [`mid`].

#![expect(clippy::missing_safety_doc, reason = "the module says it once for all")]

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use pastey::paste;

use super::mid;

/// A function whose name is made of `$name`'s parts, and which calls that of `mid`.
macro_rules! forward {
    ([$($name:tt)*]($($arg:ident: $ty:ty),*) $(-> $output:ty)? = [$($target:tt)*]($($passed:expr),*)) => {paste! {
        #[doc = concat!("[`mid::", stringify!([<$($target)*>]), "`] with `", stringify!($($passed),*), "`.")]
        #[inline(always)]
        pub unsafe fn [<$($name)*>]($($arg: $ty),*) $(-> $output)? {
            #[allow(unused_unsafe)]
            // SAFETY: the caller's promise.
            unsafe { mid::[<$($target)*>]($($passed),*) }
        }
    }};
}

macro_rules! fences {
    ($scope:ident $_:ident) => {
        forward!([membar_ $scope]() = [$scope _thread_fence](SeqCst));
        forward!([fence_sc_ $scope]() = [$scope _thread_fence](SeqCst));
        forward!([fence_acqrel_ $scope]() = [$scope _thread_fence](AcqRel));
    };
}

macro_rules! loads_and_stores {
    ($scope:ident $_:ident $bits:literal $word:ident) => {
        loads_and_stores!(@each $scope $bits $word:
            relaxed Relaxed relaxed Relaxed, volatile Relaxed volatile Relaxed, acquire Acquire release Release);
    };
    (@each $scope:ident $bits:literal $word:ident: $($load:ident $Load:ident $store:ident $Store:ident),*) => {$(
        forward!([atomic_load_ $load _ $bits _ $scope](ptr: *const $word) -> $word
            = [atomic_load_ $bits _ $scope](ptr, $Load));
        forward!([atomic_store_ $store _ $bits _ $scope](ptr: *mut $word, val: $word)
            = [atomic_store_ $bits _ $scope](ptr, $Store, val));
    )*};
}

macro_rules! updates {
    ($scope:ident $_:ident $kind:ident $($ty:ident)*) => {$(
        updates!(@$kind $scope $ty relaxed Relaxed);
        updates!(@$kind $scope $ty acquire Acquire);
        updates!(@$kind $scope $ty release Release);
        updates!(@$kind $scope $ty acqrel AcqRel);
        updates!(@$kind $scope $ty volatile Relaxed);
    )*};
    (@float $scope:ident $ty:ident $order:ident $Order:ident) => {
        updates!(@each $scope $ty $order $Order: add sub and or xor exch);
        forward!([atomic_fetch_cas_ $order _ $ty _ $scope](ptr: *mut $ty, current: $ty, new: $ty) -> $ty
            = [atomic_compare_and_swap_ $ty _ $scope](ptr, current, new, $Order));
    };
    (@integer $scope:ident $ty:ident $order:ident $Order:ident) => {
        updates!(@float $scope $ty $order $Order);
        updates!(@each $scope $ty $order $Order: min max);
        forward!([atomic_fetch_inc_ $order _ $ty _ $scope](ptr: *mut $ty) -> $ty
            = [atomic_fetch_add_ $ty _ $scope](ptr, $Order, 1));
        forward!([atomic_fetch_dec_ $order _ $ty _ $scope](ptr: *mut $ty) -> $ty
            = [atomic_fetch_sub_ $ty _ $scope](ptr, $Order, 1));
    };
    (@each $scope:ident $ty:ident $order:ident $Order:ident: $($op:ident)*) => {$(
        forward!([atomic_fetch_ $op _ $order _ $ty _ $scope](ptr: *mut $ty, val: $ty) -> $ty
            = [atomic_fetch_ $op _ $ty _ $scope](ptr, $Order, val));
    )*};
}

each_scope!(fences);
each_scope!(loads_and_stores 32 u32);
each_scope!(loads_and_stores 64 u64);
each_scope!(updates integer u32 u64 i32 i64);
each_scope!(updates float f32 f64);
