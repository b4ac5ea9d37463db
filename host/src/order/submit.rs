//! Queues one operation behind all that it conflicts with.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use warpsmith_device::launch::Access;

use super::tracker::Stamp;
use super::{State, Timeline, Tracker};
use crate::sync::lock;
use crate::{Result, callback};

/// An operation's use of one range of addresses.
#[derive(Clone, Copy)]
pub(crate) struct Touch<'a> {
    pub(crate) tracker: &'a Tracker,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) access: Access,
}

impl Touch<'_> {
    fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    #[inline]
    fn stamp(&self, position: u64) -> Stamp {
        Stamp { position, start: self.start, end: self.end }
    }
}

impl Timeline {
    /// Runs `work`, which queues an operation with these `touches`, at the next position.
    ///
    /// The touches count even if `work` fails, because it may have queued a part.
    #[inline]
    pub(crate) fn submit<'t, T>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'t>> + Clone,
        work: impl FnOnce(&mut State) -> Result<T>,
    ) -> Result<T> {
        callback::forbid()?;
        let mut state = self.lock();
        let (position, settled) = (state.position + 1, self.settled());
        state.position = position;
        // If one tracker has another owner, the stamps made before it are simply made again.
        for touch in touches.clone() {
            if !touch.tracker.is_owned_by(self) {
                drop(state);
                return self.submit_shared(touches, work);
            }
            touch.tracker.stamp_owned(touch.access, touch.stamp(position), settled);
        }
        let outcome = work(&mut state);
        self.unlock(state);
        outcome
    }

    #[inline(never)]
    fn submit_shared<'t, T>(
        self: &Arc<Self>,
        touches: impl Iterator<Item = Touch<'t>>,
        work: impl FnOnce(&mut State) -> Result<T>,
    ) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), None);
        let mut run = |state: &mut State| outcome = work.take().map(|work| work(state));
        self.run_behind_others(&mut SmallVec::<[_; 8]>::from_iter(touches), &mut run)?;
        outcome.expect("the work has run")
    }

    /// Not generic, or a program would compile it for each type that it uploads or downloads.
    fn run_behind_others(
        self: &Arc<Self>,
        touches: &mut [Touch<'_>],
        work: &mut dyn FnMut(&mut State),
    ) -> Result<()> {
        touches.sort_unstable_by_key(|touch| std::ptr::from_ref(touch.tracker));
        let mut held = SmallVec::<[_; 8]>::new();
        let mut conflicts = SmallVec::<[_; 4]>::new();
        for group in touches.chunk_by(|a, b| std::ptr::eq(a.tracker, b.tracker)) {
            let tracker = group[0].tracker;
            let mut history = lock(&tracker.history);
            if !tracker.is_owned_by(self) {
                tracker.disown(&mut history);
                history.prune();
                let entries = group.iter().flat_map(|t| history.conflicts(t.access, t.range()));
                for entry in entries.filter(|entry| entry.timeline.id != self.id) {
                    let is_behind = self.lock().follows(&entry.timeline, entry.stamp.position);
                    if !is_behind
                        && let Some(point) = entry.timeline.point_after(entry.stamp.position)?
                    {
                        conflicts.push((Arc::clone(&entry.timeline), point));
                    }
                }
            }
            held.push((tracker, history, group));
        }

        let mut state = self.lock();
        for (timeline, point) in &conflicts {
            state.follow(timeline, point)?;
        }
        state.position += 1;
        for (tracker, history, group) in &mut held {
            if !tracker.is_owned_by(self) {
                for touch in group.iter().filter(|touch| touch.access == Access::Write) {
                    history.supersede(touch.range());
                }
                tracker.offer(history, self, &state);
            }
            for touch in *group {
                let stamp = touch.stamp(state.position);
                if tracker.is_owned_by(self) {
                    tracker.stamp_owned(touch.access, stamp, self.settled());
                } else {
                    history.note(self, touch.access, stamp);
                }
            }
        }
        work(&mut state);
        drop(held);
        self.unlock(state);
        Ok(())
    }
}
