//! Kernels that would end an ordinary Rust program.

use alloc::boxed::Box;
use core::hint::black_box;
use core::sync::atomic::Ordering::Acquire;

use warpsmith_device::prelude::*;

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// The last thread fails a check, and every thread has a destructor that panics.
#[kernel]
pub fn panicking_drop(values: &[u32]) {
    let _guard = OnDrop(|| panic!("dropped"));
    black_box(values[thread::rank()]);
    block::sync();
    while values.len() < block::size() {
        thread::pause(20);
    }
}

/// Fails a check, with a destructor that waits for ever.
#[kernel]
pub fn waiting_drop(index: usize, flags: &[core::sync::atomic::AtomicU32]) {
    let _guard = OnDrop(|| while flags[0].load(Acquire) == 0 {});
    black_box(&flags[index]);
}

extern "C" fn element(values: &[u32; 1], index: usize) -> u32 {
    values[index]
}

/// Panics where nothing can unwind.
#[kernel]
pub fn cannot_unwind(index: usize, out: &[Global<u32>]) {
    out[0].set(element(&[5], index));
}

/// Asks for `bytes` of the heap.
#[kernel]
pub fn allocate(bytes: usize) {
    black_box(alloc::vec::Vec::<u8>::with_capacity(bytes));
}

fn descend(depth: u64, allocates: bool) -> u64 {
    // Larger than the C library's caches for each thread, so that it takes a lock.
    if allocates {
        black_box(Box::<[u8; 2000]>::new_uninit());
    }
    if depth == 0 { 0 } else { black_box(descend(depth - 1, allocates)) + 1 }
}

/// Recurses to `depth`.
#[kernel]
pub fn recurse(depth: u64, allocates: bool, out: &[Global<u64>]) {
    out[0].set(descend(depth, allocates));
}

/// The operations that [`overflow`] has.
pub const OPERATIONS: u32 = 8;

/// Overflows in the given operation, or in the last only seems to.
#[kernel]
pub fn overflow(operation: u32, most: u32, out: &[Global<u32>]) {
    let least = (most / 2 + 1).cast_signed();
    out[0].set(match operation {
        0 => most + 2,
        1 => 1 - most,
        2 => most * most,
        3 => 1 << most,
        4 => (-least).cast_unsigned(),
        5 => least.abs().cast_unsigned(),
        6 => [most, most].into_iter().sum(),
        _ => {
            most.wrapping_add(2)
                + (least + 1).cast_unsigned()
                + (most.cast_signed() + 1).cast_unsigned()
        }
    });
}

/// The elements of [`large_locals`]' array.
pub const LARGE: usize = 40_000;

/// Has 160 KB of locals, and a second such array made from them.
#[kernel]
pub fn large_locals(index: usize, out: &[Global<u32>]) {
    let mut numbers = [1_u32; LARGE];
    numbers[index] = 20;
    out[thread::index()].set(black_box(&numbers.map(|number| 2 * number))[index]);
}

/// # Safety
/// `address` can be read.
#[kernel]
pub unsafe fn read_at(address: usize, out: &[Global<u32>]) {
    out[0].set(unsafe { core::ptr::with_exposed_provenance::<u32>(address).read_volatile() });
}
