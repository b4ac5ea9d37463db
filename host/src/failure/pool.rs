//! Hands out a GPU's panic slots, and takes them back.

use std::sync::Mutex;
use std::{mem, slice};

use warpsmith_image::abi::Fault;

use super::PanicSlot;
use super::record::{Record, upload_states};
use crate::Result;
use crate::backend::{FaultSource, HostMemory, Queue, STATE_BYTES};
use crate::sync::lock;

/// The records that are allocated at once.
const SLAB_RECORDS: usize = 1024;
/// The most records that a stream takes from the pool at once.
const MOST_AT_ONCE: usize = 32;

/// A GPU's records, which are reused and never freed.
pub(crate) struct SlotPool {
    pub(super) source: &'static dyn FaultSource,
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
        let blocks = [faults, stops].map(|block| &*Box::leak(block));
        // SAFETY: each block has room for a slab's values, and is new.
        let record = |index| unsafe { Record::new(self, states, blocks, index) };
        lock(&self.free).to_reset.push(Vec::from_iter((0..SLAB_RECORDS).map(record)).leak());
        Ok(())
    }
}

/// Gives back slots of one device, which no work uses any more.
pub(super) fn release(slots: impl Iterator<Item = PanicSlot>) {
    let mut free = None;
    for slot in slots {
        let PanicSlot::Gpu(record) = slot else { continue };
        let free = free.get_or_insert_with(|| lock(&record.pool.free));
        if record.recycle() {
            free.ready.push(record);
        } else {
            free.to_reset.push(slice::from_ref(record));
        }
    }
}

impl Supply {
    pub(super) fn new(pool: &'static SlotPool) -> Self {
        Self { pool, stock: Vec::new(), batch: 1 }
    }

    /// A slot for work that is queued next.
    pub(super) fn take(&mut self, queue: &mut dyn Queue) -> Result<PanicSlot> {
        loop {
            match self.in_stock() {
                Some(slot) => return Ok(slot),
                None => self.restock(queue)?,
            }
        }
    }

    #[inline]
    pub(super) fn in_stock(&mut self) -> Option<PanicSlot> {
        self.stock.pop().map(PanicSlot::Gpu)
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
        unsafe { upload_states(queue, &states, run[0].state) }
            .inspect_err(|_| lock(&self.pool.free).to_reset.push(run))?;
        self.stock.extend(run);
        Ok(())
    }
}
