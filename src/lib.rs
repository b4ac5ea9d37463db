//! GPU kernels in safe, stable Rust, launched through typed wrappers.
