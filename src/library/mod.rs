//! The library of tuned kernels.
//!
//! Each operation is a method of a [`Stream`](crate::Stream) or a [`Recorder`](crate::Recorder),
//! through the traits in [`prelude`]. The library loads itself on a device when it is first used.

pub mod gemm;
mod rows;

pub use warpsmith_kernels::{Float, bf16, f16, instantiate_gemm};

use crate::{Enqueue, Error, ErrorKind, Kernels, include_kernels};

/// The traits that hold the library's operations.
pub mod prelude {
    pub use super::gemm::Gemm;
    pub use super::rows::Normalize;
}

/// The library's compiled kernels, for a program that wants to [load](crate::Device::load) them
/// ahead of their first use.
pub fn kernels() -> Kernels {
    include_kernels!("warpsmith-kernels")
}

/// Lets launches on `on` find the library's kernels. Each operation starts with this.
#[allow(dead_code)]
fn offer_kernels(on: &impl Enqueue) {
    on.device().load_lazily(kernels());
}

#[cold]
#[allow(dead_code)]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
