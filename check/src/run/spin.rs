//! Tells threads that wait for ever from those that are only slow.

use std::time::{Duration, Instant};

/// So many idle polls go by between looks at the clock.
const BATCH: u32 = 1 << 12;

#[derive(Default)]
pub struct Spin {
    /// The last value seen at some addresses.
    seen: Vec<(u64, u64)>,
    /// The polls that have found nothing new since any thread got further.
    idle: u32,
    since: Option<Instant>,
    /// The thread and the site of the last idle poll.
    pub spinner: Option<(u32, u32)>,
}

impl Spin {
    #[inline(always)]
    pub fn advanced(&mut self) {
        self.idle = 0;
    }

    /// Whether the threads have done nothing but poll for a while.
    pub fn is_idle(&self) -> bool {
        self.idle != 0 && self.since.is_some()
    }

    /// Notes what a thread has read, and tells whether that was known.
    pub fn is_old_news(&mut self, address: u64, value: u64) -> bool {
        const SLOTS: usize = 4093;
        self.seen.resize(SLOTS, (0, 0));
        let slot = &mut self.seen[address as usize % SLOTS];
        let is_old = std::mem::replace(slot, (address, value)) == (address, value);
        if !is_old {
            self.advanced();
        }
        is_old
    }

    /// Counts a poll that found nothing new, or a `long` run of them. True if it has been too long.
    pub fn idled(&mut self, long: bool, limit: Duration) -> bool {
        if self.idle == 0 {
            self.since = None;
        }
        self.idle = self.idle % BATCH + 1;
        (long || self.idle == BATCH)
            && self.since.get_or_insert_with(Instant::now).elapsed() > limit
    }
}
