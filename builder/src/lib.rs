//! Compiles Warpsmith kernels for the GPU from a build script.
//!
//! ```no_run
//! // build.rs
//! warpsmith_builder::CudaBuilder::new(".").build().unwrap();
//! ```
//!
//! That is for kernels in the package's own source. For a kernel crate, name its folder. The builder
//! installs nothing: `cargo warpsmith setup` does that, once.

mod build;
mod builder;
mod cfg;
mod compat;
mod compile;
mod error;
mod files;
mod inline;
mod linked;
mod outputs;
mod overflow;
mod plan;
#[doc(hidden)]
pub mod prebuilt;
#[doc(hidden)]
pub mod process;
mod refresh;
mod requests;
mod retarget;
#[doc(hidden)]
pub mod toolchain;

pub use builder::CudaBuilder;
#[doc(hidden)]
pub use compat::{CudaBuilderError, DebugInfo, EmitOption, NvvmArch};
pub use error::Error;
