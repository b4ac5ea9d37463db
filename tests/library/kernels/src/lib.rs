//! A user's own types and operators for the kernel library.

#![no_std]

pub mod epilogues;
pub mod hardware;
pub mod primitives;
pub mod tuned;
