//! Device memory of a fixed length.

use std::marker::PhantomData;

use warpsmith_device::Plain;

use super::container::container;
use super::{DeviceSlice, Memory, size_in_bytes};
use crate::{Error, Result, Stream};

/// A fixed number of elements in device memory: the device's `Box<[T]>`.
///
/// [`Stream::upload`], [`zeros`](crate::Enqueue::zeros) and [`filled`](crate::Enqueue::filled)
/// make one. It can be used on any stream of its device, and dropped at any time: the memory is
/// freed after the work that uses it.
pub struct DeviceBuffer<T> {
    memory: Memory,
    len: usize,
    items: PhantomData<T>,
}

container!(DeviceBuffer<T>);

impl<T: Plain> DeviceBuffer<T> {
    /// # Safety
    /// No element is read before it is written, unless the memory is a GPU's and any bits are a `T`.
    pub(crate) unsafe fn uninit(stream: &Stream, len: usize) -> Result<Self> {
        let memory = Memory::pooled(&stream.timeline, size_in_bytes::<T>(len)?)?;
        Ok(Self { memory, len, items: PhantomData })
    }

    /// A buffer over `len` elements that another library allocated, without a copy. `owner` is
    /// dropped, on any thread, once the buffer is gone and all work on it has finished.
    ///
    /// # Safety
    /// `address` is memory of the stream's device that lives as long as `owner`, and holds valid
    /// elements once the work now on `stream` is done. From then until `owner` is dropped, other
    /// code writes it, or reads what our work writes, only inside [`Stream::lend`] or while our
    /// work on it is finished.
    pub unsafe fn from_raw_parts(
        stream: &Stream,
        address: *mut T,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let memory = if size_in_bytes::<T>(len)? == 0 {
            Memory::empty(&stream.timeline.device)
        } else if address.is_null() || !address.is_aligned() {
            return Err(Error::invalid(format!(
                "cannot borrow memory at {address:p}: it must be a non-null multiple of {}",
                align_of::<T>()
            )));
        } else {
            Memory::foreign(&stream.timeline, address.expose_provenance() as u64, owner)?
        };
        Ok(Self { memory, len, items: PhantomData })
    }

    #[inline]
    fn whole(&self) -> DeviceSlice<'_, T> {
        DeviceSlice::new(&self.memory, self.len)
    }
}
