//! Has `cargo test` compile and run the manual's code. Its other pages include theirs from the
//! examples.

#[doc = include_str!("../docs/tutorial.md")]
struct Tutorial;

#[doc = include_str!("../docs/kernels.md")]
struct Kernels;

#[cfg(feature = "library")]
#[doc = include_str!("../docs/library.md")]
struct Library;

#[cfg(feature = "library")]
#[doc = include_str!("../docs/matrices.md")]
struct Matrices;
