//! What the panic slots need of a CUDA device.

use warpsmith_image::{Kernel, PanicSite};

use super::context::call;
use super::module::Named;
use super::{Cuda, memory};
use crate::Result;
use crate::backend::{Block, FaultSource};
use crate::sync::lock;

impl FaultSource for Cuda {
    fn allocate_states(&'static self, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: `address` is writable.
        unsafe { call!(self.context, cuMemAlloc_v2(&mut address, bytes)) }.map(|()| address)
    }

    fn allocate_polled(&'static self, bytes: usize) -> Result<Box<dyn Block>> {
        memory::pinned(self, bytes)
    }

    fn kernel(&self, tag: u64) -> Option<(&'static Kernel, &'static [PanicSite])> {
        let Named { image, kernel } = *lock(&self.kernels).get(tag as usize)?;
        Some((kernel, &image.sites))
    }
}
