//! Which bytes of an allocation have failed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::Failure;
use crate::Result;
use crate::sync::lock;

/// An allocation's failed bytes, after the work that has been settled.
#[derive(Default)]
pub(crate) struct Health {
    ranges: Mutex<FailedRanges>,
    has_failures: AtomicBool,
    /// Whether work that could fail it has been queued since the last [`Health::await_failure`].
    is_at_risk: AtomicBool,
    awaiting: Mutex<()>,
    /// Its index in the list of effects that last took it, which may have it still.
    pub(super) place: AtomicUsize,
}

/// Ranges of addresses that do not overlap, by their starts.
#[derive(Clone, Default)]
pub(super) struct FailedRanges(BTreeMap<u64, (u64, Failure)>);

impl Health {
    /// The first failure in `range`. Work that has not been settled may still change that.
    pub(crate) fn failure(&self, range: Range<u64>) -> Option<Failure> {
        self.has_failures().then(|| lock(&self.ranges).first(range))?
    }

    /// The first failure in `range` after all the queued work. `settle_writes` waits for that work,
    /// and runs only if it could change the answer.
    pub(crate) fn await_failure(
        &self,
        range: Range<u64>,
        settle_writes: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Failure>> {
        // A second caller must not trust the flag before the first has waited.
        let _awaiting = lock(&self.awaiting);
        if self.is_at_risk.swap(false, Relaxed) || self.failure(range.clone()).is_some() {
            settle_writes().inspect_err(|_| self.put_at_risk())?;
        }
        Ok(self.failure(range))
    }

    /// Called under the locks that order the write, which `settle_writes` takes too.
    #[inline]
    pub(super) fn put_at_risk(&self) {
        if !self.is_at_risk.load(Relaxed) {
            self.is_at_risk.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn has_failures(&self) -> bool {
        self.has_failures.load(Relaxed)
    }

    pub(super) fn with_ranges<T>(&self, action: impl FnOnce(&mut FailedRanges) -> T) -> T {
        let mut ranges = lock(&self.ranges);
        let output = action(&mut ranges);
        self.has_failures.store(!ranges.0.is_empty(), Relaxed);
        output
    }
}

impl FailedRanges {
    /// The failed parts of `range`, from the last to the first.
    pub(super) fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &Failure)> {
        let before_end = self.0.range(..range.end).rev();
        let clipped = before_end.map(move |(&start, (end, failure))| {
            (start.max(range.start)..range.end.min(*end), failure)
        });
        clipped.take_while(|(part, _)| !part.is_empty())
    }

    pub(super) fn first(&self, range: Range<u64>) -> Option<Failure> {
        Failure::first(self.within(range).map(|(_, failure)| failure.clone()))
    }

    /// Makes all of `range` failed, or good.
    pub(super) fn set(&mut self, range: Range<u64>, failure: Option<Failure>) {
        if range.is_empty() {
            return;
        }
        while let Some((&start, &(end, _))) = self.0.range(..range.end).next_back()
            && end > range.start
            && let Some((_, old)) = self.0.remove(&start)
        {
            let outside = [start..range.start, range.end..end];
            for part in outside.into_iter().filter(|part| !part.is_empty()) {
                self.0.insert(part.start, (part.end, old.clone()));
            }
        }
        self.0.extend(failure.map(|failure| (range.start, (range.end, failure))));
    }
}
