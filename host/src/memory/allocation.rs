//! Untyped allocations, which outlive the work that uses them.

use std::any::{Any, type_name};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use warpsmith_device::launch::Access;

use crate::backend::{ALIGNMENT, Block, HostMemory};
use crate::error::Bytes;
use crate::failure::Health;
use crate::order::{Timeline, Tracker};
use crate::{Device, Error, ErrorKind, Result, callback};

/// A shared handle on an allocation: a buffer holds one, and so does each sequence that uses it.
#[derive(Clone)]
pub struct Memory(Arc<Allocation>);

pub struct Allocation {
    pub(crate) device: Device,
    pub(crate) address: u64,
    pub(crate) tracker: Tracker,
    /// Apart from the rest, since journals hold it and must not keep the memory.
    pub(crate) health: Arc<Health>,
    /// Goes up when a vector leaves this memory or gives part of it back.
    pub(crate) version: AtomicU32,
    /// The live guards through which the host reads it.
    pub(crate) host_readers: AtomicUsize,
    /// The live guards through which the host writes it.
    pub(crate) host_writers: AtomicUsize,
    /// The bytes in the device's books.
    booked: AtomicUsize,
    block: Option<Box<dyn Block>>,
    pub(super) is_pooled: bool,
}

/// The size of `len` elements, if memory can hold them.
pub(crate) fn size_in_bytes<T>(len: usize) -> Result<usize> {
    let name = type_name::<T>();
    if align_of::<T>() > ALIGNMENT {
        return Err(Error::invalid(format!(
            "cannot allocate `{name}`, which is aligned to {} bytes; align it to {ALIGNMENT} or less",
            align_of::<T>()
        )));
    }
    let fits = |bytes: &usize| *bytes <= isize::MAX as usize - ALIGNMENT;
    len.checked_mul(size_of::<T>()).filter(fits).ok_or_else(|| {
        Error::invalid(format!(
            "cannot allocate {len} elements of `{name}`, {} bytes each: the size overflows; check \
             how the length was computed",
            size_of::<T>()
        ))
    })
}

impl Allocation {
    fn new(device: &Device, block: Option<Box<dyn Block>>, tracker: Tracker) -> Self {
        Self {
            device: device.clone(),
            // Like an empty Rust slice, empty memory has an aligned address that is not null.
            address: block.as_ref().map_or(ALIGNMENT as u64, |block| block.address()),
            tracker,
            health: Arc::default(),
            version: 0.into(),
            host_readers: 0.into(),
            host_writers: 0.into(),
            booked: 0.into(),
            block,
            is_pooled: false,
        }
    }
}

impl Memory {
    pub(crate) fn empty(device: &Device) -> Self {
        Self(Arc::new(Allocation::new(device, None, Tracker::default())))
    }

    /// Device memory, allocated in the order of a stream.
    pub(crate) fn pooled(timeline: &Arc<Timeline>, bytes: usize) -> Result<Self> {
        let device = &timeline.device;
        if bytes == 0 {
            return Ok(Self::empty(device));
        }
        let memory = device.allocate(bytes, || Self::unbooked(timeline, bytes))?;
        memory.booked.store(bytes, Relaxed);
        Ok(memory)
    }

    /// Pooled memory for the runtime's own use, which the program's limit does not count.
    pub(crate) fn unbooked(timeline: &Arc<Timeline>, bytes: usize) -> Result<Self> {
        let (block, position) = timeline
            .submit([].into_iter(), |state| Ok((state.queue().allocate(bytes)?, state.position)))?;
        let tracker = Tracker::written_at(timeline, position);
        let mut allocation = Allocation::new(&timeline.device, Some(block), tracker);
        allocation.is_pooled = true;
        Ok(Self(Arc::new(allocation)))
    }

