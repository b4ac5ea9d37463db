//! Where each launch reports its panic.

use std::mem::{self, MaybeUninit};
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use warpsmith_image::abi::{Fault, LaunchState};

use super::fault;
use crate::backend::{Block, FaultSource, HostMemory, Queue, STATE_BYTES};
use crate::sync::lock;
use crate::{Error, Result};

/// The records that are allocated at once.
const SLAB_RECORDS: usize = 1024;
/// The most records that a stream takes from the pool at once.
const MOST_AT_ONCE: usize = 32;

/// It belongs to one launch, from when that is queued until it is settled.
#[derive(Clone)]
pub(crate) enum PanicSlot {
    Gpu(&'static Record),
    Host(Arc<OnceLock<Error>>),
}

/// A launch state in device memory, and the fault and the stop word that it points at.
pub(crate) struct Record {
    state: u64,
    fault: Mapped<Fault>,
    stop: Mapped<u32>,
    /// The same as the stop word, which may be slow for the host to read.
    is_stopped: AtomicBool,
    pool: &'static SlotPool,
}

/// A value that both sides can address, and that is never freed.
struct Mapped<T> {
    device: u64,
    host: *mut T,
}

// SAFETY: it is only an address, and each use of it says why it is no race.
unsafe impl<T> Sync for Mapped<T> {}

/// A GPU's records, which are reused and never freed.
pub(crate) struct SlotPool {
    source: &'static dyn FaultSource,
    free: Mutex<Free>,
}

#[derive(Default)]
struct Free {
    ready: Vec<&'static Record>,
    /// Runs of neighbours whose states are new, or were changed by a panic.
    to_reset: Vec<&'static [Record]>,
}

/// The records that a stream has in stock.
pub(super) struct Supply {
    pool: &'static SlotPool,
    stock: Vec<&'static Record>,
    /// It doubles, so that a short-lived stream takes few.
    batch: usize,
}

impl PanicSlot {
    /// The device address of its launch state.
    #[cfg(any(feature = "cuda", feature = "vulkan"))]
    #[inline]
    pub(crate) fn state(&self) -> u64 {
        if let Self::Gpu(record) = self { record.state } else { 0 }
    }

    /// Reports the failure of work that ran on the host.
    pub(crate) fn fail(&self, error: Error) {
        if let Self::Host(slot) = self {
            slot.get_or_init(|| error);
        }
    }

    /// Queues the writing of a launch state for each of `slots`, one after the other at `to`.
    ///
    /// # Safety
    /// That memory is the caller's to write on `queue`.
    pub(crate) unsafe fn write_states<'a>(
        queue: &mut dyn Queue,
        slots: impl Iterator<Item = Option<&'a Self>>,
        to: u64,
    ) -> Result<()> {
        let state = |slot| match slot {
            Some(&Self::Gpu(record)) => record.initial_state(),
            _ => LaunchState::default(),
        };
        // SAFETY: the caller's promise.
        unsafe { upload(queue, &Vec::from_iter(slots.map(state)), to) }
    }

    #[inline]
    pub(super) fn error(&self) -> Option<Error> {
        match self {
            Self::Gpu(record) if record.ready().load(Ordering::Acquire) != 0 => {
                // SAFETY: the fault is initialised, and is made of integers.
                let fault = unsafe { record.fault.host.read_volatile() };
                Some(fault::explain(&fault, record.pool.source))
            }
            Self::Gpu(_) => None,
            Self::Host(slot) => slot.get().cloned(),
        }
    }

    /// Makes `thread::pause` end the launch's threads.
    pub(super) fn stop(&self) {
        if let Self::Gpu(record) = self {
            record.set_stopped(true);
        }
    }

    /// Gives back slots of one device, which no work uses any more.
    pub(super) fn release(slots: impl Iterator<Item = Self>) {
        let mut free: Option<MutexGuard<'_, Free>> = None;
        for slot in slots {
            let Self::Gpu(record) = slot else { continue };
            let free = free.get_or_insert_with(|| lock(&record.pool.free));
            if record.ready().load(Ordering::Relaxed) == 0
                && !record.is_stopped.load(Ordering::Relaxed)
            {
                free.ready.push(record);
            } else {
                record.ready().store(0, Ordering::Relaxed);
                record.set_stopped(false);
                free.to_reset.push(slice::from_ref(record));
            }
        }
    }
}

