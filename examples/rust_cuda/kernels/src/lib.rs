//! Kernels as rust-cuda's users write them. The crate does not even say `no_std`.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

use cuda_std::atomic::AtomicF32;
use cuda_std::prelude::*;
use cuda_std::{address_space, externally_visible, gpu_only, warp};

/// The side of the square that a block of `matmul` computes.
pub const TILE: usize = 16;

/// Sets `c` to `a + b`.
///
/// # Safety
/// `c` has room for as many elements as `a`.
#[kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn add(a: &[f32], b: &[f32], c: *mut f32) {
    let i = thread::index_1d() as usize;
    if i < a.len() {
        // SAFETY: the element exists, and no other thread has this index.
        unsafe { *c.add(i) = a[i] + b[i] };
    }
}

/// Sets `c` to `scale` times the product of `a` and `b`.
///
/// # Safety
/// Each is `n` by `n`, and a block is `TILE` by `TILE`.
#[kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn matmul(a: &[f32], b: &[f32], c: *mut f32, n: usize, scale: f32) {
    type Tile = [[MaybeUninit<f32>; TILE]; TILE];
    #[address_space(shared)]
    static mut LEFT: Tile = [[MaybeUninit::uninit(); TILE]; TILE];
    #[address_space(shared)]
    static mut RIGHT: Tile = [[MaybeUninit::uninit(); TILE]; TILE];

    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let [col, row] = thread::index_2d().to_array().map(|axis| axis as usize);
    let at = |m: &[f32], row, col| if row < n && col < n { m[row * n + col] } else { 0.0 };
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        // SAFETY: each thread writes its own places, and barriers part the writes from the reads.
        unsafe {
            LEFT[y][x] = MaybeUninit::new(at(a, row, start + x));
            RIGHT[y][x] = MaybeUninit::new(at(b, start + y, col));
            thread::sync_threads();
            sum += (0..TILE)
                .map(|k| LEFT[y][k].assume_init() * RIGHT[k][x].assume_init())
                .sum::<f32>();
            thread::sync_threads();
        }
    }
    if row < n && col < n {
        // SAFETY: the element exists, and is this thread's alone.
        unsafe { *c.add(row * n + col) = scale * sum };
    }
}

/// The weights of `weighted_sum`, which the host finds by name and fills.
#[address_space(constant)]
#[unsafe(no_mangle)]
pub static mut WEIGHTS: [f32; 4] = [0.0; 4];

/// Adds each value, clamped to `bounds` and times its weight, to `total`.
///
/// # Safety
/// A block is whole warps.
#[kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn weighted_sum(values: &[f32], bounds: [f32; 2], total: &AtomicF32) {
    let i = thread::index() as usize;
    // SAFETY: nothing writes the weights during a launch.
    let weight = unsafe { WEIGHTS[i % 4] };
    let sum = sum_in_warp(values.get(i).map_or(0.0, |&value| weight * clamp(value, &bounds)));
    if warp::lane_id() == 0 {
        total.fetch_add(sum, Ordering::Relaxed);
    }
}

#[gpu_only]
fn sum_in_warp(mut value: f32) -> f32 {
    for delta in [16, 8, 4, 2, 1] {
        // SAFETY: all lanes of the warp get here.
        value += unsafe { warp::warp_shuffle_down(u32::MAX, value, delta, 32).0 };
    }
    value
}

/// Stays in the PTX under this name, for other modules to call.
#[externally_visible]
#[unsafe(no_mangle)]
pub extern "C" fn clamp(value: f32, &[low, high]: &[f32; 2]) -> f32 {
    value.max(low).min(high)
}
