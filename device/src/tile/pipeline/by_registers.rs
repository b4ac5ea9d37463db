//! One stage, whose next contents wait in registers while it is used. A shader has no other way to
//! overlap its loads with its products.

use core::mem::MaybeUninit;

use super::Sealed as Loads;
use crate::hardware::EMULATED;
use crate::tile::shared::{self, Run};
use crate::{hint, sys};

/// The runs that a thread has registers to spare for.
const MOST: usize = 8;

pub(super) struct ByRegisters<L> {
    /// Apart from `next`, so that the compiler sees that no data decides when the steps end.
    has_next: bool,
    next: MaybeUninit<L>,
    /// This thread's share of `next`, if that is whole.
    runs: [Run; MOST],
}

impl<L: Loads> ByRegisters<L> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { has_next: false, next: MaybeUninit::uninit(), runs: [0; MOST] }
    }

    /// Whether it is the way to load these. It is a constant.
    #[inline(always)]
    pub fn suits() -> bool {
        // The checker has plain products too, but its copies are asynchronous.
        (const { !EMULATED })
            && sys::tile_arch() == 0
            && !shared::has_async_copy()
            && L::share() <= MOST
    }

    /// Fills the `stage`, and starts to read what follows. Gives `false` if there was nothing left.
    ///
    /// # Safety
    /// It [`suits`](Self::suits), and `stage` has room for the loads.
    #[inline(always)]
    pub unsafe fn next(&mut self, stage: *mut u8, producer: &mut impl Iterator<Item = L>) -> bool {
        let mut was_filled = false;
        // The first call takes two turns, so that the loads' code needs no second copy.
        for _ in u32::from(self.has_next)..2 {
            hint::unroll::<1>();
            // Indexed in place, they would keep the whole pipeline in memory until late.
            let mut runs = self.runs;
            was_filled = core::mem::take(&mut self.has_next);
            shared::publish_to_all();
            if was_filled {
                // SAFETY: the caller's promise. The last turn wrote `next`, and read it if it is whole.
                unsafe {
                    match self.next.assume_init() {
                        loads if loads.is_whole() => L::write(stage, runs.as_ptr()),
                        loads => loads.copy(stage),
                    }
                }
            }
            if let Some(loads) = producer.next() {
                (self.has_next, self.next) = (true, MaybeUninit::new(loads));
            }
            // A barrier may wait for loads, so they start after it.
            shared::publish_to_all();
            // SAFETY: `next` has just been written. If it is whole it can be read, and its share fits.
            unsafe {
                if self.has_next && self.next.assume_init().is_whole() {
                    self.next.assume_init().read(runs.as_mut_ptr());
                    self.runs = runs;
                }
            }
        }
        was_filled
    }
}
