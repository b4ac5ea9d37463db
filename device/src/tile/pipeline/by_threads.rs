//! The stages as the block's own threads fill them, where it has no producers. It meets at each step.

use super::Sealed as Loads;
use crate::hint;
use crate::tile::shared;

pub(super) struct ByThreads {
    pub first: *mut u8,
    stages: u32,
    /// The stage that the consumer gets next.
    front: u32,
    /// The stages from there on that have had their turn to be filled, and those that were.
    ahead: u32,
    filled: u32,
}

impl ByThreads {
    #[inline(always)]
    pub fn new(first: *mut u8, stages: u32) -> Self {
        Self { first, stages, front: 0, ahead: 0, filled: 0 }
    }

    /// Frees the stage that it gave last, and waits for the next one.
    ///
    /// # Safety
    /// There is room for the stages of these loads.
    #[inline(always)]
    pub unsafe fn next<L: Loads>(
        &mut self,
        producer: &mut impl Iterator<Item = L>,
    ) -> Option<*mut u8> {
        // The first call takes a turn for each stage, so that the loads' code needs no second copy.
        // Later ones take one, or two if the only stage must be filled and then awaited.
        for _ in self.ahead..self.stages.max(2) {
            hint::unroll::<1>();
            shared::finish_loads(self.stages.saturating_sub(2) as usize);
            shared::publish_to_all();
            if self.ahead < self.stages {
                if let Some(loads) = producer.next() {
                    let stage = self.stage::<L>(self.ahead);
                    // SAFETY: the caller's promise.
                    unsafe {
                        if loads.is_whole() { loads.copy_whole(stage) } else { loads.copy(stage) }
                    };
                    self.filled += 1;
                }
                // An empty group keeps the count that `finish_loads` goes by.
                shared::commit_loads();
                self.ahead += 1;
            }
        }
        self.filled = self.filled.checked_sub(1)?;
        let stage = self.stage::<L>(0);
        (self.front, self.ahead) = (self.after_front(1), self.ahead - 1);
        Some(stage)
    }

    /// `steps` is at most the number of stages.
    #[inline(always)]
    fn after_front(&self, steps: u32) -> u32 {
        let index = self.front + steps;
        if index < self.stages { index } else { index - self.stages }
    }

    #[inline(always)]
    fn stage<L: Loads>(&self, steps: u32) -> *mut u8 {
        self.first.wrapping_add(self.after_front(steps) as usize * L::BYTES)
    }
}
