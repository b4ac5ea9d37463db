//! The kernels of the dot product.

#![no_std]

use warpsmith_device::prelude::*;

/// Sets each of `partials` to the dot product of one block's share of `x` and `y`.
#[kernel(block = 128)]
pub fn partial_dots(x: &[f32], y: &[f32], partials: &[Global<f32>]) {
    let own: f32 = thread::indices(x.len()).map(|i| x[i] * y[i]).sum();
    let total = block::reduce(own, |a, b| a + b);
    if thread::rank() == 0 {
        partials[block::idx().x].set(total);
    }
}

/// Adds `partials` up in order.
#[kernel]
pub fn add_up(partials: &[f32], result: Disjoint<f32>) {
    for (_, result) in result {
        *result = partials.iter().sum();
    }
}
