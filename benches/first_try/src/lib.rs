//! The kernels of the suites `first_try`, `first_try_vulkan` and `streaming`.
//!
//! Each was written once, in plain safe Rust, and committed before it was timed. Never change one
//! to make it faster: they measure the compiler.

#![no_std]

pub mod data;
pub mod round1;
pub mod round2;
pub mod round3;
pub mod round4;
pub mod round5;
pub mod round6;
pub mod round7;
pub mod round8;
pub mod streaming;
