//! A user's own types and operators for the kernel library.

#![no_std]

#[cfg(not(feature = "hardware-only"))]
pub mod epilogues;
#[cfg(not(feature = "hardware-only"))]
pub mod fused;
pub mod hardware;
#[cfg(feature = "optional")]
mod optional;
#[cfg(not(feature = "hardware-only"))]
pub mod primitives;
#[cfg(not(feature = "hardware-only"))]
mod products;
#[cfg(not(feature = "hardware-only"))]
pub mod tuned;
