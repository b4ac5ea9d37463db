//! Warpsmith's library of tuned GPU kernels. Programs use it through the `warpsmith` crate.

#![no_std]

mod float;
pub mod gemm;
#[doc(hidden)]
pub mod primitives;
#[doc(hidden)]
pub mod rows;

pub use float::Float;
pub use primitives::random::Philox;
pub use warpsmith_device::{bf16, f16};
