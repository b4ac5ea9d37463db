//! The kernels of the smoke tests.

#![no_std]

use warpsmith_device::prelude::*;

/// Adds `a * x` to `y`.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

/// Writes which of its two compilations this is.
#[kernel]
pub fn compiled_for_gpu(out: Disjoint<u32>) {
    for (_, out) in out {
        *out = cfg!(target_os = "cuda").into();
    }
}
