//! Warpsmith's library of tuned GPU kernels. Programs use it through the `warpsmith` crate.
//!
//! A kernel crate depends on this one to compile the library for its own types and closures, with
//! [`instantiate_primitives!`], [`instantiate_fused!`] and [`instantiate_gemm!`]. The modules hold
//! the kernels themselves, which the host calls in `warpsmith::library` size and launch.
//!
//! The builder names the instances for a `gpu!` closure by their paths, so each type that can be a
//! kernel's generic argument, or a closure's parameter, is defined in a public module.

#![no_std]

pub mod attention;
pub mod cast;
mod float;
pub mod gemm;
pub mod primitives;
pub mod rows;
pub mod top_k;

pub use float::Float;
pub use primitives::fused::input::Mapped;
pub use primitives::random::Philox;
#[doc(hidden)]
pub use warpsmith_device::instantiate as __instantiate;
#[doc(hidden)]
pub use warpsmith_device::tile::Factor as TileFactor;
pub use warpsmith_device::tile::{E4m3, E5m2};
pub use warpsmith_device::{bf16, f16};
