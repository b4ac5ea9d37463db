//! The one error type.

use std::fmt;
use std::sync::Arc;

/// The result of anything that involves a device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Its text names the operation, the figures and the cure.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    panic: Option<KernelPanic>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device asked for is unknown or absent.
    NoDevice,
    /// The memory asked for is not to be had. Existing buffers are whole.
    OutOfMemory,
    /// A length, range, launch shape or buffer does not suit the operation. Nothing was queued.
    InvalidInput,
    /// An image cannot be loaded, lacks the kernel, or disagrees with the host's build of it.
    Image,
    /// The device lacks a feature.
    Unsupported,
    /// A kernel or a callback panicked. The device stays usable.
    Panic,
    /// A kernel's threads wait for one another for ever. Only the CPU can tell.
    Deadlock,
    /// The device `check` found faults in a kernel. The text lists them.
    Check,
    /// A kernel pushed more than a vector had room for.
    Overflow {
        /// The capacity with which the same pushes would fit.
        needed: usize,
    },
    /// The time limit passed. The work goes on.
    Timeout,
    /// A fault killed the device for the rest of this process.
    DeviceLost,
    /// The driver refused a call.
    Driver {
        /// The driver's own code.
        code: i32,
    },
}

/// Where and why a kernel panicked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The kernel's path, with its generic arguments.
    pub kernel: String,
    /// The panic's message.
    pub message: String,
    /// The source file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The block of the first thread to panic.
    pub block: [u32; 3],
    /// That thread's index in its block.
    pub thread: [u32; 3],
}

impl Error {
    /// An error of your own operation. `message` should name the cause and the cure.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), panic: None }))
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// The same error, with a line after its text.
    #[cold]
    pub(crate) fn with_note(&self, note: &str) -> Self {
        let Details { kind, message, panic } = &*self.0;
        let message = format!("{message}\nnote: {note}");
        Self(Arc::new(Details { kind: *kind, message, panic: panic.clone() }))
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The details, if a kernel panicked.
    pub fn panic(&self) -> Option<&KernelPanic> {
        self.0.panic.as_ref()
    }
}

impl From<KernelPanic> for Error {
    fn from(panic: KernelPanic) -> Self {
        let message = panic.to_string();
        Self(Arc::new(Details { kind: ErrorKind::Panic, message, panic: Some(panic) }))
    }
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, message, file, line, column, block, thread } = self;
        write!(f, "kernel `{kernel}` panicked at {file}:{line}:{column}, ")?;
        write!(f, "in block {block:?}, thread {thread:?}: {message}")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// The same as `Display`, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// A count of bytes, as messages show it.
pub(crate) struct Bytes(pub(crate) usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0)?;
        match [(30, "GiB"), (20, "MiB")].into_iter().find(|(shift, _)| self.0 >> shift > 0) {
            Some((shift, unit)) => write!(f, " ({:.1} {unit})", self.0 as f64 / 2f64.powi(shift)),
            None => Ok(()),
        }
    }
}
