//! The kernels of the benchmarks, a module for each suite.

#![no_std]

pub mod checker;
#[cfg(feature = "gemm")]
pub mod gemm;
pub mod glsl;
pub mod indexed;
#[cfg(feature = "library")]
pub mod library;
pub mod runtime;
pub mod twins;
