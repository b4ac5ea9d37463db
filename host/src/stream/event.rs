//! Places in a stream that can be waited for and timed.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::order::{Point, Timeline};
use crate::{Error, Pending, Result};

/// A place in a stream, from [`Stream::event`](crate::Stream::event). Awaiting `&event` waits for
/// it without blocking.
#[derive(Clone)]
pub struct Event {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) point: Arc<Point>,
}

impl Event {
    pub(super) fn new(timeline: &Arc<Timeline>, point: Arc<Point>) -> Self {
        Self { timeline: Arc::clone(timeline), point }
    }

    /// Whether the work before it has ended, well or not.
    pub fn is_done(&self) -> Result<bool> {
        crate::fork::forbid()?;
        self.point.fence.is_done()
    }

    /// Blocks until the work before it is done, and fails as the stream's
    /// [`synchronize`](crate::Stream::synchronize) would have at that place.
    pub fn synchronize(&self) -> Result<()> {
        self.point.wait()?;
        self.point.segment.report()
    }

    /// Like [`synchronize`](Self::synchronize), but fails with
    /// [`Timeout`](crate::ErrorKind::Timeout) after `limit`.
    pub fn synchronize_timeout(&self, limit: Duration) -> Result<()> {
        self.into_future().wait_timeout(limit)
    }

    /// Waits for both events, and gives the time on the device from `start` to this one; zero if
    /// this one came first.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        let (first, second) = (&start.timeline.device, &self.timeline.device);
        if first != second {
            return Err(Error::invalid(format!(
                "cannot time from an event on {first} to one on another device, {second}; use \
                 `std::time::Instant`"
            )));
        }
        start.synchronize()?;
        self.synchronize()?;
        self.point.fence.since(&*start.point.fence)
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::new(&self.timeline, Ok(Arc::clone(&self.point)), None, || ())
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        (&self).into_future()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event on {}", self.timeline.device)
    }
}
