//! Streams: ordered queues of work on a device.

pub(crate) mod enqueue;
mod event;
mod launch;
mod lend;
mod local;
mod pending;
mod transfer;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use enqueue::Enqueue;
pub(crate) use enqueue::Target;
pub use event::Event;
pub use lend::Lender;
pub use pending::Pending;

use crate::backend::{Command, Purpose, Queue};
use crate::failure::PanicSlot;
use crate::memory::Span;
use crate::order::Timeline;
use crate::trace::span;
use crate::{Device, Error, Result, callback};

/// A queue of work that runs in order, while the host goes on.
///
/// Work on different streams overlaps, except where one writes memory that the other uses: then
/// the later waits for the earlier. Dropping a stream cancels nothing.
///
/// What a kernel that panics could have written has *failed*, and so has whatever later work makes
/// from it. Reading failed data gives the panic's error, until it is overwritten or
/// [accepted](Enqueue::accept_failed). Other data is not affected.
///
/// Allocation, fills and copies are in [`Enqueue`]. Clones are handles on the same stream.
#[derive(Clone)]
pub struct Stream {
    pub(crate) timeline: Arc<Timeline>,
    handle: Arc<Handle>,
}

/// What lives only while the program has the stream. Buffers and events keep the timeline.
struct Handle {
    timeline: Arc<Timeline>,
    locals: local::Locals,
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Its buffers are freed best while there still is a queue.
        drop(std::mem::take(&mut *crate::sync::lock(&self.locals)));
        let timeline = Arc::clone(&self.timeline);
        callback::outside(move || timeline.close());
    }
}

/// Whose blocks start first when several streams have work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// The default.
    #[default]
    Normal,
    /// Before those of normal streams. Blocks that are running are not interrupted.
    High,
}

impl Stream {
    pub(crate) fn new(device: Device, queue: Box<dyn Queue>) -> Result<Self> {
        let timeline = Timeline::new(device, queue)?;
        let handle = Handle { timeline: Arc::clone(&timeline), locals: Mutex::default() };
        Ok(Self { timeline, handle: Arc::new(handle) })
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.timeline.device
    }

    /// Blocks until the work queued so far is done.
    ///
    /// If some of it panicked or used failed data, this gives the first such error. A stream
    /// reports each panic once, here or by a download of its data.
    pub fn synchronize(&self) -> Result<()> {
        span!("synchronize", self.device());
        self.timeline.finish()?.segment.report()
    }

    /// Like [`synchronize`](Self::synchronize), but fails with
    /// [`Timeout`](crate::ErrorKind::Timeout) after `limit`.
    pub fn synchronize_timeout(&self, limit: Duration) -> Result<()> {
        self.done().wait_timeout(limit)
    }

    /// A future for the end of the work queued so far. Awaiting `&stream` does the same.
    pub fn done(&self) -> Pending<()> {
        Pending::new(&self.timeline, self.timeline.mark(Purpose::Sleep), None, || ())
    }

    /// Marks the end of the work queued so far.
    pub fn event(&self) -> Result<Event> {
        Ok(Event::new(&self.timeline, self.timeline.mark(Purpose::Time)?))
    }

    /// Holds later work back until `event`. The host does not wait. Work that shares buffers needs
    /// no such call.
    pub fn wait(&self, event: &Event) -> Result<()> {
        let (ours, theirs) = (self.device(), &event.timeline.device);
        if ours != theirs && !ours.0.backend.reaches(theirs.0.backend) {
            return Err(Error::invalid(format!(
                "a stream on {ours} cannot wait for an event on {theirs}; call \
                 `event.synchronize()` instead"
            )));
        }
        if Arc::ptr_eq(&self.timeline, &event.timeline) {
            return Ok(());
        }
        self.timeline.submit([].into_iter(), |state| {
            state.follow(&event.timeline, &event.point)?;
            state.journal.wait(&event.point.segment);
            Ok(())
        })
    }

    /// Runs `callback` on another thread after the work queued so far, and before any later work.
    ///
    /// It should be brief, as it may hold up other streams' callbacks. Inside it, handles may be
    /// dropped, but using a device is an error. The next [`synchronize`](Self::synchronize)
    /// reports its panic.
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        // Shared, so that if queueing fails the callback's captures drop outside the stream's lock.
        let kept = Arc::new(Mutex::new(Some(callback)));
        let queued = Arc::clone(&kept);
        self.timeline.submit([].into_iter(), |state| {
            let slot = PanicSlot::Host(Arc::default());
            let report = slot.clone();
            state.queue().callback(Box::new(move || {
                let callback = crate::sync::lock(&queued).take();
                if let Some(Err(error)) = callback.map(callback::run) {
                    report.fail(error);
                }
            }))?;
            state.journal.callback(slot);
            Ok(())
        })
    }

    /// Does for all the statics of the device's kernels what
    /// [`accept_failed`](Enqueue::accept_failed) does for a buffer. A static fails as a buffer does,
    /// and the host cannot overwrite it.
    pub fn accept_failed_statics(&self) -> Result<()> {
        self.device().0.statics.all().into_iter().try_for_each(|span| self.accept(span))
    }
}

impl Target for Stream {
    fn base_stream(&self) -> &Stream {
        self
    }

    fn is_recording(&self) -> bool {
        false
    }

    unsafe fn enqueue(&self, command: Command<'_>, spans: &[Span<'_>]) -> Result<()> {
        self.timeline.submit(spans.iter().map(|span| span.touch()), |state| {
            // SAFETY: the trackers order the spans, and keep them allocated until the work is done.
            unsafe { state.queue().transfer(&command) }?;
            state.journal.effects().transfer(&command, spans);
            Ok(())
        })
    }

    fn accept(&self, span: Span<'_>) -> Result<()> {
        self.timeline.submit([span.touch()].into_iter(), |state| {
            state.journal.effects().clear(span);
            Ok(())
        })
    }
}

impl Enqueue for Stream {}

impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        self.done()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream on {}", self.device())
    }
}
