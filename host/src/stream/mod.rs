//! Streams: ordered queues of work on a device.

pub(crate) mod enqueue;
mod event;
mod lend;
mod pending;
mod transfer;

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use warpsmith_device::{Call, Launcher, Shape};

pub use enqueue::Enqueue;
pub(crate) use enqueue::Target;
pub use event::Event;
pub use lend::Lender;
pub use pending::Pending;

use crate::backend::{Command, Purpose, Queue};
use crate::memory::Span;
use crate::order::Timeline;
use crate::trace::span;
use crate::{Device, Error, Result, callback, kernels};

/// A queue of work that runs in order, while the host goes on.
///
/// Work on different streams overlaps, except where one writes memory that the other uses: then
/// the later waits for the earlier. A kernel's panic is reported by the next wait on its stream,
/// and by the next wait on each stream that depends on it. Dropping a stream cancels nothing.
///
/// Allocation, fills and copies are in [`Enqueue`]. Clones are handles on the same stream.
#[derive(Clone)]
pub struct Stream {
    pub(crate) timeline: Arc<Timeline>,
    /// Not part of the timeline, which the buffers in it refer to.
    attachment: Arc<Mutex<Option<Box<dyn Any + Send>>>>,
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
        let attachment = Arc::new(Mutex::new(None));
        let handles = Arc::downgrade(&attachment);
        Ok(Self { timeline: Timeline::new(device, queue, handles)?, attachment })
    }

    /// Where the kernel library keeps its scratch memory for as long as the stream lives.
    #[doc(hidden)]
    pub fn attachment(&self) -> MutexGuard<'_, Option<Box<dyn Any + Send>>> {
        crate::sync::lock(&self.attachment)
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.timeline.device
    }

    /// Blocks until the work queued so far is done.
    pub fn synchronize(&self) -> Result<()> {
        span!("synchronize", self.device());
        self.timeline.wait(&*self.timeline.mark(Purpose::Wait)?)
    }

    /// Like [`synchronize`](Self::synchronize), but fails with
    /// [`Timeout`](crate::ErrorKind::Timeout) after `limit`.
    pub fn synchronize_timeout(&self, limit: Duration) -> Result<()> {
        self.done().wait_timeout(limit)
    }

    /// A future for the end of the work queued so far. Awaiting `&stream` does the same.
    pub fn done(&self) -> Pending<()> {
        Pending::new(&self.timeline, self.timeline.mark(Purpose::Sleep), || ())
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
        self.timeline.submit([].into_iter(), |state| state.follow(&event.timeline, &event.point))
    }

    /// Runs `callback` on another thread after the work queued so far, and before any later work.
    ///
    /// It should be brief, as it may hold up other streams' callbacks. Inside it, handles may be
    /// dropped, but using a device is an error. Its panic is reported like a kernel's.
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        // Shared, so that if queueing fails the callback's captures drop outside the stream's lock.
        let slot = Arc::new(Mutex::new(Some(callback)));
        let queued = Arc::clone(&slot);
        self.timeline.submit([].into_iter(), |state| {
            let (epoch, position) = (Arc::clone(&state.epoch), state.position);
            state.queue.callback(Box::new(move || {
                let callback = crate::sync::lock(&queued).take();
                if let Some(Err(error)) = callback.map(callback::run) {
                    epoch.callback_panic.get_or_init(|| (position, error));
                }
            }))
        })
    }

    /// # Safety
    /// `spans` are on this device and hold all that `command` touches, and its arguments are valid.
    #[inline]
    unsafe fn run<'a>(
        &self,
        command: &Command<'_>,
        spans: impl Iterator<Item = Span<'a>> + Clone,
    ) -> Result<()> {
        // SAFETY: the trackers order the spans, and keep them allocated until the work is done.
        self.timeline.submit(spans.map(Span::touch), |state| unsafe {
            state.queue.run(command, state.position)
        })
    }
}

impl Launcher for Stream {
    type Error = Error;

    fn submit(&self, call: &Call<'_>, shape: Shape) -> Result<()> {
        span!("launch", call.kernel().name);
        let Some(launch) = kernels::prepare(self.device(), call, shape)? else { return Ok(()) };
        // SAFETY: a call lists all that it uses, and `prepare` has checked it.
        unsafe {
            self.run(
                &Command::Launch(launch),
                call.uses().iter().map(|used| Span::of_checked_use(used)),
            )
        }
    }
}

impl Target for Stream {
    fn stream(&self) -> &Stream {
        self
    }

    fn is_recording(&self) -> bool {
        false
    }

    unsafe fn enqueue(&self, command: Command<'_>, spans: &[Span<'_>]) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.run(&command, spans.iter().copied()) }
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
