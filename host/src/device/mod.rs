//! Devices, and the books kept on their memory.

mod properties;
mod select;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use properties::{CooperativeMatrices, DeviceKind, MemoryInfo, Properties};

use crate::backend::Backend;
use crate::error::Bytes;
use crate::failure::SlotPool;
use crate::kernels::{Registry, Statics};
use crate::order::Orphans;
use crate::sync::Chores;
use crate::{Error, ErrorKind, Kernels, Priority, Result, Stream, callback};

/// A GPU, or the CPU standing in for one.
///
/// This is a handle: all handles on one device share its images and may use each other's buffers.
/// A device stays open until the process ends, so its handles, streams and buffers drop in any
/// order and on any thread.
#[derive(Clone)]
pub struct Device(pub(crate) &'static Shared);

pub(crate) struct Shared {
    pub(crate) backend: &'static dyn Backend,
    pub(crate) properties: &'static Properties,
    pub(crate) kernels: Registry,
    pub(crate) statics: Statics,
    /// `None` if its kernels run on the host.
    pub(crate) panic_slots: Option<SlotPool>,
    pub(crate) orphans: Orphans,
    /// Frees that wait for work on several streams.
    pub(crate) releases: Chores,
    used: AtomicUsize,
    limit: AtomicUsize,
}

impl Device {
    pub(crate) fn new(backend: &'static dyn Backend) -> Self {
        Self::with_properties(backend, backend.properties())
    }

    fn with_properties(backend: &'static dyn Backend, properties: &'static Properties) -> Self {
        Self(Box::leak(Box::new(Shared {
            backend,
            properties,
            kernels: Registry::new(backend),
            statics: Statics::default(),
            panic_slots: backend.fault_source().map(SlotPool::new),
            orphans: Orphans::default(),
            releases: Chores::default(),
            used: AtomicUsize::new(0),
            limit: AtomicUsize::new(usize::MAX),
        })))
    }

    /// The product's name, such as "NVIDIA H200".
    pub fn name(&self) -> &str {
        &self.0.properties.name
    }

    /// The back end that drives it.
    pub fn kind(&self) -> DeviceKind {
        self.0.properties.kind
    }

    /// Its size and limits.
    pub fn properties(&self) -> &Properties {
        self.0.properties
    }

    /// Makes the kernels of an image ready to launch.
    ///
    /// To turn from one build of a kernel crate to another, load that one just before its launches.
    /// Loading an image again compiles nothing. If two builds that differ have one name, or were
    /// loaded together and neither again, a launch fails with an error that names the difference.
    pub fn load(&self, kernels: Kernels) -> Result<()> {
        crate::fork::forbid()?;
        self.0.kernels.load(kernels)
    }

    /// Like [`load`](Self::load), but put off until a kernel is launched that no loaded image has.
    pub fn load_lazily(&self, kernels: Kernels) {
        self.0.kernels.register(kernels);
    }

    /// The names of the images that have been loaded so far.
    #[cfg(feature = "testing")]
    pub fn loaded_images(&self) -> Vec<&'static str> {
        self.0.kernels.loaded_names()
    }

    /// A new stream.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(Priority::Normal)
    }

    /// A new stream whose blocks are scheduled with `priority`, where the device can do that.
    pub fn stream_with_priority(&self, priority: Priority) -> Result<Stream> {
        crate::fork::forbid()?;
        Stream::new(self.clone(), self.0.backend.queue(priority)?)
    }

    /// How much memory is in use and how much is left.
    pub fn memory(&self) -> Result<MemoryInfo> {
        crate::fork::forbid()?;
        let used = self.0.used.load(Relaxed);
        let allowed = self.0.limit.load(Relaxed).saturating_sub(used);
        let free = self.0.backend.free_memory()?.min(allowed);
        Ok(MemoryInfo { total: self.0.properties.total_memory, free, used })
    }

    /// Makes allocations fail that would take [`MemoryInfo::used`] above `bytes`.
    pub fn set_memory_limit(&self, bytes: Option<usize>) {
        self.0.limit.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    /// Gives the memory of dropped buffers back to the system, for other libraries and processes.
    /// It waits for the work that still uses them, and on a GPU for all other work too.
    pub fn trim(&self) -> Result<()> {
        callback::forbid()?;
        self.0.releases.wait();
        self.0.backend.trim()
    }

    /// Books `bytes` and runs `allocate`, again after a trim if memory was short.
    pub(crate) fn allocate<T>(
        &self,
        bytes: usize,
        mut allocate: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let limit = self.0.limit.load(Relaxed).min(self.0.properties.total_memory);
        let book = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= limit);
        if self.0.used.fetch_update(Relaxed, Relaxed, book).is_err() {
            return Err(self.out_of_memory(bytes));
        }
        let is_short = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
        let outcome = match allocate() {
            Err(error) if is_short(&error) => self.trim().and_then(|()| allocate()),
            outcome => outcome,
        };
        outcome.map_err(|error| {
            self.rebook(bytes, 0);
            if is_short(&error) { self.out_of_memory(bytes) } else { error }
        })
    }

    /// Notes that what was booked as `old` bytes now takes `new`.
    pub(crate) fn rebook(&self, old: usize, new: usize) {
        self.0.used.fetch_add(new.wrapping_sub(old), Relaxed);
    }

    fn out_of_memory(&self, bytes: usize) -> Error {
        let MemoryInfo { total, free, .. } = match self.memory() {
            Ok(memory) => memory,
            Err(error) => return error,
        };
        let (whole, cure) = match self.0.limit.load(Relaxed) {
            limit if limit < total => (limit, "raise the limit given to `set_memory_limit`"),
            _ => (total, "work in smaller pieces"),
        };
        let (bytes, free, whole) = (Bytes(bytes), Bytes(free), Bytes(whole));
        let message = format!(
            "out of memory: cannot allocate {bytes} on {self}, which has {free} free of {whole}; \
             drop buffers, or {cure}"
        );
        Error::new(ErrorKind::OutOfMemory, message)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

/// The name and the selector, as in "NVIDIA H200 (cuda:0)".
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Properties { name, kind, index, .. } = self.0.properties;
        write!(f, "{name} ({kind}:{index})")
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
