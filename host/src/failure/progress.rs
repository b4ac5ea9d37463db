//! How far a stream's work has been settled, and the failures that it has yet to report.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::segment::Work;
use super::{Failure, serials};
use crate::Result;
use crate::sync::lock;

/// A wait reports only the first, so a stream that nobody waits for need not keep them all.
const MOST_REPORTS: usize = 256;

pub(crate) struct Progress {
    /// The stream's number: unique in the process, and never 0.
    pub(crate) id: u64,
    sealed: AtomicU64,
    settled: AtomicU64,
    /// Oldest first.
    reports: Mutex<Vec<Report>>,
    /// The lists of a settled segment, so that a later one need not grow its own.
    pub(super) empty_work: Mutex<Option<Work>>,
}

struct Report {
    position: u64,
    failure: Failure,
    /// What its data gives: the failure itself, or an earlier one in its inputs.
    cause: Failure,
    /// How far the stream was sealed when the program heard of it. The events and futures up to
    /// there still fail.
    heard_at: Option<u64>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let (sealed, settled, reports, empty_work) = Default::default();
        Self { id: serials(1), sealed, settled, reports, empty_work }
    }

    /// The work up to this position has ended, and its failures have followed the data.
    #[inline]
    pub(crate) fn settled(&self) -> u64 {
        self.settled.load(Ordering::Acquire)
    }

    /// Gives the error of data that the host wanted to read through this stream, if it has one.
    /// The stream then has no need to report it again.
    pub(crate) fn hear(&self, failure: Option<&Failure>) -> Result<()> {
        let Some(failure) = failure else { return Ok(()) };
        failure.reach(self.id);
        self.hear_all(|report| report.cause.is(failure));
        Err(failure.error_of_data())
    }

    pub(super) fn hear_up_to(&self, position: u64) {
        self.hear_all(|report| report.position <= position);
    }

    fn hear_all(&self, is_heard: impl Fn(&Report) -> bool) {
        let sealed = self.sealed.load(Ordering::Acquire);
        for report in lock(&self.reports).iter_mut().filter(|report| is_heard(report)) {
            report.heard_at.get_or_insert(sealed);
        }
    }

    pub(super) fn seal(&self, position: u64) {
        self.sealed.store(position, Ordering::Release);
    }

    pub(super) fn note(&self, position: u64, failure: &Failure, cause: &Failure) {
        failure.reach(self.id);
        let mut reports = lock(&self.reports);
        reports.truncate(MOST_REPORTS - 1);
        let (failure, cause) = (failure.clone(), cause.clone());
        reports.push(Report { position, failure, cause, heard_at: None });
    }

    /// Notes that the stream's work used failed data. It reports each failure once.
    pub(super) fn note_if_new(&self, position: u64, failure: &Failure) {
        if failure.reach(self.id) {
            self.note(position, failure, failure);
        }
    }

    /// Moves on to the segment that ends at `position`, and gives what a wait for it reports.
    pub(super) fn settle(&self, position: u64) -> Option<Failure> {
        let mut reports = lock(&self.reports);
        reports.retain(|report| report.heard_at.is_none_or(|heard_at| position <= heard_at));
        self.settled.store(position, Ordering::Release);
        reports.first().map(|report| report.failure.clone())
    }
}
