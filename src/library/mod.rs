//! The library of tuned kernels.
//!
//! Each operation is a method of a [`Stream`](crate::Stream) or a [`Recorder`](crate::Recorder),
//! through the traits in [`prelude`]. The library loads itself on a device when it is first used.

pub mod attention;
pub mod gemm;
mod images;
mod primitives;
mod rows;
mod top_k;
mod tuning;

pub use primitives::{
    Histogram, Index, Input, Mapped, Moves, Number, Random, RandomFloat, Reduce, Sample, Scan,
    Select, Sort, mapped,
};
pub use rows::Normalize;
pub use top_k::TopK;
pub use warpsmith_kernels::instantiate_attention;
pub use warpsmith_kernels::{
    Float, Philox, bf16, f16, instantiate_fused, instantiate_gemm, instantiate_primitives,
};

use self::images::{Optional, offer_kernels, offer_matrix_kernels};
use self::tuning::Tuning;
use crate::{Error, ErrorKind};

/// The traits that hold the library's operations, and [`mapped`].
pub mod prelude {
    pub use super::attention::Attention;
    pub use super::gemm::Gemm;
    pub use super::{
        Histogram, Moves, Normalize, Random, Reduce, Scan, Select, Sort, TopK, mapped,
    };
}

#[cold]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
