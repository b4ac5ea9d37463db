//! The lanes of one warp, exchanging values without memory.
//!
//! Each function here waits for all the lanes of the warp that have not returned; [`Group`] does
//! the same for some of them. A value read from a lane that takes no part is arbitrary, and the
//! checker reports it.

mod group;

pub use group::{Group, Integer, Reduction};

use crate::{AnyBits, sys, thread};

/// The lanes in a warp: 32 on NVIDIA's GPUs and on the CPU, perhaps fewer through Vulkan.
#[inline(always)]
pub fn size() -> usize {
    sys::warp_size() as usize
}

/// This thread's number in its warp.
#[inline(always)]
pub fn lane() -> usize {
    sys::lane() as usize
}

/// This warp's number in its block.
#[inline(always)]
pub fn rank() -> usize {
    thread::rank() / size()
}

/// The lanes that happen to run together at this point, one bit each. It can differ between runs.
#[inline(always)]
pub fn active_mask() -> u32 {
    sys::active_mask()
}

macro_rules! whole_warp {
    ($(fn $name:ident$(<$t:ident: $bound:path>)?($($arg:ident: $ty:ty),*) $(-> $output:ty)?;)*) => {$(
        #[doc = concat!("[`Group::", stringify!($name), "`] over the whole warp.")]
        #[inline(always)]
        pub fn $name$(<$t: $bound>)?($($arg: $ty),*) $(-> $output)? {
            Group::warp().$name($($arg),*)
        }
    )*};
}

whole_warp! {
    fn sync();
    fn shuffle<T: AnyBits>(value: T, lane: usize) -> T;
    fn shuffle_up<T: AnyBits>(value: T, distance: usize) -> T;
    fn shuffle_down<T: AnyBits>(value: T, distance: usize) -> T;
    fn shuffle_xor<T: AnyBits>(value: T, bits: usize) -> T;
    fn ballot(predicate: bool) -> u32;
    fn any(predicate: bool) -> bool;
    fn all(predicate: bool) -> bool;
    fn match_any<T: AnyBits>(value: T) -> u32;
    fn match_all<T: AnyBits>(value: T) -> bool;
    fn reduce<T: AnyBits>(value: T, op: impl Fn(T, T) -> T) -> T;
    fn reduce_integer<T: Integer>(value: T, reduction: Reduction) -> T;
    fn inclusive_scan<T: AnyBits>(value: T, op: impl Fn(T, T) -> T) -> T;
}

/// The sum of the lanes' values.
#[inline(always)]
pub fn sum<T: AnyBits + core::ops::Add<Output = T>>(value: T) -> T {
    reduce(value, |a, b| a + b)
}
