//! Small tools for sharing between threads.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::{Error, ErrorKind, Result};

/// Locks `mutex`. No user code runs under our locks, so poison never means a broken invariant.
#[inline(always)]
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a detached thread.
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name(name.to_owned()).spawn(body).map(drop).map_err(|error| {
        let message = format!("cannot start the thread `{name}`: {error}; use fewer streams");
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

/// Adds `item` to a list that keeps none of its items alive, and now and then forgets the dead.
#[cfg(any(feature = "cuda", feature = "vulkan"))]
pub(crate) fn push_weak<T>(all: &mut Vec<std::sync::Weak<T>>, item: &Arc<T>) {
    if all.len() == all.capacity() {
        all.retain(|item| item.strong_count() > 0);
        all.reserve(all.len());
    }
    all.push(Arc::downgrade(item));
}

/// Counts chores that are under way, so that one can wait for them all.
#[derive(Default)]
pub(crate) struct Chores(Arc<(Mutex<usize>, Condvar)>);

/// A chore, which ends when this is dropped.
pub(crate) struct Chore(Arc<(Mutex<usize>, Condvar)>);

impl Chores {
    pub(crate) fn begin(&self) -> Chore {
        *lock(&self.0.0) += 1;
        Chore(Arc::clone(&self.0))
    }

    pub(crate) fn wait(&self) {
        let (count, ended) = &*self.0;
        drop(ended.wait_while(lock(count), |count| *count > 0));
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        let (count, ended) = &*self.0;
        let mut count = lock(count);
        *count -= 1;
        if *count == 0 {
            ended.notify_all();
        }
    }
}
