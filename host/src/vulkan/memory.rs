//! Buffers, and the way back from a device address to the buffer that holds it.

use std::collections::BTreeMap;
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, MemoryLocation};

use super::exit;
use super::gpu::Gpu;
use crate::backend::{ALIGNMENT, Block};
use crate::error::Bytes;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

pub(super) struct Heap {
    allocator: Mutex<Allocator>,
    /// Each buffer and its size, by its address.
    buffers: Mutex<BTreeMap<u64, (vk::Buffer, u64)>>,
    device_bytes: AtomicUsize,
}

/// An address as Vulkan's copies name it.
pub(super) struct Location {
    pub(super) buffer: vk::Buffer,
    pub(super) offset: u64,
    /// The addresses of the whole buffer.
    pub(super) whole: Range<u64>,
}

impl Heap {
    pub(super) fn new(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
    ) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: Default::default(),
        });
        let allocator = Mutex::new(allocator.map_err(allocator_failed)?);
        Ok(Self { allocator, buffers: Mutex::default(), device_bytes: 0.into() })
    }

    pub(super) fn device_bytes(&self) -> usize {
        self.device_bytes.load(Relaxed)
    }

    pub(super) fn find(&self, address: u64) -> Option<Location> {
        let buffers = lock(&self.buffers);
        let (&start, &(buffer, bytes)) = buffers.range(..=address).next_back()?;
        let whole = start..start + bytes;
        whole.contains(&address).then_some(Location { buffer, offset: address - start, whole })
    }

    pub(super) fn locate(&self, address: u64) -> Result<Location> {
        self.find(address).ok_or_else(|| {
            Error::invalid(format!(
                "cannot copy or fill at {address:#x}: no Vulkan buffer is known there; bring \
                 other code's memory in with `vulkan::borrow_buffer`"
            ))
        })
    }
}

fn allocator_failed(error: AllocationError) -> Error {
    let kind = match error {
        AllocationError::OutOfMemory => ErrorKind::OutOfMemory,
        _ => ErrorKind::Driver { code: vk::Result::ERROR_UNKNOWN.as_raw() },
    };
    Error::new(kind, format!("cannot allocate Vulkan memory: {error}"))
}

/// A buffer's entry in the heap's table.
pub(super) struct Listing {
    gpu: &'static Gpu,
    pub(super) address: u64,
}

