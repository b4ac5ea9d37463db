//! The future for work on a stream.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use crate::failure::Verdict;
use crate::order::{Point, Timeline};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result, callback};

/// The result of work that is already queued. Await it under any executor, or block on it.
///
/// The task is woken when the device gets there; nothing polls. Dropping or forgetting this is
/// safe, and does not cancel the work.
#[must_use = "the work runs regardless, but only waiting tells whether it succeeded"]
pub struct Pending<T> {
    timeline: Arc<Timeline>,
    point: Result<Arc<Point>>,
    /// For a download, which fails only if its own data has.
    verdict: Option<Verdict>,
    output: Option<Box<dyn FnOnce() -> T + Send + Sync>>,
    /// Shared with the stream's waiter, from the first poll that has to wait.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl<T> Pending<T> {
    /// `output` runs only once `point` has been reached without a failure.
    pub(super) fn new(
        timeline: &Arc<Timeline>,
        point: Result<Arc<Point>>,
        verdict: Option<Verdict>,
        output: impl FnOnce() -> T + Send + Sync + 'static,
    ) -> Self {
        let timeline = Arc::clone(timeline);
        Self { timeline, point, verdict, output: Some(Box::new(output)), waker: None }
    }

    /// Blocks until the work is done.
    pub fn wait(mut self) -> Result<T> {
        self.point.clone()?.wait()?;
        self.take_output()
    }

    /// Blocks until the work is done, or fails with [`ErrorKind::Timeout`] after `limit`; then it
    /// can be waited for again.
    pub fn wait_timeout(&mut self, limit: Duration) -> Result<T> {
        struct Unpark(Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        let (start, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
        loop {
            if self.is_ready(&waker)? {
                return self.take_output();
            }
            let Some(left) = limit.checked_sub(start.elapsed()) else {
                let device = &self.timeline.device;
                let message =
                    format!("the work on {device} is not done after {limit:?}; wait again");
                return Err(Error::new(ErrorKind::Timeout, message));
            };
            thread::park_timeout(left);
        }
    }

    /// If it is not ready, `waker` will be woken when it is.
    fn is_ready(&mut self, waker: &Waker) -> Result<bool> {
        callback::forbid()?;
        let point = self.point.as_ref().map_err(Error::clone)?;
        // Before the check, so that the waiter cannot wake a stale waker after it.
        if let Some(shared) = &self.waker {
            lock(shared).clone_from(waker);
        }
        if point.try_settle()? {
            return Ok(true);
        }
        if self.waker.is_none() {
            let shared = Arc::new(Mutex::new(waker.clone()));
            let weak = Arc::downgrade(&shared);
            self.timeline.waiters.after(point, move || {
                if let Some(shared) = weak.upgrade() {
                    let waker = mem::replace(&mut *lock(&shared), Waker::noop().clone());
                    waker.wake();
                }
            })?;
            self.waker = Some(shared);
        }
        Ok(false)
    }

    /// The point has been settled.
    fn take_output(&mut self) -> Result<T> {
        match &self.verdict {
            Some(verdict) => self.timeline.progress.hear(verdict.get())?,
            None => self.point.clone()?.segment.report()?,
        }
        let taken = || Error::invalid("this future has already given its result; keep that");
        Ok(self.output.take().ok_or_else(taken)?())
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        if self.is_ready(context.waker())? {
            Poll::Ready(self.take_output())
        } else {
            Poll::Pending
        }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending on {}", self.timeline.device)
    }
}
