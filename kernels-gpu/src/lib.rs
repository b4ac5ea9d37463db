//! Warpsmith's library of tuned GPU kernels. Programs use it through the `warpsmith` crate.

#![no_std]

mod float;
pub mod gemm;
#[doc(hidden)]
pub mod rows;

pub use float::Float;
use warpsmith_device::prelude::*;
pub use warpsmith_device::{bf16, f16};

/// Sets every element of `out` to `value`.
#[kernel]
pub fn fill<T: Plain>(value: T, out: Disjoint<T>) {
    for (_, out) in out {
        *out = value;
    }
}

instantiate!(fill::<u32>, fill::<u64>, fill::<f32>, fill::<f64>);
