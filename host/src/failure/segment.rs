//! Sealed parts of journals, and the order in which they are settled.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use smallvec::SmallVec;

use super::settle::{Forecast, Pass};
use super::{Effects, Failure, PanicSlot, Progress, pool, serials};
use crate::Result;
use crate::sync::lock;

/// Longer lists are not kept for reuse.
const MOST_KEPT_EFFECTS: usize = 2048;

/// Held to settle or to forecast, so that a forecast sees no segment half settled. Nothing under it
/// waits for a device.
static SETTLING: Mutex<()> = Mutex::new(());

/// A stream's operations up to a position, from the end of the segment before.
pub(crate) struct Segment {
    /// Higher than that of each segment that it follows.
    serial: u64,
    position: u64,
    pub(super) progress: Arc<Progress>,
    /// Until it is settled.
    work: Mutex<Option<Work>>,
    /// Once it is settled: what a wait for it reports.
    report: OnceLock<Option<Failure>>,
}

#[derive(Default)]
pub(super) struct Work {
    pub(super) after: SmallVec<[Arc<Segment>; 2]>,
    pub(super) effects: Effects,
    /// Of the launches, in their order.
    pub(super) slots: Vec<PanicSlot>,
    /// Slots that no launch got, but that the stream may still be resetting.
    pub(super) unused: Vec<PanicSlot>,
}

impl Work {
    fn clear(&mut self) {
        pool::release(self.slots.drain(..).chain(self.unused.drain(..)));
        self.after.clear();
        self.effects.memories.clear();
        self.effects.list.clear();
    }
}

impl Segment {
    pub(super) fn new(progress: Arc<Progress>, position: u64, work: Work) -> Arc<Self> {
        let (work, report) = (Mutex::new(Some(work)), OnceLock::new());
        Arc::new(Self { serial: serials(1), position, progress, work, report })
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.report.get().is_some()
    }

    /// Carries the failures through its work and all that came before. That work has ended.
    pub(crate) fn settle(self: &Arc<Self>) {
        if self.is_settled() {
            return;
        }
        let _settling = lock(&SETTLING);
        for segment in unsettled([Arc::clone(self)]) {
            let Self { position, progress, work, report, .. } = &*segment;
            let Some(mut work) = lock(work).take() else { continue };
            Pass::Settle { progress, position: *position }.run(&work.effects, &work.slots);
            work.clear();
            if work.effects.list.capacity() <= MOST_KEPT_EFFECTS {
                *lock(&progress.empty_work) = Some(work);
            }
            report.get_or_init(|| progress.settle(*position));
        }
    }

    /// Fails if the stream had a failure to report when this was sealed. It has been settled.
    pub(crate) fn report(&self) -> Result<()> {
        let Some(failure) = self.unreported() else { return Ok(()) };
        self.progress.hear_up_to(self.position);
        Err(failure.error())
    }

    pub(super) fn unreported(&self) -> Option<&Failure> {
        self.report.get()?.as_ref()
    }

    /// Calls `action` for each launch up to the ends of `segments`, until it is settled.
    pub(super) fn each_launch(segments: Vec<Arc<Self>>, action: impl Fn(&PanicSlot)) {
        for segment in unsettled(segments) {
            lock(&segment.work).iter().flat_map(|work| &work.slots).for_each(&action);
        }
    }

    /// Stops the launches, up to the ends of `segments`, whose inputs are already sure to fail.
    pub(super) fn stop_doomed_launches(segments: Vec<Arc<Self>>) {
        let _settling = lock(&SETTLING);
        let mut forecast = Forecast::default();
        for segment in unsettled(segments) {
            if let Some(work) = &*lock(&segment.work) {
                Pass::Forecast(&mut forecast).run(&work.effects, &work.slots);
            }
        }
    }
}

/// The unsettled ones among `ends` and the segments before them, each after all that it follows.
fn unsettled(ends: impl IntoIterator<Item = Arc<Segment>>) -> impl Iterator<Item = Arc<Segment>> {
    let mut pending = SmallVec::<[_; 4]>::from_iter(ends);
    let mut found = BTreeMap::new();
    while let Some(segment) = pending.pop() {
        if !found.contains_key(&segment.serial)
            && let Some(work) = &*lock(&segment.work)
        {
            pending.extend(work.after.iter().cloned());
            found.insert(segment.serial, Arc::clone(&segment));
        }
    }
    found.into_values()
}
