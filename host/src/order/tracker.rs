//! Which streams have used an allocation, and when.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use warpsmith_device::launch::Access;

use super::{Point, State, Timeline};
use crate::Result;
use crate::sync::lock;

#[derive(Default)]
pub(crate) struct Tracker {
    /// The owning timeline's id, or 0. It changes only under both that timeline's lock and
    /// `history`'s, and the owner's stamps only under the former, so all can be relaxed.
    owner: AtomicU64,
    owner_read: OwnerStamp,
    owner_write: OwnerStamp,
    pub(super) history: Mutex<History>,
}

/// The latest of one stream's reads or writes, and a range that holds all the unsettled ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    pub(super) position: u64,
    pub(super) start: u64,
    pub(super) end: u64,
}

#[derive(Default)]
struct OwnerStamp([AtomicU64; 3]);

/// The uses of an allocation, but for its owner's.
#[derive(Default)]
pub(super) struct History {
    owner: Option<Arc<Timeline>>,
    reads: BTreeMap<u64, Entry>,
    writes: BTreeMap<u64, Entry>,
    /// The reads that were left after the last pruning.
    kept_reads: usize,
}

pub(super) struct Entry {
    pub(super) timeline: Arc<Timeline>,
    pub(super) stamp: Stamp,
}

impl Stamp {
    /// Both stamps in one, on a timeline that is settled up to `settled`.
    #[inline]
    fn then(self, later: Self, settled: u64) -> Self {
        if self.position <= settled {
            return later;
        }
        Self { start: self.start.min(later.start), end: self.end.max(later.end), ..later }
    }
}

impl OwnerStamp {
    #[inline]
    fn get(&self) -> Stamp {
        let [position, start, end] = &self.0;
        Stamp {
            position: position.load(Relaxed),
            start: start.load(Relaxed),
            end: end.load(Relaxed),
        }
    }

    #[inline]
    fn set(&self, stamp: Stamp) {
        let [position, start, end] = &self.0;
        position.store(stamp.position, Relaxed);
        start.store(stamp.start, Relaxed);
        end.store(stamp.end, Relaxed);
    }
}

impl Tracker {
    /// For memory that `timeline` can use only from `position` on.
    pub(crate) fn written_at(timeline: &Arc<Timeline>, position: u64) -> Self {
        let history = History { owner: Some(Arc::clone(timeline)), ..History::default() };
        let tracker =
            Self { owner: timeline.id.into(), history: history.into(), ..Self::default() };
        tracker.owner_write.set(Stamp { position, start: 0, end: u64::MAX });
        tracker
    }

    #[inline]
    pub(super) fn is_owned_by(&self, timeline: &Timeline) -> bool {
        self.owner.load(Relaxed) == timeline.id
    }

    /// Notes a use by the owner, whose lock is held.
    #[inline]
    pub(super) fn stamp_owned(&self, access: Access, stamp: Stamp, settled: u64) {
        let slot = if access == Access::Read { &self.owner_read } else { &self.owner_write };
        slot.set(slot.get().then(stamp, settled));
    }

    /// Moves the owner's uses into the history. No timeline's lock may be held.
    pub(super) fn disown(&self, history: &mut History) {
        let Some(owner) = history.owner.take() else { return };
        let _state = owner.lock();
        self.owner.store(0, Relaxed);
        for (access, slot) in [(Access::Read, &self.owner_read), (Access::Write, &self.owner_write)]
        {
            history.note(&owner, access, slot.get());
            slot.set(Stamp::default());
        }
    }

    /// Makes `timeline` the owner, if it comes after every other use.
    pub(super) fn offer(&self, history: &mut History, timeline: &Arc<Timeline>, state: &State) {
        let is_behind = |entry: &Entry| {
            entry.timeline.id == timeline.id || state.follows(&entry.timeline, entry.stamp.position)
        };
        // Or each new reader would walk past all those that are done.
        while let Some(oldest) = history.reads.first_entry().filter(|e| e.get().is_settled()) {
            oldest.remove();
        }
        if history.reads.values().chain(history.writes.values()).all(is_behind) {
            history.owner = Some(Arc::clone(timeline));
            self.owner.store(timeline.id, Relaxed);
        }
    }

    /// The stream that comes after every use so far, if one is known to.
    pub(crate) fn owner(&self) -> Option<Arc<Timeline>> {
        lock(&self.history).owner.clone()
    }

    /// The points that the host must wait for before an `access` of its own.
    pub(crate) fn pending(&self, access: Access) -> Result<Vec<(Arc<Timeline>, Arc<Point>)>> {
        let mut history = lock(&self.history);
        self.disown(&mut history);
        let point = |Entry { timeline, stamp }: &Entry| {
            let point = timeline.point_after(stamp.position).transpose()?;
            Some(point.map(|point| (Arc::clone(timeline), point)))
        };
        history.conflicts(access, 0..u64::MAX).filter_map(point).collect()
    }
}

impl Entry {
    fn is_settled(&self) -> bool {
        self.stamp.position <= self.timeline.settled()
    }
}

impl History {
    /// The unsettled uses that must come before an `access` to `range`.
    pub(super) fn conflicts(
        &self,
        access: Access,
        range: Range<u64>,
    ) -> impl Iterator<Item = &Entry> {
        let reads = (access == Access::Write).then(|| self.reads.values()).into_iter().flatten();
        self.writes.values().chain(reads).filter(move |entry| {
            entry.stamp.start < range.end && range.start < entry.stamp.end && !entry.is_settled()
        })
    }

    pub(super) fn note(&mut self, timeline: &Arc<Timeline>, access: Access, stamp: Stamp) {
        let settled = timeline.settled();
        if stamp.position > settled {
            let entries = if access == Access::Read { &mut self.reads } else { &mut self.writes };
            let new = || Entry { timeline: Arc::clone(timeline), stamp };
            let entry = entries.entry(timeline.id).or_insert_with(new);
            entry.stamp = entry.stamp.then(stamp, settled);
        }
    }

    /// Forgets the uses that a write to `range`, which has waited for them, now stands for.
    pub(super) fn supersede(&mut self, range: Range<u64>) {
        for entries in [&mut self.reads, &mut self.writes] {
            entries.retain(|_, entry| {
                let is_within = range.start <= entry.stamp.start && entry.stamp.end <= range.end;
                !is_within && !entry.is_settled()
            });
        }
    }

    /// Forgets the settled reads each time that their number has doubled, so that memory which is
    /// only ever read does not remember every stream.
    pub(super) fn prune(&mut self) {
        if self.reads.len() > 2 * self.kept_reads.max(8) {
            self.reads.retain(|_, entry| !entry.is_settled());
            self.kept_reads = self.reads.len();
        }
    }
}