impl Record {
    fn initial_state(&self) -> LaunchState {
        LaunchState { fault: self.fault.device, stop: self.stop.device, ..LaunchState::default() }
    }

    fn set_stopped(&self, is_stopped: bool) {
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

impl SlotPool {
    pub(crate) fn new(source: &'static dyn FaultSource) -> Self {
        Self { source, free: Mutex::default() }
    }

    /// Allocates the first records, before the program can fill the device.
    pub(crate) fn prepare(&'static self) -> Result<()> {
        let free = lock(&self.free);
        let is_empty = free.ready.is_empty() && free.to_reset.is_empty();
        drop(free);
        if is_empty { self.grow() } else { Ok(()) }
    }

    #[cold]
    fn grow(&'static self) -> Result<()> {
        let source = self.source;
        let faults = source.allocate_host(HostMemory::Pinned, SLAB_RECORDS * size_of::<Fault>())?;
        let stops = source.allocate_polled(SLAB_RECORDS * size_of::<u32>())?;
        let states = source.allocate_states(SLAB_RECORDS * STATE_BYTES as usize)?;
        let (faults, stops) = (&*Box::leak(faults), &*Box::leak(stops));
        // SAFETY: each block has room for a slab's values, is never freed, and is new to the device.
        let record = |index: usize| unsafe {
            Record {
                state: states + index as u64 * STATE_BYTES,
                fault: Mapped::zeroed(faults, index),
                stop: Mapped::zeroed(stops, index),
                is_stopped: AtomicBool::new(false),
                pool: self,
            }
        };
        lock(&self.free).to_reset.push(Vec::from_iter((0..SLAB_RECORDS).map(record)).leak());
        Ok(())
    }
}

impl Supply {
    pub(super) fn new(pool: &'static SlotPool) -> Self {
        Self { pool, stock: Vec::new(), batch: 1 }
    }

    /// A slot for work that is queued next.
    #[inline]
    pub(super) fn take(&mut self, queue: &mut dyn Queue) -> Result<PanicSlot> {
        loop {
            match self.stock.pop() {
                Some(record) => return Ok(PanicSlot::Gpu(record)),
                None => self.restock(queue)?,
            }
        }
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = PanicSlot> + use<> {
        mem::take(&mut self.stock).into_iter().map(PanicSlot::Gpu)
    }

    #[inline(never)]
    fn restock(&mut self, queue: &mut dyn Queue) -> Result<()> {
        let wanted = self.batch;
        self.batch = MOST_AT_ONCE.min(2 * wanted);
        let mut free = lock(&self.pool.free);
        if !free.ready.is_empty() {
            let kept = free.ready.len().saturating_sub(wanted);
            self.stock.extend(free.ready.drain(kept..));
            return Ok(());
        }
        let Some(run) = free.to_reset.pop() else {
            drop(free);
            return self.pool.grow();
        };
        let (run, rest) = run.split_at(run.len().min(wanted));
        free.to_reset.extend(Some(rest).filter(|rest| !rest.is_empty()));
        drop(free);
        let states = Vec::from_iter(run.iter().map(Record::initial_state));
        // SAFETY: the states of a run are neighbours, and no launch knows a free one.
        unsafe { upload(queue, &states, run[0].state) }
            .inspect_err(|_| lock(&self.pool.free).to_reset.push(run))?;
        self.stock.extend(run);
        Ok(())
    }
}

/// # Safety
/// The memory at `to` is the caller's to write on `queue`.
unsafe fn upload(queue: &mut dyn Queue, states: &[LaunchState], to: u64) -> Result<()> {
    let start = states.as_ptr().cast::<MaybeUninit<u8>>();
    // SAFETY: any value can be viewed as its bytes; the rest is the caller's promise.
    unsafe { queue.upload(slice::from_raw_parts(start, size_of_val(states)), to) }
}
