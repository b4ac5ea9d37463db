//! The Vulkan back end, and raw handles for working beside other Vulkan code.
//!
//! Handles cross this interface as 64-bit numbers, so that it serves any Vulkan binding.

mod encoder;
mod exit;
mod faults;
mod features;
mod fence;
mod float_controls;
mod gpu;
mod instance;
mod interop;
mod limits;
mod mask;
mod matrices;
mod memory;
mod nesting;
mod pool;
mod queue;
mod recording;
mod shader;
mod submitter;

use std::collections::BTreeMap;
use std::sync::Mutex;

pub use interop::{Handles, adopt_device, borrow_buffer, buffer_handle, event_semaphore, handles};
use warpsmith_image::Image;

use self::gpu::Gpu;
use self::memory::{Buffer, Residence};
use crate::backend::{Backend, Block, FaultSource, HostMemory, Module, Queue};
use crate::sync::lock;
use crate::{Priority, Properties, Result};

/// What a device must have to be listed.
pub(crate) const NEEDS: &str = "a driver for Vulkan 1.2 with bufferDeviceAddress, shaderInt64, \
                                timelineSemaphore and vulkanMemoryModel (if it is lavapipe, from Mesa 25 on)";

pub(crate) fn count() -> Result<usize> {
    Ok(instance::candidates()?.len())
}

/// Whether the first device is real hardware. A software renderer is slower than our own CPU device.
pub(crate) fn has_hardware() -> Result<bool> {
    Ok(instance::candidates()?.first().is_some_and(|first| !first.is_software))
}

pub(crate) fn open(index: usize) -> Result<&'static dyn Backend> {
    static OPEN: Mutex<BTreeMap<usize, &Gpu>> = Mutex::new(BTreeMap::new());
    crate::spin_limit::get()?;
    let mut open = lock(&OPEN);
    let gpu = match open.get(&index) {
        Some(&gpu) => gpu,
        None => instance::candidates()?[index].open(index)?,
    };
    Ok(*open.entry(index).or_insert(gpu))
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn free_memory(&self) -> Result<usize> {
        self.alive()?;
        let taken = self.memory.device_bytes().saturating_sub(self.pool.bytes());
        Ok(self.properties.total_memory.saturating_sub(taken))
    }

    fn trim(&self) -> Result<()> {
        self.queued_frees.wait();
        self.pool.clear();
        self.alive()
    }

    fn queue(&'static self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::VulkanQueue::new(self, priority)?))
    }

    /// Vulkan's memory does not migrate, so unified memory is host memory too.
    fn allocate_host(&'static self, _kind: HostMemory, bytes: usize) -> Result<Box<dyn Block>> {
        Ok(Box::new(Buffer::new(self, bytes, Residence::Host)?))
    }

    fn load(&'static self, image: &'static Image) -> Result<Box<dyn Module>> {
        shader::load(self, image)
    }

    fn fault_source(&'static self) -> Option<&'static dyn FaultSource> {
        Some(self)
    }
}
