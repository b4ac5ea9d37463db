//! All that Warpsmith kernel code calls.
#![no_std]
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;
#[doc(hidden)]
pub mod cpu;
mod kernel;
#[doc(hidden)]
pub mod launch;
mod param;
mod plain;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub mod runtime;
#[doc(hidden)]
pub mod sys;
pub use launch::{Arg, Call, Launcher, Readable, Shape, Shaped, Size, Writable};
pub use param::Param;
pub use plain::{AnyBits, Plain};
