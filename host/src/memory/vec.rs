//! Device memory that grows.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;

use warpsmith_device::launch::{Access, Region};
use warpsmith_device::{Appender, Plain, Readable};

use super::container::container;
use super::{DeviceSlice, DeviceSliceMut, Memory, Span, size_in_bytes};
use crate::{Device, Enqueue, Error, ErrorKind, Result, Stream, callback};

/// Up to this size a vector lives in the pool, because the device maps memory in pages of 2 MiB.
const SMALL_BYTES: usize = 1 << 20;
/// Mapping costs much the same for any size, so growth maps up to this much more where it can.
const SPARE_BYTES: usize = 30 << 20;

/// A growable array in device memory: the device's `Vec<T>`.
///
/// Beyond 1 MiB it grows by mapping more pages behind its contents, so it copies nothing, does not
/// wait for kernels that are using it, and can fill the device. Below that, and on a device without
/// [virtual memory](crate::Properties::virtual_memory), it doubles and moves. An operation that
/// fails leaves it as it was.
pub struct DeviceVec<T> {
    memory: Memory,
    len: usize,
    capacity: usize,
    items: PhantomData<T>,
}

container!(DeviceVec<T>);

impl<T: Plain> DeviceVec<T> {
    /// An empty vector, which allocates nothing.
    pub fn new(device: &Device) -> Self {
        let capacity = if size_of::<T>() == 0 { isize::MAX as usize } else { 0 };
        Self { memory: Memory::empty(device), len: 0, capacity, items: PhantomData }
    }

    /// An empty vector with room for `capacity` elements.
    pub fn with_capacity(stream: &Stream, capacity: usize) -> Result<Self> {
        let mut vector = Self::new(stream.device());
        vector.reserve(stream, capacity)?;
        Ok(vector)
    }

    /// A vector that holds a copy of `items`.
    pub fn from_slice(stream: &Stream, items: &[T]) -> Result<Self> {
        let mut vector = Self::new(stream.device());
        vector.extend_from_slice(stream, items)?;
        Ok(vector)
    }

