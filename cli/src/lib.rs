//! The commands of `cargo warpsmith`, as a library so that `cargo xtask` can share them.
//!
//! The command line is stable; this library is not.

pub mod progress;
pub mod setup;
