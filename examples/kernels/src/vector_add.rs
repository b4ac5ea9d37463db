//! The kernel of `vector_add`.

use warpsmith_device::prelude::*;

/// Sets `c` to `a + b`.
#[kernel]
pub fn vector_add(a: &[f32], b: &[f32], c: Disjoint<f32>) {
    for (i, c) in c {
        *c = a[i] + b[i];
    }
}
