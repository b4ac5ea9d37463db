//! The library of tuned kernels.

pub use warpsmith_kernels::*;

use crate::{Kernels, include_kernels};

/// The library's compiled kernels, for [`Device::load`](crate::Device::load).
pub fn kernels() -> Kernels {
    include_kernels!("warpsmith-kernels")
}
