//! The lanes of a warp, working together.
//!
//! # Safety
//! For each function that takes a `mask`: it has the calling lane, and every lane in it that has
//! not returned makes the same call with the same mask.

#![expect(clippy::missing_safety_doc, reason = "the module says it once for all")]

use half::{bf16, f16};
use warpsmith_device::warp::{Group, Integer};
use warpsmith_device::{hint, sys};
use warpsmith_image::abi::code;

/// What [`warp_reduce`] computes.
pub use warpsmith_device::warp::Reduction as WarpReductionOp;

/// A number that lanes can exchange.
pub trait WarpShuffleValue: sealed::Bits {}

/// A number that lanes can compare. Floats are compared by their bits.
pub trait WarpMatchValue: sealed::Bits {}

/// A number that lanes can combine.
pub trait WarpReduceValue: Integer {}

mod sealed {
    pub trait Bits: Copy {
        fn widen(self) -> u128;
        fn narrow(bits: u128) -> Self;
    }
}

macro_rules! values {
    ($($ty:ident $unsigned:ident),*) => {$(
        impl WarpShuffleValue for $ty {}

        impl sealed::Bits for $ty {
            #[inline(always)]
            fn widen(self) -> u128 {
                $unsigned::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline(always)]
            fn narrow(bits: u128) -> Self {
                Self::from_ne_bytes((bits as $unsigned).to_ne_bytes())
            }
        }
    )*};
}

values!(u8 u8, u16 u16, u32 u32, u64 u64, u128 u128, i8 u8, i16 u16, i32 u32, i64 u64, i128 u128);
values!(f16 u16, bf16 u16, f32 u32, f64 u64);

impl WarpMatchValue for u32 {}
impl WarpMatchValue for u64 {}
impl WarpMatchValue for i32 {}
impl WarpMatchValue for i64 {}
impl WarpMatchValue for f32 {}
impl WarpMatchValue for f64 {}
impl WarpReduceValue for u32 {}
impl WarpReduceValue for i32 {}

/// This thread's number in its warp.
#[inline(always)]
pub fn lane_id() -> u32 {
    sys::lane()
}

/// The lanes that happen to run together at this point.
#[inline(always)]
pub fn activemask() -> u32 {
    sys::active_mask()
}

/// Waits for the lanes, and makes their writes visible to all of them.
#[inline(always)]
pub unsafe fn sync_warp(mask: u32) {
    // SAFETY: the caller's promise.
    unsafe { sys::warp_sync(mask) }
}

/// The lanes whose `predicate` holds.
#[inline(always)]
pub unsafe fn warp_vote_ballot(mask: u32, predicate: bool) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { sys::ballot(mask, predicate) }
}

/// Whether `predicate` holds in any of the lanes.
#[inline(always)]
pub unsafe fn warp_vote_any(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe { warp_vote_ballot(mask, predicate) != 0 }
}

/// Whether `predicate` holds in all the lanes.
#[inline(always)]
pub unsafe fn warp_vote_all(mask: u32, predicate: bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe { !warp_vote_any(mask, !predicate) }
}

/// The lanes whose `value` is this one's.
#[inline(always)]
pub unsafe fn warp_match_any<T: WarpMatchValue>(mask: u32, value: T) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { sys::match_any(mask, value.widen() as u64, const { 8 * size_of::<T>() as u32 }) }
}

/// The lanes, if all of them have the same `value`.
#[inline(always)]
pub unsafe fn warp_match_all<T: WarpMatchValue>(mask: u32, value: T) -> Option<u32> {
    // SAFETY: the caller's promise.
    let (same, all) = unsafe { (warp_match_any(mask, value), warp_vote_ballot(mask, true)) };
    (same == all).then_some(all)
}

/// Combines the lanes' values, on any architecture.
#[inline(always)]
pub unsafe fn warp_reduce<T: WarpReduceValue>(mask: u32, value: T, op: WarpReductionOp) -> T {
    Group::from_mask(mask).reduce_integer(value, op)
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident = $mode:ident, |$lane:pat_param, $by:ident, $width:ident| $in_range:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// Lanes count within runs of `width`. The flag tells whether the source was in range; if
        /// it was not, the value is this lane's own.
        ///
        /// # Panics
        /// Unless `width` is a power of two, at most 32.
        #[inline(always)]
        #[track_caller]
        pub unsafe fn $name<T: WarpShuffleValue>(mask: u32, value: T, $by: u32, $width: u32) -> (T, bool) {
            assert!(
                $width.is_power_of_two() && $width <= 32,
                "a shuffle's width must be a power of two, at most 32"
            );
            let ($lane, mut bits) = (lane_id(), 0);
            // The hardware reads only five bits of it.
            let $by = $by % 32;
            for word in 0..size_of::<T>().div_ceil(4) {
                hint::unroll_fully();
                let own = (value.widen() >> (32 * word)) as u32;
                // SAFETY: the caller's promise, and the width was checked.
                let other = unsafe { sys::shuffle(code::$mode, mask, own, $by, $width) };
                bits |= u128::from(other) << (32 * word);
            }
            (T::narrow(bits), $in_range)
        }
    )*};
}

shuffles! {
    /// The `value` of the lane `delta` after this one.
    warp_shuffle_down = SHUFFLE_DOWN, |lane, delta, width| lane % width + delta < width;
    /// The `value` of the lane `delta` before this one.
    warp_shuffle_up = SHUFFLE_UP, |lane, delta, width| lane % width >= delta;
    /// The `value` of the lane `idx`.
    warp_shuffle_idx = SHUFFLE_INDEX, |_, idx, width| true;
    /// The `value` of the lane whose number differs from this one's in `lane_mask`.
    warp_shuffle_xor = SHUFFLE_XOR, |lane, lane_mask, width| lane ^ lane_mask <= lane | (width - 1);
}
