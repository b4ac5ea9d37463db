//! The memory behind a GPU launch's panic slot.

use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use warpsmith_image::abi::{Fault, LaunchState};

use super::{SlotPool, fault};
use crate::backend::{Block, Queue, STATE_BYTES};
use crate::{Error, Result};

/// A launch state in device memory, and the fault and the stop word that it points at.
pub(crate) struct Record {
    pub(super) state: u64,
    fault: Mapped<Fault>,
    stop: Mapped<u32>,
    /// The same as the stop word, which may be slow for the host to read.
    is_stopped: AtomicBool,
    /// How often the watchdog has found one of its threads waiting.
    waits: AtomicU32,
    /// The fault's `waiter`, once that has gone on for too long.
    starved: AtomicU32,
    pub(super) pool: &'static SlotPool,
}

/// A value that both sides can address, and that is never freed.
struct Mapped<T> {
    device: u64,
    host: *mut T,
}

// SAFETY: it is only an address, and each use of it says why it is no race.
unsafe impl<T> Sync for Mapped<T> {}

impl Record {
    /// Number `index` of a slab.
    ///
    /// # Safety
    /// The blocks are mapped, have room for it, and nothing else uses that room.
    pub(super) unsafe fn new(
        pool: &'static SlotPool,
        states: u64,
        [faults, stops]: [&'static dyn Block; 2],
        index: usize,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (fault, stop) =
            unsafe { (Mapped::zeroed(faults, index), Mapped::zeroed(stops, index)) };
        let state = states + index as u64 * STATE_BYTES;
        let (is_stopped, waits, starved) = Default::default();
        Self { state, fault, stop, is_stopped, waits, starved, pool }
    }

    #[inline]
    pub(super) fn error(&self) -> Option<Error> {
        if self.ready().load(Ordering::Acquire) == 0 {
            let tag = self.starved.load(Ordering::Relaxed).checked_sub(1)?;
            return Some(fault::starvation(tag.into(), self.pool.source));
        }
        // SAFETY: the fault is initialised, and is made of integers.
        Some(fault::explain(&unsafe { self.fault.host.read_volatile() }, self.pool.source))
    }

    /// Clears the host's side after its launch, and tells whether the state is still fit for use.
    #[inline]
    pub(super) fn recycle(&self) -> bool {
        let is_unchanged =
            self.ready().load(Ordering::Relaxed) == 0 && !self.is_stopped.load(Ordering::Relaxed);
        self.waits.store(0, Ordering::Relaxed);
        if !is_unchanged {
            self.starved.store(0, Ordering::Relaxed);
            self.ready().store(0, Ordering::Relaxed);
            self.set_stopped(false);
        }
        is_unchanged
    }

    /// Fails and stops the launch, if its threads have been found waiting at more than `most` looks.
    pub(super) fn limit_wait(&self, most: u32) {
        // SAFETY: the fault is never freed, and both sides touch this word only atomically.
        let word = unsafe { AtomicU32::from_ptr(&raw mut (*self.fault.host).waiter) };
        let waiter = word.swap(0, Ordering::Relaxed);
        if waiter != 0
            && self.waits.fetch_add(1, Ordering::Relaxed) >= most
            && !self.is_stopped.load(Ordering::Relaxed)
        {
            self.starved.store(waiter, Ordering::Relaxed);
            self.set_stopped(true);
        }
    }

    pub(super) fn initial_state(&self) -> LaunchState {
        LaunchState { fault: self.fault.device, stop: self.stop.device, ..LaunchState::default() }
    }

    pub(super) fn set_stopped(&self, is_stopped: bool) {
        self.is_stopped.store(is_stopped, Ordering::Relaxed);
        // SAFETY: the word is never freed, and both sides touch it only atomically.
        let word = unsafe { AtomicU32::from_ptr(self.stop.host) };
        // The strongest order also flushes a write-combining buffer.
        word.store(is_stopped.into(), Ordering::SeqCst);
    }

    #[inline]
    fn ready(&self) -> &AtomicU32 {
        // SAFETY: the fault is never freed, and both sides touch this word only atomically.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.fault.host).ready) }
    }
}

impl<T> Mapped<T> {
    /// # Safety
    /// `block` is a mapped array of `T` with an element `index`, which nothing else uses.
    unsafe fn zeroed(block: &'static dyn Block, index: usize) -> Self {
        // SAFETY: the caller's promise.
        let host = unsafe { block.host().cast::<T>().add(index) };
        // SAFETY: as above.
        unsafe { host.write_bytes(0, 1) };
        Self { device: block.address() + (index * size_of::<T>()) as u64, host }
    }
}

/// # Safety
/// The memory at `to` is the caller's to write on `queue`.
pub(super) unsafe fn upload_states(
    queue: &mut dyn Queue,
    states: &[LaunchState],
    to: u64,
) -> Result<()> {
    let start = states.as_ptr().cast::<MaybeUninit<u8>>();
    // SAFETY: any value can be viewed as its bytes; the rest is the caller's promise.
    unsafe { queue.upload(slice::from_raw_parts(start, size_of_val(states)), to) }
}
