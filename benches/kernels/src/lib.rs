//! The kernels of the benchmarks, a module for each suite.

#![no_std]

pub mod checker;
pub mod indexed;
pub mod runtime;
pub mod twins;
