//! Atomic floats, and atomic operations through pointers. For integers, `core`'s atomics work.

/// Calls `$define!` with each scope's name and type, and then `$rest`.
macro_rules! each_scope {
    ($define:ident $($rest:tt)*) => {
        $define!(block Block $($rest)*);
        $define!(device Device $($rest)*);
        $define!(system System $($rest)*);
    };
}

pub mod intrinsics;
pub mod mid;

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering;

use pastey::paste;

macro_rules! cells {
    ($($name:ident: $float:ident, $bits:literal, $scope:ident $(, $unsafety:ident)?;)*) => {$(paste! {
        #[doc = concat!("An `", stringify!($float), "` that is atomic among the threads of a ", stringify!($scope), ".")]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$float>);

        // SAFETY: all access is atomic, or else unsafe.
        unsafe impl Sync for $name {}

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self(UnsafeCell::new(value))
            }

            /// The value.
            pub fn into_inner(self) -> $float {
                self.0.into_inner()
            }

            cells!(@method [$($unsafety)?] "Reads the value.", load(this; order) -> $float {
                $float::from_bits(mid::[<atomic_load_ $bits _ $scope>](this.cast(), order))
            });
            cells!(@method [$($unsafety)?] "Writes the value.", store(this, val: $float; order) -> () {
                mid::[<atomic_store_ $bits _ $scope>](this.cast(), order, val.to_bits())
            });
            cells!(@fetch [$($unsafety)?] $float $scope: add sub and or xor);
        }
    })*};
    (@fetch $unsafety:tt $float:ident $scope:ident: $($op:ident)*) => {$(paste! {
        cells!(@method $unsafety "Combines `val` with the value, and gives the old one.",
            [<fetch_ $op>](this, val: $float; order) -> $float {
                mid::[<atomic_fetch_ $op _ $float _ $scope>](this, order, val)
            }
        );
    })*};
    (@method [$($unsafety:ident)?] $doc:literal,
        $name:ident($this:ident $(, $val:ident: $ty:ty)?; $order:ident) -> $output:ty { $body:expr }
    ) => {
        #[doc = $doc]
        $(#[doc = concat!("\n# Safety\nIt is ", stringify!($unsafety), " to use one cell from two blocks at once.")])?
        #[inline(always)]
        #[track_caller]
        pub $($unsafety)? fn $name(&self, $($val: $ty,)? $order: Ordering) -> $output {
            let $this = self.0.get();
            // SAFETY: the cell is valid and aligned.
            unsafe { $body }
        }
    };
}

cells! {
    AtomicF32: f32, 32, device;
    AtomicF64: f64, 64, device;
    SystemAtomicF32: f32, 32, system;
    SystemAtomicF64: f64, 64, system;
    BlockAtomicF32: f32, 32, block, unsafe;
    BlockAtomicF64: f64, 64, block, unsafe;
}
