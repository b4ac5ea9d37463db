//! Crates from crates.io give their published answers, and agree with the host on random inputs.
//!
//! Each has a feature of its name. The quickest to build are the default, and `all` has the rest too.

#![cfg_attr(not(feature = "all"), allow(unused, reason = "some tests are left out"))]

mod ciphers;
mod curves;
mod data;
mod hashes;
mod numbers;
mod support;

harness::main!(warpsmith::include_kernels!("kernels"));
