//! The numbered operations of one stream.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use super::point::{Epoch, Point, Source};
use super::waiters::Waiters;
use crate::backend::{Purpose, Queue};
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
    /// Alive while the program has a handle on the stream.
    pub(super) handles: Weak<dyn Send + Sync>,
    /// The work up to here is done, and any panic in it has been reported.
    settled: AtomicU64,
    state: Mutex<State>,
}

pub(crate) struct State {
    pub(crate) queue: Box<dyn Queue>,
    /// The number of the latest operation.
    pub(crate) position: u64,
    pub(crate) epoch: Arc<Epoch>,
    upstream: BTreeMap<usize, Source>,
    /// Oldest first.
    recent: VecDeque<Arc<Point>>,
    /// For each other timeline, a position that this one has waited for. Forgetting one is safe.
    seen: BTreeMap<u64, u64>,
}

impl Timeline {
    pub(crate) fn new(
        device: Device,
        mut queue: Box<dyn Queue>,
        handles: Weak<dyn Send + Sync>,
    ) -> Result<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let epoch = new_epoch(&mut *queue)?;
        let (upstream, recent, seen) = Default::default();
        Ok(Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            device,
            waiters: Waiters::default(),
            handles,
            settled: AtomicU64::new(0),
            state: Mutex::new(State { queue, position: 0, epoch, upstream, recent, seen }),
        }))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    #[inline]
    pub(super) fn settled(&self) -> u64 {
        self.settled.load(Ordering::Acquire)
    }

    /// A point behind all that is queued, even by others through the raw handle.
    pub(crate) fn mark(&self, purpose: Purpose) -> Result<Arc<Point>> {
        callback::forbid()?;
        let mut state = self.lock();
        state.position += 1;
        state.mark(purpose)
    }

    /// The earliest point to be had that is not before `position`.
    pub(super) fn point_after(&self, position: u64) -> Result<Arc<Point>> {
        let mut state = self.lock();
        match state.recent.iter().find(|point| point.position() >= position) {
            Some(point) => Ok(Arc::clone(point)),
            None => state.mark(Purpose::Wait),
        }
    }

    /// Blocks until `point`, which is on this timeline, and reports a panic before it.
    pub(crate) fn wait(&self, point: &Point) -> Result<()> {
        callback::forbid()?;
        point.fence.wait()?;
        self.settle(point)
    }

    /// Reports a panic before `point`, which has been reached. A later point repeats it only for
    /// work that was already queued behind `point`.
    pub(crate) fn settle(&self, point: &Point) -> Result<()> {
        let own = point.own.panic();
        // An upstream panic came first, and may well be the cause of this stream's.
        let panic = point.upstream.iter().find_map(Source::panic).or(own.clone());
        if panic.is_some() || !point.upstream.is_empty() {
            let mut state = self.lock();
            for source in &point.upstream {
                let is_covered = |kept: &Source| kept.position <= source.position;
                if state.upstream.get(&source.key()).is_some_and(is_covered) {
                    state.upstream.remove(&source.key());
                }
            }
            if own.is_some() && Arc::ptr_eq(&state.epoch, &point.own.epoch) {
                // The old epoch caught only this panic, so what was queued behind it may hide more.
                if state.position > point.position() {
                    let rest = Source { epoch: Arc::clone(&state.epoch), position: state.position };
                    state.upstream.insert(rest.key(), rest);
                }
                state.epoch = new_epoch(&mut *state.queue)?;
            }
        }
        self.settled.fetch_max(point.position(), Ordering::AcqRel);
        panic.map_or(Ok(()), Err)
    }
}

impl State {
    fn mark(&mut self, purpose: Purpose) -> Result<Arc<Point>> {
        // Or a stream that the host never waits for would gather all that it ever followed.
        self.upstream.retain(|_, source| !source.is_known_clean());
        let point = Arc::new(Point {
            fence: self.queue.mark(purpose)?,
            own: Source { epoch: Arc::clone(&self.epoch), position: self.position },
            upstream: self.upstream.values().cloned().collect(),
        });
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

    /// Puts later work here after `point` on `other`, and takes on the panics before that.
    pub(crate) fn follow(&mut self, other: &Timeline, point: &Point) -> Result<()> {
        if self.follows(other, point.position()) {
            return Ok(());
        }
        self.queue.wait(&*point.fence)?;
        if self.seen.len() == MAX_SEEN {
            self.seen.clear();
        }
        self.seen.insert(other.id, point.position());
        for source in point.upstream.iter().chain([&point.own]) {
            if !Arc::ptr_eq(&source.epoch, &self.epoch) {
                let kept = self.upstream.entry(source.key()).or_insert_with(|| source.clone());
                kept.position = kept.position.max(source.position);
            }
        }
        Ok(())
    }
}

fn new_epoch(queue: &mut dyn Queue) -> Result<Arc<Epoch>> {
    Ok(Arc::new(Epoch {
        panic_slot: queue.panic_slot()?,
        callback_panic: OnceLock::new(),
        clean: 0.into(),
    }))
}
