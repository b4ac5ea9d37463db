//! `wgmma` as the PTX manual describes it, by which the CPU tests the descriptors. It waits for nothing.

use super::super::left::Reads;
use super::super::{Factor, STEP};
use super::{Operands, width};
use crate::tile::layout::{self, Place};
use crate::tile::{E4m3, E5m2, Tf32};
use crate::{bf16, f16, sys, thread, warp};

pub trait Instructions: Sized {
    /// # Safety
    /// As for [`start`](super::start), with `width(COLS) / 2` sums.
    unsafe fn wgmma<A: Reads<Self>, const COLS: usize, const B_IS_K_MAJOR: bool>(
        sums: *mut u32,
        operands: Operands,
    );
}

macro_rules! instructions {
    ($($ty:ty),*) => {$(
        impl Instructions for $ty {
            unsafe fn wgmma<A: Reads<Self>, const COLS: usize, const B_IS_K_MAJOR: bool>(
                sums: *mut u32,
                operands: Operands,
            ) {
                // SAFETY: the caller's promise.
                let sums = unsafe { core::slice::from_raw_parts_mut(sums.cast(), width::<Self>(COLS) / 2) };
                step::<Self>(sums, operands, A::IS_SHARED.then_some(A::IS_K_MAJOR), B_IS_K_MAJOR);
            }
        }
    )*};
}

instructions!(f16, bf16, Tf32, E4m3, E5m2, i8);

/// `a_is_k_major` is `None` if the left side is in registers.
fn step<T: Factor>(
    sums: &mut [T::Sum],
    it: Operands,
    a_is_k_major: Option<bool>,
    b_is_k_major: bool,
) {
    let place = Place::of(thread::rank() % 128);
    let quad = [0, 1, 2, 3].map(|at| warp::shuffle(it.a_words, warp::lane() & !3 | at));
    for (slot, sum) in sums.iter_mut().enumerate() {
        if !it.adds {
            *sum = crate::AnyBits::from_words(|| 0);
        }
        for depth in 0..STEP / size_of::<T>() {
            let byte = depth * size_of::<T>();
            let word = quad[byte / 4 % 4][byte / 16 * 2 + layout::half(slot)];
            let a = match a_is_k_major {
                Some(is_k_major) => read(it.a, is_k_major, place.row(slot), depth),
                None => T::from_words(|| word >> (byte % 4 * 8)),
            };
            *sum = T::multiply_add(*sum, a, read(it.b, b_is_k_major, place.col(slot), depth));
        }
    }
}

fn read<T: Factor>(descriptor: u64, is_k_major: bool, line: usize, depth: usize) -> T {
    assert_eq!(descriptor >> 46, 1 << 16, "only the 128-byte swizzle is emulated");
    let [start, leading, stride] =
        [0, 16, 32].map(|bit| (descriptor >> bit & 0x3fff) as usize * 16);
    let plain = start
        + match is_k_major {
            true => line / 8 * stride + line % 8 * 128 + depth * size_of::<T>(),
            false => depth / 8 * stride + depth % 8 * 128 + line / 64 * leading + line % 64 * 2,
        };
    let offset = plain ^ (plain >> 3 & 0x70);
    assert!(offset < sys::dynamic_shared_bytes() as usize, "`wgmma` reads beyond shared memory");
    // SAFETY: that was checked, and any bits are a `T`.
    unsafe { sys::dynamic_shared().add(offset).cast::<T>().read() }
}

pub fn address(pointer: *const u8) -> u32 {
    (pointer.addr() - sys::dynamic_shared().addr()) as u32
}

pub fn pin(_: &mut u32) {}
pub unsafe fn fence() {}
pub unsafe fn commit() {}
pub unsafe fn wait() {}
pub unsafe fn finish_earlier() {}
