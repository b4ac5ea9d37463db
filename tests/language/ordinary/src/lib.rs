//! Kernels that use the rest of Rust: the heap, real calls, formatting and other people's crates.
//! They have an image of their own, since not every back end can run them.

#![no_std]
#![expect(missing_docs, reason = "each kernel's test says what it is for")]

extern crate alloc;

pub mod calls;
pub mod compat;
pub mod crates;
pub mod formatting;
pub mod heap;
pub mod library;
pub mod long;
pub mod recursion;
pub mod statics;

use warpsmith_device::prelude::*;

/// Gives `value` to each of this thread's elements.
#[inline(always)]
fn put<T: Copy>(out: Disjoint<T>, value: T) {
    for (_, out) in out {
        *out = value;
    }
}
