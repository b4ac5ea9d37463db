//! Sharing between the threads of streams.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No panic leaves the data behind these locks half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
