//! Marked positions, and the panics that lie before them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::Error;
use crate::backend::{Fence, PanicSlot};

/// A stretch of a stream that ends when the stream has reported a panic.
///
/// Only the first panic in an epoch is caught, so all that follows it there counts as failed.
pub(crate) struct Epoch {
    pub(super) panic_slot: Arc<dyn PanicSlot>,
    pub(crate) callback_panic: OnceLock<(u64, Error)>,
    /// The work up to here is known to have ended without a panic.
    pub(super) clean: AtomicU64,
}

/// The part of an epoch up to a position.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) epoch: Arc<Epoch>,
    pub(super) position: u64,
}

impl Source {
    /// Tells epochs apart, for as long as they are alive.
    pub(super) fn key(&self) -> usize {
        Arc::as_ptr(&self.epoch).addr()
    }

    pub(super) fn is_known_clean(&self) -> bool {
        self.position <= self.epoch.clean.load(Relaxed)
    }

    /// Its panic, once its work has ended.
    pub(super) fn panic(&self) -> Option<Error> {
        if self.is_known_clean() {
            return None;
        }
        let panics = [self.epoch.panic_slot.panic(), self.epoch.callback_panic.get().cloned()];
        let first = panics.into_iter().flatten().min_by_key(|panic| panic.0);
        let error = first.filter(|panic| panic.0 <= self.position).map(|panic| panic.1);
        if error.is_none() {
            self.epoch.clean.fetch_max(self.position, Relaxed);
        }
        error
    }
}

/// A position on a stream that can be waited for.
pub(crate) struct Point {
    pub(crate) fence: Box<dyn Fence>,
    pub(super) own: Source,
    /// The work on other streams that came before it, and has not been looked at for panics.
    pub(super) upstream: Vec<Source>,
}

impl Point {
    pub(super) fn position(&self) -> u64 {
        self.own.position
    }
}
