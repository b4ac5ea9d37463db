//! The library of tuned kernels.
//!
//! Each operation is a method of a [`Stream`](crate::Stream) or a [`Recorder`](crate::Recorder),
//! through the traits in [`prelude`]. The library loads itself on a device when it is first used.

pub mod gemm;
mod primitives;
mod rows;

pub use primitives::*;
pub use warpsmith_kernels::{Float, Philox, bf16, f16, instantiate_gemm, instantiate_primitives};

use crate::{Enqueue, Error, ErrorKind, include_kernels};

/// The traits that hold the library's operations.
pub mod prelude {
    pub use super::gemm::Gemm;
    pub use super::rows::Normalize;
    pub use super::{Histogram, Moves, Random, Reduce, Scan, Select, Sort};
}

/// Lets launches on `on` find the matrix kernels. Each of their operations starts with this.
fn offer_kernels(on: &impl Enqueue) {
    on.device().load_lazily(include_kernels!("warpsmith-kernels"));
}

#[cold]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
