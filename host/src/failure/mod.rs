//! How a failure follows the data.
//!
//! Each launch reports to a [`PanicSlot`] of its own, and each stream keeps a [`Journal`] of what
//! its operations read and write. A fence seals the journal into a [`Segment`]. Once the device has
//! passed the fence, the segment is *settled*, after those that it follows: its [`Effects`] carry
//! each failure from the launch that panicked into the [`Health`] of the allocations downstream,
//! and into the stream's [`Progress`], from which `synchronize` reports it.
//!
//! So a launch only takes a slot and appends to a list, and nobody asks the device anything.

mod effects;
mod fault;
mod health;
mod journal;
mod pool;
mod progress;
mod record;
mod segment;
mod settle;
mod slots;
mod watchdog;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use effects::{Effects, Role};
pub(crate) use fault::formatted;
pub(crate) use health::Health;
pub(crate) use journal::Journal;
pub(crate) use pool::SlotPool;
pub(crate) use progress::Progress;
pub(crate) use segment::Segment;
pub(crate) use slots::PanicSlot;

use crate::Error;
use crate::sync::lock;

/// The error of one launch or callback, which all the data made from it shares.
#[derive(Clone)]
pub(crate) struct Failure(Arc<Details>);

struct Details {
    /// When its work was queued.
    serial: u64,
    error: Error,
    /// The streams that know of it.
    streams: Mutex<BTreeSet<u64>>,
}

/// Filled when some work is settled, if the data that it read had failed.
pub(crate) type Verdict = Arc<OnceLock<Failure>>;

impl Failure {
    fn new(serial: u64, error: Error) -> Self {
        Self(Arc::new(Details { serial, error, streams: Mutex::default() }))
    }

    /// The one whose work was queued first.
    fn first(failures: impl IntoIterator<Item = Self>) -> Option<Self> {
        failures.into_iter().min_by_key(|failure| failure.0.serial)
    }

    pub(crate) fn error(&self) -> Error {
        self.0.error.clone()
    }

    /// The error for a read of data that it left failed.
    pub(crate) fn error_of_data(&self) -> Error {
        self.0.error.with_note(
            "this data comes from that launch, and stays failed until `fill`, `write`, `copy` or a \
             call with `.overwrites(..)` replaces it, or `accept_failed` keeps it",
        )
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Notes that `stream` knows of it, and tells whether that is new.
    fn reach(&self, stream: u64) -> bool {
        lock(&self.0.streams).insert(stream)
    }
}

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

/// The first of `count` numbers that are higher than all that were given out before.
#[inline]
pub(crate) fn serials(count: u64) -> u64 {
    NEXT_SERIAL.fetch_add(count, Relaxed)
}

/// Gives such numbers one by one, with no atomic update for as long as nobody else takes any.
#[derive(Default)]
struct Serials(Range<u64>);

impl Serials {
    const AT_ONCE: u64 = 256;

    #[inline]
    fn next(&mut self) -> u64 {
        if self.0.is_empty() || NEXT_SERIAL.load(Relaxed) != self.0.end {
            let first = serials(Self::AT_ONCE);
            self.0 = first..first + Self::AT_ONCE;
        }
        self.0.start += 1;
        self.0.start - 1
    }
}
