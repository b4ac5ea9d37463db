//! Where each launch reports its panic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use warpsmith_image::abi::LaunchState;

use super::Segment;
use super::record::{Record, upload_states};
use crate::backend::Queue;
use crate::{Error, Result};

/// It belongs to one launch, from when that is queued until it is settled.
#[derive(Clone)]
pub(crate) enum PanicSlot {
    Gpu(&'static Record),
    Host(Arc<HostSlot>),
}

/// That of work which runs on the host.
#[derive(Default)]
pub(crate) struct HostSlot {
    error: OnceLock<Error>,
    /// The one that it is in, for a kernel that pauses.
    segment: OnceLock<Weak<Segment>>,
    is_stopped: AtomicBool,
}

/// Until then, no forecast is worth its time.
static HAS_HOST_FAILED: AtomicBool = AtomicBool::new(false);

impl PanicSlot {
    /// The device address of its launch state, or 0 if it has none.
    #[cfg(any(feature = "cuda", feature = "vulkan"))]
    #[inline]
    pub(crate) fn state(&self) -> u64 {
        if let Self::Gpu(record) = self { record.state } else { 0 }
    }

    /// Reports the failure of work that ran on the host.
    pub(crate) fn fail(&self, error: Error) {
        if let Self::Host(slot) = self {
            HAS_HOST_FAILED.store(true, Relaxed);
            slot.error.get_or_init(|| error);
        }
    }

    pub(super) fn place(&self, segment: &Arc<Segment>) {
        if let Self::Host(slot) = self {
            slot.segment.get_or_init(|| Arc::downgrade(segment));
        }
    }

    /// Whether the inputs have failed of a kernel that pauses, and whose turn on the host has come.
    pub(crate) fn is_doomed(&self) -> bool {
        let (Self::Host(slot), true) = (self, HAS_HOST_FAILED.load(Relaxed)) else { return false };
        // `guard_wait` follows the queueing at once.
        Segment::stop_doomed_launches(Vec::from_iter(slot.segment.wait().upgrade()));
        slot.is_stopped.load(Relaxed)
    }

    /// Queues the writing of a launch state for each of `slots`, one after the other at `to`.
    ///
    /// # Safety
    /// That memory is the caller's to write on `queue`.
    pub(crate) unsafe fn write_states<'a>(
        queue: &mut dyn Queue,
        slots: impl Iterator<Item = Option<&'a Self>>,
        to: u64,
    ) -> Result<()> {
        let state = |slot| match slot {
            Some(&Self::Gpu(record)) => record.initial_state(),
            _ => LaunchState::default(),
        };
        // SAFETY: the caller's promise.
        unsafe { upload_states(queue, &Vec::from_iter(slots.map(state)), to) }
    }

    #[inline]
    pub(super) fn error(&self) -> Option<Error> {
        match self {
            Self::Gpu(record) => record.error(),
            Self::Host(slot) => slot.error.get().cloned(),
        }
    }

    /// Ends a wait that has been seen more than `most` times, on a device that may starve a thread.
    pub(super) fn limit_wait(&self, most: u32) {
        if let Self::Gpu(record) = self
            && !record.pool.source.properties().forward_progress
        {
            record.limit_wait(most);
        }
    }

    /// Ends those of the launch's threads that pause in a loop.
    pub(super) fn stop(&self) {
        match self {
            Self::Gpu(record) => record.set_stopped(true),
            Self::Host(slot) => slot.is_stopped.store(true, Relaxed),
        }
    }
}
