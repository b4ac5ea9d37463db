//! Atomic operations through pointers, with the scope in the name and the ordering as an argument.
//!
//! # Safety
//! For each function that takes a pointer: it is valid and aligned, and every access that may race
//! with this one is atomic, and made by a thread within the scope.

#![expect(clippy::missing_safety_doc, reason = "the module says it once for all")]

use core::sync::atomic::Ordering;

use pastey::paste;
use warpsmith_device::Atomic;
use warpsmith_device::atomic::{Block, Device, System, fence};

macro_rules! fences {
    ($scope:ident $Scope:ident) => {paste! {
        #[doc = concat!("Orders this thread's accesses as its ", stringify!($scope), " sees them.")]
        #[inline(always)]
        pub fn [<$scope _thread_fence>](ordering: Ordering) {
            if ordering != Ordering::Relaxed {
                fence::<$Scope>(ordering);
            }
        }
    }};
}

macro_rules! loads_and_stores {
    ($scope:ident $Scope:ident $($bits:literal $word:ident)*) => {$(paste! {
        /// Reads a word.
        #[inline(always)]
        #[track_caller]
        pub unsafe fn [<atomic_load_ $bits _ $scope>](ptr: *const $word, ordering: Ordering) -> $word {
            // SAFETY: the caller's promise.
            unsafe { Atomic::<_, $Scope>::from_ptr(ptr.cast_mut()) }.load(ordering)
        }

        /// Writes a word.
        #[inline(always)]
        #[track_caller]
        pub unsafe fn [<atomic_store_ $bits _ $scope>](ptr: *mut $word, ordering: Ordering, val: $word) {
            // SAFETY: the caller's promise.
            unsafe { Atomic::<_, $Scope>::from_ptr(ptr) }.store(val, ordering);
        }
    })*};
}

/// Updates of a `$ty` that treat its bits as a `$word`.
macro_rules! updates {
    ($scope:ident $Scope:ident $ty:ident as $word:ident: $($op:ident $method:ident),*) => {$(paste! {
        #[doc = concat!("[`Atomic::", stringify!($method), "`]: gives the old value.")]
        #[inline(always)]
        pub unsafe fn [<atomic_fetch_ $op _ $ty _ $scope>](ptr: *mut $ty, ordering: Ordering, val: $ty) -> $ty {
            // SAFETY: the caller's promise.
            let cell = unsafe { Atomic::<$word, $Scope>::from_ptr(ptr.cast()) };
            let old = cell.$method($word::from_ne_bytes(val.to_ne_bytes()), ordering);
            $ty::from_ne_bytes(old.to_ne_bytes())
        }
    })*};
}

macro_rules! types {
    ($scope:ident $Scope:ident $($ty:ident $word:ident [$($extreme:ident $method:ident),*])*) => {$(
        updates!($scope $Scope $ty as $ty: add fetch_add, sub fetch_sub, exch swap $(, $extreme $method)*);
        updates!($scope $Scope $ty as $word: and fetch_and, or fetch_or, xor fetch_xor);

        paste! {
            /// Writes `new` if the value has the bits of `current`, and gives the old value.
            #[inline(always)]
            pub unsafe fn [<atomic_compare_and_swap_ $ty _ $scope>](
                ptr: *mut $ty,
                current: $ty,
                new: $ty,
                ordering: Ordering,
            ) -> $ty {
                // SAFETY: the caller's promise.
                let cell = unsafe { Atomic::<_, $Scope>::from_ptr(ptr) };
                cell.compare_exchange(current, new, ordering).unwrap_or_else(|old| old)
            }
        }
    )*};
}

each_scope!(fences);
each_scope!(loads_and_stores 32 u32 64 u64);
each_scope! { types
    u32 u32 [min fetch_min, max fetch_max]
    u64 u64 [min fetch_min, max fetch_max]
    i32 u32 [min fetch_min, max fetch_max]
    i64 u64 [min fetch_min, max fetch_max]
    f32 u32 []
    f64 u64 []
}
