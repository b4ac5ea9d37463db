//! Notices a thread that keeps reading the same values from `Atomic`s.

/// What a thread's look at an atomic amounts to.
pub(super) enum Poll {
    News,
    Repeat,
    /// There have been so many repeats that it is taken to wait for another thread.
    Spin,
}

#[derive(Default)]
pub(super) struct Polls {
    /// The last value seen at some addresses.
    seen: Vec<(usize, u64)>,
    repeats: u32,
}

impl Polls {
    #[inline]
    pub(super) fn note(&mut self, address: usize, value: u64) -> Poll {
        /// A prime, so that the flags of an array do not share slots.
        const SLOTS: usize = 4093;
        if self.seen.is_empty() {
            self.seen = vec![(0, 0); SLOTS];
        }
        if std::mem::replace(&mut self.seen[address % SLOTS], (address, value)) != (address, value)
        {
            return Poll::News;
        }
        self.repeats = (self.repeats + 1) % 64;
        if self.repeats == 0 { Poll::Spin } else { Poll::Repeat }
    }
}
