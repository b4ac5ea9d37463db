//! The kernels of the `runtime` suite.

use warpsmith_device::prelude::*;

/// A light kernel with typical arguments.
#[kernel]
pub fn scale_add(a: u32, x: &[u32], y: Disjoint<u32>) {
    for (i, y) in y {
        *y = y.wrapping_mul(a).wrapping_add(x[i]);
    }
}

/// Work whose length can be set.
#[kernel]
pub fn stir(rounds: u32, words: Disjoint<u32>) {
    for (_, word) in words {
        *word = (0..rounds).fold(*word, |word, _| (word ^ word >> 15).wrapping_mul(0x2c1b_3c6d));
    }
}