    /// The elements that it can hold without growing.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Makes room for at least `additional` more elements.
    pub fn reserve(&mut self, stream: &Stream, additional: usize) -> Result<()> {
        self.check_device(stream, "grow a vector")?;
        let needed = self.len.checked_add(additional).filter(|&len| len <= isize::MAX as usize).ok_or_else(|| {
            Error::invalid(format!(
                "cannot add {additional} elements to a vector of {}: the length overflows; check \
                 how it was computed",
                self.len
            ))
        })?;
        if needed <= self.capacity {
            return Ok(());
        }
        let bytes = size_in_bytes::<T>(needed)?;
        // SAFETY: nothing lies beyond `bytes` yet.
        let grow = |bytes| unsafe { self.memory.resize(bytes) };
        let ample = bytes + (bytes / 16).min(SPARE_BYTES);
        let grown = match grow(ample) {
            Ok(Some(bytes)) => Some(bytes),
            Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
            _ => grow(bytes)?,
        };
        if let Some(bytes) = grown {
            self.capacity = bytes / size_of::<T>();
            return Ok(());
        }
        if bytes > SMALL_BYTES
            && let Some(memory) = Memory::reserved(stream.device(), bytes)?
            // SAFETY: the memory is new.
            && let Some(bytes) = unsafe { memory.resize(bytes) }?
        {
            return self.move_to(stream, memory, bytes / size_of::<T>());
        }
        match self.move_to_pool(stream, needed.max(self.capacity * 2)) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && needed < self.capacity * 2 => {
                self.move_to_pool(stream, needed)
            }
            outcome => outcome,
        }
    }

    /// Sets the length, filling any new elements with `value`.
    pub fn resize(&mut self, stream: &Stream, len: usize, value: T) -> Result<()> {
        self.extend_with(stream, len.saturating_sub(self.len), |new| stream.fill(new, value))?;
        self.truncate(len);
        Ok(())
    }

    /// Appends `items` from the host.
    pub fn extend_from_slice(&mut self, stream: &Stream, items: &[T]) -> Result<()> {
        self.extend_with(stream, items.len(), |new| stream.write(items, new))
    }

    /// Appends `items` from a buffer or slice of the same device.
    pub fn extend<'a>(
        &mut self,
        stream: &Stream,
        items: impl Readable<'a, Item = T>,
    ) -> Result<()> {
        let items: Region<'a> = items.region();
        Span::new::<T>(items, Access::Read).on(stream.device(), "extend a vector")?;
        let items = DeviceSlice::<T>::of(items);
        self.extend_with(stream, items.len(), |new| stream.copy(items, new))
    }

    /// Lets kernels push to the vector, waits for them, and gives the number of new elements.
    ///
    /// `launch` passes its argument to kernels that take an `Append<T>`. If they push more than
    /// there is capacity for, the error is [`ErrorKind::Overflow`] and none of the pushes count:
    /// [`reserve`](Self::reserve) more, and run them again.
    pub fn append_with(
        &mut self,
        stream: &Stream,
        launch: impl FnOnce(Appender<'_, T>) -> Result<()>,
    ) -> Result<usize> {
        self.check_device(stream, "append to a vector")?;
        let counter = stream.zeros::<u64>(1)?;
        let spare = self.whole().part(self.len, self.capacity - self.len);
        // What an earlier launch or element left there is never read.
        stream.accept_failed(DeviceSliceMut::new(spare))?;
        // SAFETY: the vector is borrowed exclusively, and only the appender has the counter.
        let launched = launch(unsafe { Appender::new(spare.region(), counter.region()) });
        // A sequence that recorded the appender must not replay it over later elements.
        Memory::of(counter.region().memory).version.fetch_add(1, SeqCst);
        launched?;
        let pushes = stream.download(&counter)?[0] as usize;
        let needed = self.len.saturating_add(pushes);
        if needed > self.capacity {
            let message = format!(
                "kernels pushed {pushes} elements to a vector of {}, which needs a capacity of \
                 {needed} and has {}; call `reserve` for {pushes} more, and launch them again",
                self.len, self.capacity
            );
            return Err(Error::new(ErrorKind::Overflow { needed }, message));
        }
        self.len = needed;
        Ok(pushes)
    }

    /// Drops the elements from `len` on. The capacity stays.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Drops all elements. The capacity stays.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Gives spare capacity back. Unmapping pages waits for the work that uses the vector, and may
    /// leave up to 32 MiB to spare.
    pub fn shrink_to_fit(&mut self, stream: &Stream) -> Result<()> {
        self.check_device(stream, "shrink a vector")?;
        let bytes = self.len * size_of::<T>();
        if self.len == self.capacity || size_of::<T>() == 0 {
            return Ok(());
        }
        if bytes <= SMALL_BYTES || self.memory.is_pooled {
            return self.move_to_pool(stream, self.len);
        }
        self.memory.version.fetch_add(1, SeqCst);
        for (_, point) in self.memory.tracker.pending(Access::Write)? {
            point.wait()?;
        }
        // Should unmapping fail part of the way, this much is certainly left.
        self.capacity = self.len;
        // SAFETY: queued work is done, and sequences refuse the new version.
        if let Some(bytes) = unsafe { self.memory.resize(bytes) }? {
            self.capacity = bytes / size_of::<T>();
        }
        Ok(())
    }

    /// The room between the length and the capacity. It may hold failed data; see
    /// [`accept_failed`](Enqueue::accept_failed).
    ///
    /// # Safety
    /// No element of the slice is read before it is written.
    pub unsafe fn spare_capacity_mut(&mut self) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut::new(self.whole().part(self.len, self.capacity - self.len))
    }

    /// Sets the length, after the spare capacity was written.
    ///
    /// # Safety
    /// `len` is at most the capacity, and queued work writes all new elements.
    pub unsafe fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// Appends `count` elements, all of which `write` writes if it succeeds.
    fn extend_with(
        &mut self,
        stream: &Stream,
        count: usize,
        write: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        self.reserve(stream, count)?;
        write(DeviceSliceMut::new(self.whole().part(self.len, count)))?;
        self.len += count;
        Ok(())
    }

    fn move_to_pool(&mut self, stream: &Stream, capacity: usize) -> Result<()> {
        let memory = Memory::pooled(&stream.timeline, size_in_bytes::<T>(capacity)?)?;
        self.move_to(stream, memory, capacity)
    }

    fn move_to(&mut self, stream: &Stream, memory: Memory, capacity: usize) -> Result<()> {
        // First, so that no replay on another thread writes the old memory after the copy.
        self.memory.version.fetch_add(1, SeqCst);
        stream.copy(self.whole(), DeviceSliceMut::new(DeviceSlice::new(&memory, self.len)))?;
        (self.memory, self.capacity) = (memory, capacity);
        Ok(())
    }

    fn check_device(&self, stream: &Stream, operation: &str) -> Result<()> {
        callback::forbid()?;
        Span::new::<T>(self.region(), Access::Write).on(stream.device(), operation).map(drop)
    }

    #[inline]
    fn whole(&self) -> DeviceSlice<'_, T> {
        DeviceSlice::new(&self.memory, self.len)
    }
}
