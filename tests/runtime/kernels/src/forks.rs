//! Kernels that use a crate which has other code for the host. For a GPU, `pad` changes nothing.

use core::sync::atomic::AtomicU32;

use forked::pad;
use warpsmith_device::prelude::*;

const WIDTH: u32 = 10 * forked::LANES;
const IS_GPU_CODE: u32 = cfg!(target_os = "cuda") as u32;

static LAST: Atomic<u32> = Atomic::new(0);

#[kernel]
pub fn padded(values: Disjoint<u32>) {
    for (_, value) in values {
        *value = pad(*value);
    }
}

#[kernel]
pub fn width(out: &[Global<u32>]) {
    out[0].set(WIDTH);
}

#[kernel]
pub fn unrelated(out: &[Global<u32>]) {
    out[0].set(IS_GPU_CODE);
}

#[kernel]
pub fn put(value: u32) {
    LAST.store(pad(value), Ordering::Relaxed);
}

#[kernel]
pub fn get(out: &[Global<u32>]) {
    out[0].set(LAST.load(Ordering::Relaxed));
}

#[inline(never)]
fn position() -> [u32; 2] {
    [thread::index() as u32, block::idx().x as u32]
}

/// Reverses each block's values, adds their sum, and counts the threads.
#[kernel(block = 64)]
pub fn together(values: &[u32], count: &[Atomic<u32>], out: Disjoint<[u32; 4]>) {
    let tile = shared![u32; 64];
    let (rank, own) = (thread::rank(), pad(values[thread::index()]));
    tile[rank].set(own);
    block::sync();
    count[0].fetch_add(1, Ordering::Relaxed);
    let found = [tile[63 - rank].get(), block::sum(own), position()[0], position()[1]];
    for (_, out) in out {
        *out = found;
    }
}

#[kernel]
pub fn maths(x: f32, out: &[Global<[f32; 6]>]) {
    let x = x * pad(1) as f32;
    out[0].set([
        x.sin_cos().1,
        x.powf(1.5),
        x.round_ties_even(),
        math::erf(x),
        math::fast::exp2(x),
        x % 2.0,
    ]);
}

#[kernel]
pub fn pick(indices: &[u32], values: &[u32], out: Disjoint<u32>) {
    for (i, out) in out {
        *out = values[pad(indices[i]) as usize];
    }
}

#[kernel]
pub fn checked(a: u32, b: u32, out: &[Global<u32>]) {
    debug_assert!(a != 3, "it is {a}");
    out[0].set(pad(a) + b);
}

/// The first thread waits for the last, by an atomic that the device cannot see.
#[kernel(block = 64)]
pub fn wait_for_last(out: &[Global<u32>]) {
    static FLAG: AtomicU32 = AtomicU32::new(0);
    if thread::rank() == 63 {
        FLAG.store(pad(5), Ordering::Release);
    } else if thread::rank() == 0 {
        while FLAG.load(Ordering::Acquire) == 0 {}
        out[0].set(FLAG.swap(0, Ordering::Relaxed));
    }
}

fn descend(depth: u32) -> u32 {
    let frame = core::hint::black_box([depth; 64]);
    if depth == 0 { 0 } else { descend(pad(depth - 1)) + frame[depth as usize % 64] % 2 }
}

#[kernel]
pub fn deep(depth: u32, out: &[Global<u32>]) {
    out[0].set(descend(depth));
}

#[kernel]
pub fn only_for_cards(value: u32) {
    if pad(value) == 1 {
        #[cfg(target_os = "cuda")]
        // SAFETY: it only counts an event.
        unsafe {
            core::arch::asm!("pmevent 0;")
        };
    }
}
