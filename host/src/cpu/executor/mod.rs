//! Runs one launch over the cores.

use warpsmith_device::launch::KernelInfo;

use crate::backend::Dims;
use crate::{Error, ErrorKind};

pub(super) type Failure = Error;

pub(super) fn run(
    kernel: &'static KernelInfo,
    _args: &[u8],
    _shape: Dims,
    _may_wait: bool,
) -> Result<(), Failure> {
    Err(Error::new(ErrorKind::Unsupported, format!("the CPU cannot run `{}`", kernel.name)))
}
