//! Memory that both the host and the device can address.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{fmt, ptr};

use warpsmith_device::launch::Access;
use warpsmith_device::{AnyBits, Plain};

use super::container::container;
use super::{DeviceSlice, Memory, size_in_bytes};
use crate::backend::HostMemory;
use crate::{Device, Result};

/// The host's view of a pinned or unified buffer. While it lives, no work writes the buffer.
pub struct HostRead<'a, T> {
    /// Not a reference, which would have to stay valid for a moment after the claim is dropped.
    items: *const [T],
    _claim: Claim<'a>,
}

/// The host's mutable view of a pinned or unified buffer. While it lives, no work uses the buffer.
pub struct HostWrite<'a, T> {
    items: *mut [T],
    _claim: Claim<'a>,
}

/// Keeps sequences, which hold no borrow, away from memory that the host is looking at.
struct Claim<'a>(&'a AtomicUsize);

impl<'a> Claim<'a> {
    fn new(memory: &'a Memory, access: Access) -> Result<Self> {
        let count =
            if access == Access::Read { &memory.host_readers } else { &memory.host_writers };
        // A replay either sees this count, or is queued in time to be waited for.
        count.fetch_add(1, SeqCst);
        let claim = Self(count);
        memory.wait_for_host(access)?;
        memory.health.failure(0..u64::MAX).map_or(Ok(claim), |failure| Err(failure.error_of_data()))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

macro_rules! host_buffer {
    ($(#[$doc:meta])* $name:ident, $kind:expr) => {
        $(#[$doc])*
        pub struct $name<T> {
            memory: Memory,
            len: usize,
            items: PhantomData<T>,
        }

        container!($name<T>);

        impl<T: Plain> $name<T> {
            /// `len` zeros.
            pub fn zeros(device: &Device, len: usize) -> Result<Self>
            where
                T: AnyBits,
            {
                // SAFETY: the elements are written at once, and zero is a `T`.
                unsafe {
                    let buffer = Self::uninit(device, len)?;
                    buffer.host().write_bytes(0, len);
                    Ok(buffer)
                }
            }

            /// A copy of `items`.
            pub fn from_slice(device: &Device, items: &[T]) -> Result<Self> {
                // SAFETY: the new memory has room for the items, and is written at once.
                unsafe {
                    let buffer = Self::uninit(device, items.len())?;
                    ptr::copy_nonoverlapping(items.as_ptr(), buffer.host(), items.len());
                    Ok(buffer)
                }
            }

            /// Waits for the work that writes the buffer, and lends it to the host. If any of it
            /// has failed, this gives that error.
            pub fn read(&self) -> Result<HostRead<'_, T>> {
                let _claim = Claim::new(&self.memory, Access::Read)?;
                Ok(HostRead { items: ptr::slice_from_raw_parts(self.host(), self.len), _claim })
            }

            /// Waits for all work that uses the buffer, and lends it to the host to change. If
            /// any of it has failed, this gives that error, since the host could read it too.
            pub fn write(&mut self) -> Result<HostWrite<'_, T>> {
                let _claim = Claim::new(&self.memory, Access::Write)?;
                Ok(HostWrite { items: ptr::slice_from_raw_parts_mut(self.host(), self.len), _claim })
            }

            /// # Safety
            /// No element is read before it is written.
            pub(crate) unsafe fn uninit(device: &Device, len: usize) -> Result<Self> {
                let memory = Memory::host(device, $kind, size_in_bytes::<T>(len)?)?;
                Ok(Self { memory, len, items: PhantomData })
            }

            pub(crate) fn host(&self) -> *mut T {
                self.memory.host_address().cast()
            }

            #[inline]
            fn whole(&self) -> DeviceSlice<'_, T> {
                DeviceSlice::new(&self.memory, self.len)
            }
        }
    };
}

host_buffer! {
    /// Page-locked host memory, to and from which [`copy`](crate::Enqueue::copy) runs at the bus's
    /// full speed and without blocking. Kernels can also use it directly, across the bus.
    ///
    /// The host gets at it through [`read`](Self::read) and [`write`](Self::write), which wait for
    /// the work in flight.
    PinnedBuffer, HostMemory::Pinned
}

host_buffer! {
    /// Memory whose pages move to whichever of host and device touches them. It may be larger than
    /// the device's own.
    ///
    /// The host gets at it through [`read`](Self::read) and [`write`](Self::write), which wait for
    /// the work in flight.
    UnifiedBuffer, HostMemory::Unified
}

// SAFETY: the guards stand for `&[T]` and `&mut [T]`, and `Plain` data is `Send` and `Sync`.
unsafe impl<T: Plain> Send for HostRead<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Plain> Sync for HostRead<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Plain> Send for HostWrite<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Plain> Sync for HostWrite<'_, T> {}

impl<T> Deref for HostRead<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: queued writes are done, and the buffer's borrow and the claim bar new ones.
        unsafe { &*self.items }
    }
}

impl<T> Deref for HostWrite<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: queued writes are done, and the buffer's borrow and the claim bar new ones.
        unsafe { &*self.items }
    }
}

impl<T> DerefMut for HostWrite<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: queued work is done, and the buffer's borrow and the claim bar any more.
        unsafe { &mut *self.items }
    }
}

impl<T: fmt::Debug> fmt::Debug for HostRead<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for HostWrite<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
