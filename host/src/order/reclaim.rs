//! Settles work that nobody waits for, so that its journal and its panic slots do not pile up.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Point, State, Timeline};
use crate::Result;
use crate::backend::Purpose;
use crate::sync::lock;

/// A stream with this many unsettled operations gets a fence.
const CHECKPOINT_OPERATIONS: u64 = 256;
/// With this many, the host waits for a GPU, on which each launch holds a KiB of pinned memory.
const MOST_OPERATIONS: u64 = 1 << 15;

/// The last points of a device's dropped streams.
#[derive(Default)]
pub(crate) struct Orphans(Mutex<VecDeque<Arc<Point>>>);

impl Orphans {
    /// Settles the oldest that are done. One that is not goes last, so that it holds up no other.
    pub(crate) fn settle_some(&self) {
        loop {
            let Some(oldest) = lock(&self.0).pop_front() else { return };
            if !oldest.try_settle().unwrap_or(false) {
                return lock(&self.0).push_back(oldest);
            }
        }
    }
}

impl Timeline {
    /// Lets go of the state after an operation. No other lock may be held.
    #[inline]
    pub(super) fn unlock<'a>(&'a self, state: MutexGuard<'a, State>) {
        if state.position >= state.next_checkpoint {
            self.checkpoint(state);
        }
    }

    /// It fails only on a lost device, which the next call reports.
    #[cold]
    fn checkpoint<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Option<()> {
        let position = state.position;
        state.next_checkpoint = self.settled() + CHECKPOINT_OPERATIONS;
        if position < state.next_checkpoint {
            return None;
        }
        state.next_checkpoint = position + CHECKPOINT_OPERATIONS;
        if state.queue().is_capturing() {
            return None;
        }
        let point = state.mark(Purpose::Wait).ok()?;
        state.checkpoints.push_back(point);
        while state.checkpoints.len() > 1 {
            let oldest = Arc::clone(&state.checkpoints[0]);
            let must_wait = state.checkpoints.len() > 2
                && self.device.0.panic_slots.is_some()
                && position > oldest.position() + MOST_OPERATIONS;
            drop(state);
            if must_wait {
                oldest.wait().ok()?;
            }
            oldest.try_settle().ok().filter(|&is_done| is_done)?;
            state = self.lock();
            state.checkpoints.pop_front_if(|point| point.segment.is_settled());
        }
        None
    }

    /// Blocks until all that is queued has ended, and gives the settled point behind it.
    pub(crate) fn finish(&self) -> Result<Arc<Point>> {
        let point = self.mark(Purpose::Wait)?;
        // The earlier work is settled while the device does the later.
        let checkpoints = self.lock().checkpoints.clone();
        let is_due = |c: &&Arc<Point>| c.position() < point.position() && !c.segment.is_settled();
        checkpoints.iter().filter(is_due).try_for_each(|checkpoint| checkpoint.wait())?;
        point.wait().map(|()| point)
    }

    /// Lets go of the queue and the threads, when the program has dropped the stream. What buffers
    /// and events still need of it is one last point.
    pub(crate) fn close(&self) {
        let mut state = self.lock();
        state.journal.release_supply();
        let last = if state.position <= self.settled() {
            let position = state.position;
            state.journal.seal(position).settle();
            None
        } else if let Ok(point) = state.mark(Purpose::Wait) {
            Some(point)
        } else {
            // The work may still run. Dropping a long chain of segments would overflow the stack.
            let position = state.position;
            return mem::forget(state.journal.seal(position));
        };
        (state.checkpoints, state.seen) = Default::default();
        state.recent.retain(|point| !point.segment.is_settled());
        let queue = state.queue.take();
        drop(state);
        drop(queue);
        self.waiters.close();
        let orphans = &self.device.0.orphans;
        orphans.settle_some();
        lock(&orphans.0).extend(last);
    }
}
