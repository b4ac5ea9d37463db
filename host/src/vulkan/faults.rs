//! What the panic slots need of a Vulkan device.

use warpsmith_image::{Kernel, PanicSite};

use super::gpu::Gpu;
use super::memory::{Buffer, Residence};
use super::shader::Named;
use crate::Result;
use crate::backend::{Block, FaultSource};
use crate::sync::lock;

impl FaultSource for Gpu {
    fn allocate_states(&'static self, bytes: usize) -> Result<u64> {
        Ok(Box::leak(Box::new(Buffer::new(self, bytes, Residence::Device)?)).address())
    }

    fn allocate_polled(&'static self, bytes: usize) -> Result<Box<dyn Block>> {
        Ok(Box::new(Buffer::new(self, bytes, Residence::Polled)?))
    }

    fn kernel(&self, tag: u64) -> Option<(&'static Kernel, &'static [PanicSite])> {
        let Named { kernel, sites } = *lock(&self.kernels).get(tag as usize)?;
        Some((kernel, sites))
    }
}
