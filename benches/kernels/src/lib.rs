//! The kernels of the benchmarks, a module for each suite.

#![no_std]

pub mod indexed;
pub mod runtime;
pub mod twins;
