//! Where shaders report their panics: a launch state and a fault record, in host memory.

use std::sync::atomic::{AtomicU32, Ordering};

use warpsmith_image::abi::{Fault, LaunchState};

use super::gpu::Gpu;
use super::memory::{Buffer, Residence};
use super::shader::Named;
use crate::backend::{Block, PanicSlot};
use crate::sync::lock;
use crate::{Error, Result, fault};

const FAULT_OFFSET: usize = 256;

pub(super) struct VulkanPanicSlot {
    gpu: &'static Gpu,
    buffer: Buffer,
}

impl VulkanPanicSlot {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        let bytes = FAULT_OFFSET + size_of::<Fault>();
        let buffer = Buffer::new(gpu, bytes, Residence::Host)?;
        let fault = buffer.address() + FAULT_OFFSET as u64;
        // SAFETY: the buffer is mapped, aligned, that long, and unknown to the device so far.
        unsafe {
            buffer.host().write_bytes(0, bytes);
            buffer.host().cast::<LaunchState>().write(LaunchState { fault, ..Default::default() });
        }
        Ok(Self { gpu, buffer })
    }

    /// The device address of the launch state.
    pub(super) fn state(&self) -> u64 {
        self.buffer.address()
    }
}

impl PanicSlot for VulkanPanicSlot {
    fn panic(&self) -> Option<(u64, Error)> {
        // SAFETY: the record is ours, initialised, and made of integers, which the device may be
        // writing.
        let record = unsafe {
            let record = self.buffer.host().add(FAULT_OFFSET).cast::<Fault>();
            let ready = AtomicU32::from_ptr(&raw mut (*record).ready);
            (ready.load(Ordering::Acquire) != 0).then(|| record.read_volatile())
        }?;
        let (index, position) = fault::untag(record.tag);
        let Named { kernel, sites } = *lock(&self.gpu.kernels).get(index)?;
        Some((position, fault::explain(&record, kernel, sites).into()))
    }
}