    pub(crate) fn host(device: &Device, kind: HostMemory, bytes: usize) -> Result<Self> {
        crate::fork::forbid()?;
        if bytes == 0 {
            return Ok(Self::empty(device));
        }
        let block = device.0.backend.allocate_host(kind, bytes).map_err(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return error;
            }
            let message = format!(
                "out of memory: cannot allocate {} of host memory for {device}; drop pinned and \
                 unified buffers, or work in smaller pieces",
                Bytes(bytes)
            );
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self(Arc::new(Allocation::new(device, Some(block), Tracker::default()))))
    }

    /// Empty memory that can be [resized](Self::resize) to `bytes`, if the device has such.
    pub(crate) fn reserved(device: &Device, bytes: usize) -> Result<Option<Self>> {
        let allocation = |block| Allocation::new(device, Some(block), Tracker::default());
        Ok(device.0.backend.reserve(bytes)?.map(|block| Self(Arc::new(allocation(block)))))
    }

    /// Someone else's memory, which is ready at this place in a stream and lives as `owner` does.
    pub(crate) fn foreign(
        timeline: &Arc<Timeline>,
        address: u64,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        struct Foreign<O>(u64, O);
        impl<O: Send + Sync + 'static> Block for Foreign<O> {
            fn address(&self) -> u64 {
                self.0
            }
        }
        let position = timeline.submit([].into_iter(), |state| Ok(state.position))?;
        let tracker = Tracker::written_at(timeline, position);
        let block = Box::new(Foreign(address, owner));
        Ok(Self(Arc::new(Allocation::new(&timeline.device, Some(block), tracker))))
    }

    /// Someone else's memory, which is ready at this place in a stream, and which they keep.
    pub(crate) fn borrowed(timeline: &Arc<Timeline>, address: u64) -> Result<Self> {
        let position = timeline.submit([].into_iter(), |state| Ok(state.position))?;
        let tracker = Tracker::written_at(timeline, position);
        let mut allocation = Allocation::new(&timeline.device, None, tracker);
        allocation.address = address;
        Ok(Self(Arc::new(allocation)))
    }

    /// The memory behind a region.
    #[inline]
    pub(crate) fn of(handle: &(dyn Any + Send + Sync)) -> &Self {
        handle.downcast_ref().expect("only this crate makes regions")
    }

    pub(crate) fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn host_address(&self) -> *mut u8 {
        self.block.as_ref().map_or(std::ptr::without_provenance_mut(ALIGNMENT), |b| b.host())
    }

    /// Resizes reserved memory in place, and gives the new size; `None` if this memory cannot.
    ///
    /// # Safety
    /// No work, queued or yet to be, uses what lies beyond `bytes`.
    pub(super) unsafe fn resize(&self, bytes: usize) -> Result<Option<usize>> {
        let Some(block) = self.block.as_ref().filter(|_| !self.is_pooled) else { return Ok(None) };
        let old = self.booked.load(Relaxed);
        let growth = bytes.saturating_sub(old);
        // SAFETY: the caller's duty is the same.
        let resize = || unsafe { block.resize(bytes) };
        let new = if growth == 0 { resize()? } else { self.device.allocate(growth, resize)? };
        self.device.rebook(old + growth, new.unwrap_or(old));
        self.booked.store(new.unwrap_or(old), Relaxed);
        Ok(new)
    }

    /// Blocks until the host may make an `access`, and settles the work waited for.
    pub(super) fn wait_for_host(&self, access: Access) -> Result<()> {
        callback::forbid()?;
        let pending = self.tracker.pending(access)?;
        pending.iter().try_for_each(|(_, point)| point.wait())
    }
}

impl Deref for Memory {
    type Target = Allocation;

    #[inline]
    fn deref(&self) -> &Allocation {
        &self.0
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // An old allocation's parts have left the cache. Asked for here they come back together, where
        // freeing them would wait for one line after another.
        prefetch(&*self.0);
        prefetch(&*self.health);
        self.block.as_deref().inspect(|&block| prefetch(block));
    }
}

/// Starts to fetch a value on the heap, and the counts and the allocator's header before it.
#[inline]
fn prefetch<T: ?Sized>(value: &T) {
    const LINE: usize = 64;
    const HEADERS: usize = 24;
    let start = ptr::from_ref(value).cast::<i8>().wrapping_sub(HEADERS);
    for _line in
        (0..HEADERS + size_of_val(value) + LINE).step_by(LINE).map(|at| start.wrapping_add(at))
    {
        // SAFETY: a prefetch takes any address.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_line);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(block) = self.block.take() else { return };
        self.device.rebook(*self.booked.get_mut(), 0);
        let (device, is_pooled) = (self.device.clone(), self.is_pooled);
        let tracker = mem::take(&mut self.tracker);
        callback::outside(move || {
            let left = match tracker.owner() {
                Some(owner) if is_pooled && owner.device == device => owner.free(block),
                _ => Some(block),
            };
            left.into_iter().for_each(|block| release_when_idle(&device, &tracker, block));
        });
    }
}

/// Frees `block` once every stream is done with it, and holds none of them up.
fn release_when_idle(device: &Device, tracker: &Tracker, block: Box<dyn Block>) {
    let Ok(pending) = tracker.pending(Access::Write) else { return mem::forget(block) };
    let shared = Arc::new((block, device.0.releases.begin()));
    for (timeline, point) in pending {
        if !point.fence.is_done().unwrap_or(false) {
            let share = Arc::clone(&shared);
            if timeline.waiters.after(&point, || drop(share)).is_err() {
                // No thread could be started to wait in our place.
                let _ = point.fence.wait();
            }
        }
    }
}