impl Listing {
    /// `None` if the buffer overlaps one that is listed, or the end of all addresses.
    ///
    /// # Safety
    /// `buffer` has `bytes` bytes of memory and a device address, and outlives the listing.
    pub(super) unsafe fn new(gpu: &'static Gpu, buffer: vk::Buffer, bytes: u64) -> Option<Self> {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the caller's promise.
        let address = unsafe { gpu.device.get_buffer_device_address(&info) };
        let mut buffers = lock(&gpu.memory.buffers);
        let before = buffers.range(..address.checked_add(bytes)?).next_back();
        if before.is_some_and(|(start, (_, bytes))| start + bytes > address) {
            return None;
        }
        buffers.insert(address, (buffer, bytes));
        Some(Self { gpu, address })
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        lock(&self.gpu.memory.buffers).remove(&self.address);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Residence {
    Device,
    /// Mapped, coherent, and cached if possible.
    Host,
    /// Mapped, coherent, and on the device if possible. A shader that is running may go on reading
    /// the host's own memory from its cache.
    Polled,
}

/// Its parts are filled in one by one, so that dropping it undoes a failed start.
pub(super) struct Buffer {
    gpu: &'static Gpu,
    pub(super) raw: vk::Buffer,
    allocation: Allocation,
    listing: Option<Listing>,
    /// What it adds to the heap's `device_bytes`.
    pub(super) counted: usize,
}

impl Buffer {
    pub(super) fn new(gpu: &'static Gpu, bytes: usize, residence: Residence) -> Result<Self> {
        match Self::create(gpu, bytes, residence) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && gpu.pool.clear() => {
                Self::create(gpu, bytes, residence)
            }
            outcome => outcome,
        }
    }

    fn create(gpu: &'static Gpu, bytes: usize, residence: Residence) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        gpu.alive()?;
        check_size(gpu, bytes, residence)?;
        let usage = Usage::SHADER_DEVICE_ADDRESS | Usage::STORAGE_BUFFER;
        let usage = usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // Whole words, for shaders that reach bytes through them.
        let size = bytes.next_multiple_of(16) as u64;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: the description is valid.
        let raw = gpu.check("vkCreateBuffer", unsafe { gpu.device.create_buffer(&info, None) })?;
        let counted = if residence == Residence::Device { bytes } else { 0 };
        gpu.memory.device_bytes.fetch_add(counted, Relaxed);
        let mut buffer =
            Self { gpu, raw, allocation: Allocation::default(), listing: None, counted };

        // SAFETY: the buffer is live.
        let mut requirements = unsafe { gpu.device.get_buffer_memory_requirements(raw) };
        requirements.alignment = requirements.alignment.max(ALIGNMENT as u64);
        let location = match residence {
            Residence::Device => MemoryLocation::GpuOnly,
            Residence::Host => MemoryLocation::GpuToCpu,
            Residence::Polled => MemoryLocation::CpuToGpu,
        };
        let allocation_scheme = match residence {
            // Such memory can be scarce, so it takes no whole block.
            Residence::Polled => AllocationScheme::DedicatedBuffer(raw),
            _ => AllocationScheme::GpuAllocatorManaged,
        };
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear: true,
            allocation_scheme,
        };
        buffer.allocation =
            lock(&gpu.memory.allocator).allocate(&request).map_err(allocator_failed)?;
        // SAFETY: the memory meets the buffer's requirements, and the listing is dropped first.
        unsafe {
            let (memory, offset) = (buffer.allocation.memory(), buffer.allocation.offset());
            gpu.check("vkBindBufferMemory", gpu.device.bind_buffer_memory(raw, memory, offset))?;
            buffer.listing = Listing::new(gpu, raw, size);
        }
        if buffer.listing.is_none() || !buffer.address().is_multiple_of(ALIGNMENT as u64) {
            let message = "the Vulkan driver gave a buffer an unusable address; try another driver";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(buffer)
    }

    /// Host memory that holds `bytes`, of which there is at least one.
    pub(super) fn staged(gpu: &'static Gpu, bytes: &[MaybeUninit<u8>]) -> Result<Self> {
        let buffer = Self::new(gpu, bytes.len(), Residence::Host)?;
        // SAFETY: the new buffer is mapped, and that long.
        unsafe { buffer.host().copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
        Ok(buffer)
    }
}

fn check_size(gpu: &Gpu, bytes: usize, residence: Residence) -> Result<()> {
    let taken = if residence == Residence::Device { gpu.memory.device_bytes() } else { 0 };
    let (total, limit) = (gpu.properties.total_memory, gpu.limits.allocation_bytes);
    if bytes > total.saturating_sub(taken) {
        return Err(allocator_failed(AllocationError::OutOfMemory));
    }
    if bytes as u64 > limit {
        let message = format!(
            "cannot allocate {}: one buffer on {} holds at most {}; use several",
            Bytes(bytes),
            gpu.properties.name,
            Bytes(limit as usize)
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

impl Block for Buffer {
    fn address(&self) -> u64 {
        self.listing.as_ref().map_or(0, |listing| listing.address)
    }

    fn host(&self) -> *mut u8 {
        self.allocation.mapped_ptr().expect("host memory is mapped").as_ptr().cast()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let (_inside, heap) = (exit::enter(), &self.gpu.memory);
        self.listing = None;
        // SAFETY: no work uses a block that is dropped.
        unsafe { self.gpu.device.destroy_buffer(self.raw, None) };
        // It fails only for an allocation that is not the allocator's.
        let _ = lock(&heap.allocator).free(mem::take(&mut self.allocation));
        heap.device_bytes.fetch_sub(self.counted, Relaxed);
    }
}

/// Initialised bytes as bytes of any kind.
pub(super) fn as_uninit(bytes: &[u8]) -> &[MaybeUninit<u8>] {
    // SAFETY: the layouts are the same, and nothing is written through the result.
    unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) }
}
