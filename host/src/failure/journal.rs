//! A stream's operations since its last fence.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::effects::Effect;
use super::pool::Supply;
use super::segment::Work;
use super::{
    Effects, Health, PanicSlot, Progress, Role, Segment, Serials, SlotPool, serials, watchdog,
};
use crate::Result;
use crate::backend::Queue;
use crate::memory::Span;
use crate::sync::lock;

pub(crate) struct Journal {
    work: Work,
    /// `None` on a device that runs on the host.
    supply: Option<Supply>,
    serials: Serials,
    lent: Vec<Lent>,
    last: Option<Arc<Segment>>,
    progress: Arc<Progress>,
}

/// Memory that a thread may be passing to its launches by address.
struct Lent {
    lender: u64,
    thread: ThreadId,
    health: Arc<Health>,
    range: Range<u64>,
    role: Role,
}

impl Journal {
    pub(crate) fn new(progress: Arc<Progress>, pool: Option<&'static SlotPool>) -> Self {
        let (work, serials, lent, last) = Default::default();
        Self { work, supply: pool.map(Supply::new), serials, lent, last, progress }
    }

    pub(crate) fn effects(&mut self) -> &mut Effects {
        &mut self.work.effects
    }

    /// Notes the launch that `queue_it` queues with the slot that it is given.
    #[inline]
    pub(crate) fn launch<'a>(
        &mut self,
        queue: &mut dyn Queue,
        operands: impl Iterator<Item = (Span<'a>, Role)>,
        queue_it: impl FnOnce(&mut dyn Queue, &PanicSlot) -> Result<()>,
    ) -> Result<()> {
        let slot = match self.supply.as_mut().and_then(Supply::in_stock) {
            Some(slot) => slot,
            // New stock may need an upload, and a captured launch reports to no slot.
            None if queue.is_capturing() => PanicSlot::Host(Arc::default()),
            None => self.take_slot(queue)?,
        };
        if let Err(error) = queue_it(queue, &slot) {
            self.work.unused.push(slot);
            return Err(error);
        }
        self.work.slots.push(slot);
        if !self.lent.is_empty() {
            self.add_lent_operands();
        }
        self.work.effects.launch(self.serials.next(), operands);
        Ok(())
    }

    /// Notes the replay that `queue_it` queues, with a slot for each of its `launches`.
    pub(crate) fn replay(
        &mut self,
        queue: &mut dyn Queue,
        (effects, launches): (&Arc<Effects>, usize),
        written: impl Iterator<Item = impl AsRef<Health>>,
        queue_it: impl FnOnce(&mut dyn Queue, &[PanicSlot]) -> Result<()>,
    ) -> Result<()> {
        let first = self.work.slots.len();
        let taken = (0..launches)
            .try_for_each(|_| self.take_slot(queue).map(|slot| self.work.slots.push(slot)));
        let Work { slots, unused, .. } = &mut self.work;
        taken
            .and_then(|()| queue_it(queue, &slots[first..]))
            .inspect_err(|_| unused.extend(slots.drain(first..)))?;
        written.for_each(|health| health.as_ref().put_at_risk());
        self.add_lent_operands();
        self.work.effects.list.push(Effect::Replay(Arc::clone(effects), serials(launches as u64)));
        Ok(())
    }

    /// Notes a callback, which reports to `slot`.
    pub(crate) fn callback(&mut self, slot: PanicSlot) {
        self.work.slots.push(slot);
        self.work.effects.launch(serials(1), [].into_iter());
    }

    #[inline]
    fn take_slot(&mut self, queue: &mut dyn Queue) -> Result<PanicSlot> {
        match &mut self.supply {
            Some(supply) => supply.take(queue),
            None => Ok(PanicSlot::Host(Arc::default())),
        }
    }

    /// Until [`end_lending`](Self::end_lending), this thread's launches count as using `span`.
    pub(crate) fn lend(&mut self, lender: u64, span: Span<'_>) {
        let (thread, health) = (thread::current().id(), Arc::clone(&span.memory.health));
        let role = Role::of(span.access, false);
        self.lent.push(Lent { lender, thread, health, range: span.range(), role });
    }

    /// Notes the other library's work. If its memory `was_checked`, that cannot make any fail.
    pub(crate) fn end_lending(&mut self, lender: u64, was_checked: bool) {
        let add = if was_checked { Effects::operand_at_no_risk } else { Effects::operand };
        for lent in self.lent.extract_if(.., |lent| lent.lender == lender) {
            add(&mut self.work.effects, &lent.health, lent.range, lent.role);
        }
        self.work.effects.list.push(Effect::Foreign);
    }

    #[cold]
    fn add_lent_operands(&mut self) {
        for lent in self.lent.iter().filter(|lent| lent.thread == thread::current().id()) {
            self.work.effects.operand(&lent.health, lent.range.clone(), lent.role);
        }
    }

    /// Notes that later work comes after `segment`, of another stream.
    pub(crate) fn follow(&mut self, segment: &Arc<Segment>) {
        self.work.after.push(Arc::clone(segment));
    }

    /// As `follow`, and this stream also reports what a wait for `segment` would.
    pub(crate) fn wait(&mut self, segment: &Arc<Segment>) {
        self.follow(segment);
        self.work.effects.list.push(Effect::Wait(Arc::clone(segment)));
    }

    /// Ends a segment with the operation at `position`.
    pub(crate) fn seal(&mut self, position: u64) -> Arc<Segment> {
        let empty = lock(&self.progress.empty_work).take().unwrap_or_default();
        let mut work = mem::replace(&mut self.work, empty);
        work.after.extend(self.last.take().filter(|last| !last.is_settled()));
        self.progress.seal(position);
        Arc::clone(self.last.insert(Segment::new(Arc::clone(&self.progress), position, work)))
    }

    /// Sees to it that the launch at `position`, which pauses in a loop, does not wait for ever for
    /// what a failed launch never wrote. The CPU [asks](PanicSlot::is_doomed) before it starts.
    pub(crate) fn guard_wait(&mut self, position: u64) {
        if self.supply.is_some() {
            return watchdog::watch(self.seal(position));
        }
        let (slots, segment) = (self.work.slots.clone(), self.seal(position));
        slots.iter().for_each(|slot| slot.place(&segment));
    }

    /// Lets the next segment give back the slots that the stream has in stock.
    pub(crate) fn release_supply(&mut self) {
        self.work.unused.extend(self.supply.iter_mut().flat_map(Supply::drain));
    }
}
