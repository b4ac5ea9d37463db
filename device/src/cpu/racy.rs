//! Copies that other system threads may race with, made of relaxed atomics.

use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::AnyBits;
use crate::plain::Words;

/// Expands `$body` for each unit of a `T`, as wide as its alignment allows.
macro_rules! each_unit {
    ($shared:ident, $private:ident, |$cell:ident, $unit:ident| $body:expr) => {
        match align_of::<T>() {
            1 => each_unit!(@of AtomicU8 u8, $shared, $private, $cell, $unit, $body),
            2 => each_unit!(@of AtomicU16 u16, $shared, $private, $cell, $unit, $body),
            4 => each_unit!(@of AtomicU32 u32, $shared, $private, $cell, $unit, $body),
            _ => each_unit!(@of AtomicU64 u64, $shared, $private, $cell, $unit, $body),
        }
    };
    (@of $atomic:ident $int:ident, $shared:ident, $private:ident, $cell:ident, $unit:ident, $body:expr) => {
        for i in 0..size_of::<T>() / size_of::<$int>() {
            let $cell = $atomic::from_ptr($shared.cast::<$int>().add(i));
            let $unit = $private.cast::<$int>().add(i);
            $body;
        }
    };
}

/// # Safety
/// `source` is valid and aligned, and whatever races with this is a `read` or a `write` of a `T`.
#[inline(always)]
pub unsafe fn read<T: AnyBits>(source: *mut T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let target = value.as_mut_ptr();
    // SAFETY: the caller's promise; the units fill `value`, and any bits are a `T`.
    unsafe {
        each_unit!(source, target, |cell, unit| unit.write(cell.load(Relaxed)));
        value.assume_init()
    }
}

/// # Safety
/// As for [`read`].
#[inline(always)]
pub unsafe fn write<T: AnyBits>(target: *mut T, value: T) {
    let mut words = Words::uninit();
    words.set(value);
    let source = &raw const words;
    // SAFETY: the caller's promise; `words` starts with the value, all of its bytes initialised.
    unsafe { each_unit!(target, source, |cell, unit| cell.store(unit.read(), Relaxed)) }
}
