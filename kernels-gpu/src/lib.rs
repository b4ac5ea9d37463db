//! Warpsmith's library of tuned GPU kernels. Programs use it through the `warpsmith` crate.
//!
//! A kernel crate depends on this one to compile the library for its own types and closures, with
//! [`instantiate_primitives!`] and [`instantiate_gemm!`]. The modules hold the kernels themselves,
//! which the host calls in `warpsmith::library` size and launch.

#![no_std]

mod float;
pub mod gemm;
pub mod primitives;
pub mod rows;

pub use float::Float;
pub use primitives::random::Philox;
#[doc(hidden)]
pub use warpsmith_device::instantiate as __instantiate;
pub use warpsmith_device::{bf16, f16};
