//! Kernels that the build script writes at random, and what they are made of.

#![no_std]

mod data;
mod exchange;

pub use data::{Mix, Params, Record, Shape, Tidy};
pub use exchange::{BLOCK, Exchange};
pub use generated::*;
use warpsmith_device::prelude::*;

#[allow(missing_docs, unused, unused_comparisons, invalid_nan_comparisons, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// Writes the lanes in a warp.
#[kernel]
pub fn warp_size(out: Disjoint<u32>) {
    for (_, out) in out {
        *out = warp::size() as u32;
    }
}

/// One thread's work between exchanges: from the input, the parameters, its index and a word.
pub type Phase = fn(&[u32], &Params, u32, u32) -> u32;

/// The parts from which plain Rust works out what a kernel must give.
pub struct Case {
    /// The kernel is `k<number>` in the generated source.
    pub number: usize,
    /// Its phases.
    pub phases: &'static [Phase],
    /// What comes between them.
    pub exchanges: &'static [Exchange],
}
