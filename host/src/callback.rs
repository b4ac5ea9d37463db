//! Keeps a stream's host callback from using a device, which could wait for that very stream.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, ErrorKind, Result, fork, sync};

thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs a user's callback, turning its panic into an error.
pub(crate) fn run(callback: impl FnOnce()) -> Result<()> {
    INSIDE.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(callback)).map_err(|payload| {
        let message = format!("a stream's callback panicked: {}", panic_text(&*payload));
        Error::new(ErrorKind::Panic, message)
    });
    INSIDE.set(false);
    outcome
}

fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)")
}

/// Fails inside a callback, and in a forked child.
#[inline]
pub(crate) fn forbid() -> Result<()> {
    if INSIDE.get() {
        return Err(Error::invalid(
            "a stream's callback cannot use a device; send a message to a thread that does",
        ));
    }
    fork::forbid()
}

/// Runs `cleanup` now or, inside a callback, on another thread. A forked child leaves it to its
/// parent.
pub(crate) fn outside(cleanup: impl FnOnce() + Send + 'static) {
    if fork::is_child() {
        std::mem::forget(cleanup);
    } else if INSIDE.get() {
        // If no thread starts, the resource leaks: dropping it here could free it too early.
        let cleanup = std::mem::ManuallyDrop::new(cleanup);
        let _ = sync::spawn("warpsmith-cleanup", || std::mem::ManuallyDrop::into_inner(cleanup)());
    } else {
        cleanup();
    }
}
