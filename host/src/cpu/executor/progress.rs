//! Tells a launch that spins for ever from one that is only slow.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Result, spin_limit};

/// What the workers of a launch know of each other.
pub(super) struct Progress {
    pub(super) limit: Duration,
    stopped: AtomicBool,
    /// Workers that are running a block which does more than spin.
    busy: AtomicU64,
    /// Rises whenever a worker stops being busy.
    epoch: AtomicU64,
    /// Rises whenever a block that has spun ends.
    ended: AtomicU64,
}

impl Progress {
    pub(super) fn new() -> Result<Self> {
        let (stopped, busy, epoch, ended) = Default::default();
        Ok(Self { limit: spin_limit::get()?, stopped, busy, epoch, ended })
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

/// One worker's part in the launch's [`Progress`].
pub(super) struct SpinTimer<'a> {
    progress: &'a Progress,
    /// While it only spins: the epoch that it last saw, and since when.
    idle: Option<(u64, Instant)>,
    /// Once its block has spun: the count of ended blocks that it last saw, and since when.
    held: Option<(u64, Instant)>,
}

impl<'a> SpinTimer<'a> {
    pub(super) fn new(progress: &'a Progress) -> Self {
        progress.busy.fetch_add(1, Relaxed);
        Self { progress, idle: None, held: None }
    }

    pub(super) fn worked(&mut self) {
        if self.idle.take().is_some() {
            self.progress.busy.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn block_ended(&mut self) {
        self.worked();
        if self.held.take().is_some() {
            self.progress.ended.fetch_add(1, Relaxed);
        }
    }

    /// Whether the blocks seem to wait for one that has not started. Threads whose spins count or
    /// back off look busy, so they get one too, though later.
    pub(super) fn needs_another_block(&mut self) -> bool {
        let are_all_idle = self.idle.is_some_and(|(_, since)| since.elapsed().as_millis() >= 2);
        let ended = self.progress.ended.load(Relaxed);
        let waited = self.held.filter(|&(seen, _)| seen == ended).map(|(_, since)| since.elapsed());
        let patience = Duration::from_millis(if are_all_idle { 2 } else { 100 });
        let is_due = waited.is_some_and(|waited| waited > patience);
        if is_due || waited.is_none() {
            self.held = Some((ended, Instant::now()));
        }
        is_due
    }

    /// Notes a round in which threads only spun. True if all workers have done so for too long.
    pub(super) fn spun(&mut self) -> bool {
        if self.idle.is_none() {
            self.rest();
        }
        std::thread::yield_now();
        let epoch = self.progress.epoch.load(Relaxed);
        match self.idle {
            Some((seen, since)) if seen == epoch && self.progress.busy.load(Relaxed) == 0 => {
                since.elapsed() > self.progress.limit
            }
            _ => {
                self.idle = Some((epoch, Instant::now()));
                false
            }
        }
    }

    fn rest(&self) {
        self.progress.epoch.fetch_add(1, Relaxed);
        self.progress.busy.fetch_sub(1, Relaxed);
    }
}

impl Drop for SpinTimer<'_> {
    fn drop(&mut self) {
        if self.idle.is_none() {
            self.rest();
        }
    }
}
