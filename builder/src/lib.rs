//! Compiles a Warpsmith kernel crate for the GPU from a build script.

#[doc(hidden)]
pub mod link;
