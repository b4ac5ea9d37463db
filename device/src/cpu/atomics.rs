//! The atomic intrinsics on the CPU, where every scope is the whole system.

use core::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering,
};

use warpsmith_image::abi::code;

/// Expands `$body` for the width `$bits`, with `$cell` and `$signed` as the atomics at `$address`.
macro_rules! by_width {
    ($address:ident, $bits:ident, |$cell:ident, $signed:pat_param| $body:expr) => {
        match $bits {
            8 => by_width!(@one AtomicU8 AtomicI8, $address, $cell, $signed, $body),
            16 => by_width!(@one AtomicU16 AtomicI16, $address, $cell, $signed, $body),
            32 => by_width!(@one AtomicU32 AtomicI32, $address, $cell, $signed, $body),
            _ => by_width!(@one AtomicU64 AtomicI64, $address, $cell, $signed, $body),
        }
    };
    (@one $unsigned:ident $with_sign:ident, $address:ident, $cell:ident, $signed:pat_param, $body:expr) => {{
        // SAFETY: the caller vouches for the address.
        let $cell = unsafe { $unsigned::from_ptr($address.cast()) };
        // SAFETY: as above.
        let $signed = unsafe { $with_sign::from_ptr($address.cast()) };
        $body
    }};
}

#[inline(always)]
fn ordering(order: u32) -> Ordering {
    match order {
        code::RELAXED => Ordering::Relaxed,
        code::ACQUIRE => Ordering::Acquire,
        code::RELEASE => Ordering::Release,
        code::ACQ_REL => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

#[inline(always)]
fn load_half(order: u32) -> Ordering {
    match order {
        code::RELEASE => Ordering::Relaxed,
        code::ACQ_REL => Ordering::Acquire,
        _ => ordering(order),
    }
}

#[inline]
fn observe(address: *mut u8, seen: u64) {
    super::Current::with(|current| current.block().map(|block| block.polled(address.addr(), seen)));
}

#[inline(always)]
pub unsafe fn atomic_load(address: *mut u8, bits: u32, order: u32, _scope: u32) -> u64 {
    let value = by_width!(address, bits, |cell, _| cell.load(ordering(order)) as _);
    observe(address, value);
    value
}

#[inline(always)]
pub unsafe fn atomic_store(address: *mut u8, bits: u32, value: u64, order: u32, _scope: u32) {
    by_width!(address, bits, |cell, _| cell.store(value as _, ordering(order)))
}

#[inline(always)]
pub unsafe fn atomic_update(
    address: *mut u8,
    bits: u32,
    op: u32,
    value: u64,
    order: u32,
    _scope: u32,
) -> u64 {
    let float_sum = |old: u64| match bits {
        32 => (f32::from_bits(old as u32) + f32::from_bits(value as u32)).to_bits().into(),
        _ => (f64::from_bits(old) + f64::from_bits(value)).to_bits(),
    };
    let (failure, order) = (load_half(order), ordering(order));
    let old: u64 = by_width!(address, bits, |cell, signed| match op {
        code::SWAP => cell.swap(value as _, order),
        code::ADD => cell.fetch_add(value as _, order),
        code::SUB => cell.fetch_sub(value as _, order),
        code::AND => cell.fetch_and(value as _, order),
        code::OR => cell.fetch_or(value as _, order),
        code::XOR => cell.fetch_xor(value as _, order),
        code::MIN => cell.fetch_min(value as _, order),
        code::MAX => cell.fetch_max(value as _, order),
        code::SIGNED_MIN => signed.fetch_min(value as _, order).cast_unsigned(),
        code::SIGNED_MAX => signed.fetch_max(value as _, order).cast_unsigned(),
        _ => cell.update(order, failure, |old| float_sum(old as _) as _),
    } as _);
    // Counting is seldom waiting, and neither is offering ever new values.
    if !matches!(op, code::ADD | code::SUB | code::FLOAT_ADD) || value == 0 {
        observe(address, old ^ value.rotate_left(32));
    }
    old
}

#[inline(always)]
pub unsafe fn atomic_cas(
    address: *mut u8,
    bits: u32,
    current: u64,
    new: u64,
    order: u32,
    _scope: u32,
) -> u64 {
    let old = by_width!(address, bits, |cell, _| {
        let result =
            cell.compare_exchange(current as _, new as _, ordering(order), load_half(order));
        result.unwrap_or_else(|old| old) as _
    });
    observe(address, old);
    old
}

#[inline(always)]
pub fn fence(order: u32, _scope: u32) {
    core::sync::atomic::fence(ordering(order));
}
