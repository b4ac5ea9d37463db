//! Unsafe kernels that go where they must not.

use warpsmith_device::prelude::*;

/// The last thread reads one element too far.
#[kernel]
pub unsafe fn one_past_the_end<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let i = thread::index();
    if !MENDED || i + 1 < input.len() {
        out[i].set(unsafe { *input.get_unchecked(i + 1) }); // fault
    }
}

/// The launch has more threads than there are elements.
#[kernel]
pub unsafe fn unguarded_tail<const MENDED: bool>(out: *mut u32, len: usize) {
    if !MENDED || thread::index() < len {
        unsafe { out.add(thread::index()).write(1) }; // fault
    }
}

/// A stencil reads before the first element.
#[kernel]
pub unsafe fn before_the_start<const MENDED: bool>(input: *const u32, out: &[Global<u32>]) {
    let i = thread::index();
    if !MENDED || i > 0 {
        out[i].set(unsafe { input.add(i).sub(1).read() }); // fault
    }
}

/// Leaves its slice, but not the buffer of which that is a part.
#[kernel]
pub unsafe fn out_of_the_slice<const MENDED: bool>(part: &[u32], out: &[Global<u32>]) {
    let i = thread::index();
    if !MENDED || i < part.len() {
        out[i].set(unsafe { *part.get_unchecked(i) }); // fault
    }
}

/// Runs off one shared array, to where a GPU has the next.
#[kernel]
pub unsafe fn into_the_next_array<const MENDED: bool>(out: &[Global<u32>]) {
    let first = shared![u32; 32];
    let (second, t) = (shared![u32; 64], thread::rank());
    second[t].set(2);
    block::sync();
    if !MENDED || t < 32 {
        unsafe { first.get_unchecked(t) }.set(1); // fault
    }
    block::sync();
    out[t].set(first[t % 32].get() + second[63 - t].get());
}

/// Takes the launch's bytes of shared memory for as many elements.
#[kernel]
pub unsafe fn short_dynamic_memory<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; ..], thread::rank());
    let slot = if MENDED { t } else { 4 * t };
    unsafe { slots.get_unchecked(slot) }.set(1); // fault
    block::sync();
    out[t].set(slots[t].get());
}

/// Runs off an array of its own.
#[kernel]
pub unsafe fn local_overflow<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let (mut counts, t) = ([0; 8], thread::rank());
    let bin = input[t] as usize % if MENDED { 8 } else { 9 };
    unsafe { *counts.get_unchecked_mut(bin) += 1 }; // fault
    out[t].set(counts[t % 8]);
}

/// Follows an address that is null.
#[kernel]
pub unsafe fn null_link<const MENDED: bool>(zeros: &[u32], out: &[Global<u32>]) {
    let link = core::ptr::with_exposed_provenance::<u32>(zeros[0] as usize);
    if !MENDED || !link.is_null() {
        out[0].set(unsafe { link.read() }); // fault
    }
}

/// Reads a word at an odd byte.
#[kernel]
pub unsafe fn odd_address<const MENDED: bool>(input: *const u32, at: usize, out: &[Global<u32>]) {
    let word = unsafe { input.byte_add(at) };
    out[0].set(unsafe { if MENDED { word.read_unaligned() } else { word.read() } }); // fault
}

/// Writes a pair of words where only one is aligned.
#[kernel]
pub unsafe fn misaligned_pair<const MENDED: bool>(out: &[Global<u32>]) {
    let (slots, t) = (shared![u32; 128], thread::rank());
    let start = if MENDED { 2 * t } else { 3 * t };
    unsafe { slots[start].as_ptr().cast::<u64>().write(t as u64) }; // fault
    block::sync();
    out[t].set(slots[start].get());
}

/// Reads through a pointer to a buffer that has been dropped.
#[kernel]
pub unsafe fn stale_pointer<const MENDED: bool>(
    stale: *const u32,
    live: &[u32],
    out: &[Global<u32>],
) {
    let source = if MENDED { live.as_ptr() } else { stale };
    out[thread::rank()].set(unsafe { source.add(thread::rank()).read() }); // fault
}

/// Reads a box that it has dropped.
#[kernel]
pub unsafe fn dropped_box<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let values = alloc::vec::Vec::from(&input[..8]);
    let start = core::hint::black_box(values.as_ptr());
    let kept = MENDED.then_some(values);
    out[0].set(unsafe { start.add(3).read() }); // fault
    drop(kept);
}

/// Writes to a buffer that it was given to read.
#[kernel]
pub unsafe fn write_to_input<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let target = if MENDED { out[0].as_ptr() } else { input.as_ptr().cast_mut() };
    unsafe { target.write_volatile(9) }; // fault
}

twins! {
    one_past_the_end, unguarded_tail, before_the_start, out_of_the_slice, into_the_next_array,
    short_dynamic_memory, local_overflow, null_link, odd_address, misaligned_pair, stale_pointer,
    dropped_box, write_to_input,
}
