//! The numbered operations of one stream.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Point;
use super::waiters::Waiters;
use crate::backend::{Block, Purpose, Queue};
use crate::failure::{Journal, Progress};
use crate::sync::lock;
use crate::{Device, Result, callback};

/// Enough for the depth of a pipeline, in which a stage waits for work from several rounds ago.
const RECENT_POINTS: usize = 8;
const MAX_SEEN: usize = 1 << 14;

pub(crate) struct Timeline {
    /// Unique in the process, and never 0.
    pub(super) id: u64,
    pub(crate) device: Device,
    pub(crate) waiters: Waiters,
    pub(crate) progress: Arc<Progress>,
    state: Mutex<State>,
}

pub(crate) struct State {
    /// `None` once the program has dropped the stream.
    pub(super) queue: Option<Box<dyn Queue>>,
    /// The number of the latest operation.
    pub(crate) position: u64,
    pub(crate) journal: Journal,
    /// The position from which [`Timeline::checkpoint`] has something to do.
    pub(super) next_checkpoint: u64,
    /// Oldest first.
    pub(super) checkpoints: VecDeque<Arc<Point>>,
    /// Oldest first.
    pub(super) recent: VecDeque<Arc<Point>>,
    /// For each other timeline, a position that this one has waited for. Forgetting one is safe.
    pub(super) seen: BTreeMap<u64, u64>,
}

impl Timeline {
    pub(crate) fn new(device: Device, queue: Box<dyn Queue>) -> Result<Arc<Self>> {
        let (progress, slots) = (Arc::new(Progress::new()), device.0.panic_slots.as_ref());
        slots.map(|slots| slots.prepare()).transpose()?;
        let (position, next_checkpoint, checkpoints, recent, seen) = Default::default();
        let (queue, journal) = (Some(queue), Journal::new(Arc::clone(&progress), slots));
        let state = State { queue, position, journal, next_checkpoint, checkpoints, recent, seen };
        let (id, waiters) = (progress.id, Waiters::default());
        Ok(Arc::new(Self { id, device, waiters, progress, state: Mutex::new(state) }))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    #[inline]
    pub(super) fn settled(&self) -> u64 {
        self.progress.settled()
    }

    /// A point behind all that is queued, even by others through the raw handle.
    pub(crate) fn mark(&self, purpose: Purpose) -> Result<Arc<Point>> {
        callback::forbid()?;
        let mut state = self.lock();
        state.position += 1;
        let point = state.mark(purpose);
        self.unlock(state);
        point
    }

    /// The earliest point to be had that is not before `position`; `None` if that is settled.
    pub(super) fn point_after(&self, position: u64) -> Result<Option<Arc<Point>>> {
        let mut state = self.lock();
        if position <= self.settled() {
            return Ok(None);
        }
        match state.recent.iter().find(|point| point.position() >= position) {
            Some(point) => Ok(Some(Arc::clone(point))),
            None => state.mark(Purpose::Wait).map(Some),
        }
    }

    /// Frees a pooled block after the work queued so far, or gives it back if the stream is gone.
    pub(crate) fn free(&self, block: Box<dyn Block>) -> Option<Box<dyn Block>> {
        let mut state = self.lock();
        let Some(queue) = &mut state.queue else { return Some(block) };
        queue.free(block);
        None
    }
}

impl State {
    #[inline]
    pub(crate) fn queue(&mut self) -> &mut dyn Queue {
        self.parts().0
    }

    #[inline]
    pub(crate) fn parts(&mut self) -> (&mut dyn Queue, &mut Journal) {
        let queue = self.queue.as_deref_mut().expect("a stream that takes work has a handle");
        (queue, &mut self.journal)
    }

    pub(super) fn mark(&mut self, purpose: Purpose) -> Result<Arc<Point>> {
        let fence = self.queue().mark(purpose)?;
        let point = Arc::new(Point { fence, segment: self.journal.seal(self.position) });
        if self.recent.len() == RECENT_POINTS {
            self.recent.pop_front();
        }
        self.recent.push_back(Arc::clone(&point));
        Ok(point)
    }

    /// Whether later work here already comes after `position` on `other`.
    pub(super) fn follows(&self, other: &Timeline, position: u64) -> bool {
        position <= other.settled() || self.seen.get(&other.id).is_some_and(|&at| position <= at)
    }

    /// Puts later work here after `point` on `other`.
    pub(crate) fn follow(&mut self, other: &Timeline, point: &Point) -> Result<()> {
        if self.follows(other, point.position()) {
            return Ok(());
        }
        self.queue().wait(&*point.fence)?;
        if self.seen.len() == MAX_SEEN {
            self.seen.clear();
        }
        self.seen.insert(other.id, point.position());
        self.journal.follow(&point.segment);
        Ok(())
    }
}
