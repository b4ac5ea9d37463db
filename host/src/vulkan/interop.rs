//! Raw handles, lent and borrowed.

use std::any::Any;
use std::collections::BTreeSet;

use ash::vk::{self, Handle};
use warpsmith_device::launch::Access;
use warpsmith_device::{Plain, Readable};

use super::features::REQUIRED;
use super::fence::VulkanFence;
use super::gpu::Gpu;
use super::instance::cuts_loops_short;
use super::memory::Listing;
use crate::backend::own;
use crate::memory::{Span, size_in_bytes};
use crate::{Device, DeviceBuffer, DeviceSlice, Error, ErrorKind, Event, Result, Stream};

/// The handles of a Vulkan device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handles {
    /// The `VkInstance`.
    pub instance: u64,
    /// The `VkPhysicalDevice`.
    pub physical_device: u64,
    /// The `VkDevice`.
    pub device: u64,
    /// The queue family that Warpsmith submits to, and that owns its buffers.
    pub queue_family: u32,
}

/// The handles of `device`, which stay valid until the process ends. Its queues are Warpsmith's.
pub fn handles(device: &Device) -> Result<Handles> {
    let gpu = backend(device)?;
    Ok(Handles {
        instance: gpu.instance.handle().as_raw(),
        physical_device: gpu.physical.as_raw(),
        device: gpu.device.handle().as_raw(),
        queue_family: gpu.family,
    })
}

/// A device that runs kernels on a program's own `VkDevice`, through the queue at `queue_index`.
///
/// `features` are Vulkan's names for the features that were enabled, such as `"shaderInt8"`. They
/// must include `bufferDeviceAddress`, `shaderInt64`, `timelineSemaphore` and `vulkanMemoryModel`.
///
/// # Safety
/// The handles are valid, from the system's loader, of Vulkan 1.2 or later, and never destroyed.
/// The features are enabled. The queue exists, can compute, and is used by nothing else.
pub unsafe fn adopt_device(
    handles: Handles,
    queue_index: u32,
    features: &[&str],
) -> Result<Device> {
    let features: BTreeSet<_> = features.iter().map(ToString::to_string).collect();
    if let Some(missing) = REQUIRED.iter().find(|&&name| !features.contains(name)) {
        let message =
            format!("cannot adopt a Vulkan device without {missing}; enable that feature");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    // SAFETY: the loader is in use already and is never unloaded; the rest is the caller's promise.
    unsafe {
        let entry = ash::Entry::load().map_err(|error| {
            Error::new(ErrorKind::NoDevice, format!("cannot load the Vulkan loader: {error}"))
        })?;
        let entry = Box::leak(Box::new(entry));
        let instance = ash::Instance::load(entry.static_fn(), Handle::from_raw(handles.instance));
        let device = ash::Device::load(instance.fp_v1_0(), Handle::from_raw(handles.device));
        let (physical, family) = (Handle::from_raw(handles.physical_device), handles.queue_family);
        if cuts_loops_short(&instance, physical) {
            let message =
                "cannot adopt this lavapipe, which cuts long loops short; use Mesa 25 or later";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let queues = vec![device.get_device_queue(family, queue_index)];
        Ok(Device::new(Gpu::new(
            (entry, instance),
            physical,
            device,
            (family, queues),
            features,
            0,
        )?))
    }
}

/// The `VkBuffer` that holds a buffer or slice that is not empty, and its offset there in bytes.
///
/// It is a storage buffer, and a source and destination of transfers. It stays valid while the
/// memory does, and other code's work on it is not waited for. Failed data gives its error, as in
/// [`Stream::lend`].
pub fn buffer_handle<'a, R: Readable<'a>>(items: R) -> Result<(u64, u64)> {
    let items = DeviceSlice::from_readable(items);
    let gpu = backend(items.device())?;
    if items.is_empty() {
        return Err(Error::invalid("an empty slice has no `VkBuffer`; check its length first"));
    }
    if let Some(failure) = Span::new::<R::Item>(items.region(), Access::Read).await_failure()? {
        return Err(failure.error_of_data());
    }
    let location = gpu.memory.locate(items.as_ptr().addr() as u64)?;
    Ok((location.buffer.as_raw(), location.offset))
}

/// The timeline `VkSemaphore`, and the value of it, at which `event` is reached. Other code may
/// wait for that as long as `event` lives.
pub fn event_semaphore(event: &Event) -> Result<(u64, u64)> {
    backend(&event.timeline.device)?;
    let fence = own::<VulkanFence>(&*event.point.fence);
    fence.hurry()?;
    Ok((fence.semaphore.raw.as_raw(), fence.value))
}

/// A buffer over the first `len` elements of another's `VkBuffer`, without a copy. `owner` is
/// dropped, on any thread, once the buffer is gone and all work on it has finished.
///
/// # Safety
/// `buffer` is of the stream's device, is usable by its queue family, and has the usages
/// `SHADER_DEVICE_ADDRESS`, `TRANSFER_SRC` and `TRANSFER_DST`. Its memory is as
/// [`DeviceBuffer::from_raw_parts`] requires.
pub unsafe fn borrow_buffer<T: Plain>(
    stream: &Stream,
    buffer: u64,
    len: usize,
    owner: impl Send + Sync + 'static,
) -> Result<DeviceBuffer<T>> {
    let (gpu, bytes) = (backend(stream.device())?, size_in_bytes::<T>(len)?);
    // SAFETY: the caller's promise; and the listing is dropped before the owner.
    unsafe {
        let listing = Listing::new(gpu, vk::Buffer::from_raw(buffer), bytes.max(1) as u64);
        let listing = listing.ok_or_else(|| {
            Error::invalid(
                "cannot borrow a `VkBuffer` that is in use here already; use that buffer",
            )
        })?;
        let address = std::ptr::with_exposed_provenance_mut(listing.address as usize);
        DeviceBuffer::from_raw_parts(stream, address, len, (listing, owner))
    }
}

fn backend(device: &Device) -> Result<&'static Gpu> {
    (device.0.backend as &dyn Any).downcast_ref().ok_or_else(|| {
        let message = format!("{device} has no Vulkan handles; open a `vulkan` device");
        Error::new(ErrorKind::Unsupported, message)
    })
}
