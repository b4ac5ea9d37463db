//! Stages in shared memory, which are filled ahead of their use.

mod by_registers;
mod by_threads;
mod loads;

use core::mem::{replace, take};

use by_registers::ByRegisters;
use by_threads::ByThreads;
pub use loads::Loads;
pub(super) use loads::sealed::Loads as Sealed;
use warpsmith_image::abi::Stage;

use super::product::Series;
use super::tma::{Ring, has_producers};
use super::{Added, Adder, Factor, Memory, Tile, require_all_threads};
use crate::hardware::EMULATED;
use crate::{hint, sys};

/// Loads patches into shared memory some steps ahead of their use. It comes from [`Memory::pipeline`].
///
/// The *producer* is an iterator that says what each step loads. The *consumer* calls
/// [`next`](Self::next). All the waiting is in there, so no stage is read before it is full, or filled
/// again while it is borrowed.
pub struct Pipeline<'m, P: Iterator> {
    producer: Apart<P>,
    /// If the block has threads that only produce.
    ring: &'m mut Ring,
    /// If it has none.
    by_threads: ByThreads,
    by_registers: ByRegisters<P::Item>,
}

/// A fused iterator that is moved out for each call. One that must stay in local memory would otherwise
/// keep the whole pipeline there, where the compiler could not see that the threads agree on it.
struct Apart<P> {
    home: P,
    has_ended: bool,
}

impl<P: Iterator> Iterator for Apart<P> {
    type Item = P::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<P::Item> {
        if self.has_ended {
            return None;
        }
        // On the CPU a panic unwinds, and would leave a stale copy.
        let item = if const { EMULATED } {
            self.home.next()
        } else {
            // SAFETY: the copy replaces the original, unless the thread ends first.
            unsafe {
                let mut copy = (&raw const self.home).read();
                let item = copy.next();
                (&raw mut self.home).write(copy);
                item
            }
        };
        self.has_ended = item.is_none();
        item
    }
}

impl<'m, P: Iterator<Item: Loads>> Pipeline<'m, P> {
    #[inline(always)]
    #[track_caller]
    pub(super) fn new(memory: &'m mut Memory, stages: usize, producer: P) -> Self {
        let bytes = P::Item::BYTES.max(1);
        let (offset, room) = memory.room(bytes);
        let stages = stages.min(room / bytes).clamp(1, Stage::COUNT) as u32;
        require_all_threads();
        let ring = memory.lend();
        if has_producers() {
            // SAFETY: the borrow of the memory ends any earlier pipeline.
            unsafe { ring.arrange(offset as u32, bytes as u32, stages) };
        }
        let by_threads = ByThreads::new(sys::dynamic_shared().wrapping_add(offset), stages);
        let producer = Apart { home: producer, has_ended: false };
        Self { producer, ring, by_threads, by_registers: ByRegisters::new() }
    }

    /// The next stage of a block that has no producers.
    ///
    /// # Safety
    /// The last one is no longer borrowed.
    #[inline(always)]
    unsafe fn fill(&mut self) -> Option<*mut u8> {
        let first = self.by_threads.first;
        // SAFETY: `new` has found room for at least one stage.
        unsafe {
            match ByRegisters::<P::Item>::suits() {
                true => self.by_registers.next(first, &mut self.producer).then_some(first),
                false => self.by_threads.next(&mut self.producer),
            }
        }
    }

    /// Frees the stage that it gave last, and waits for the next one.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend its items")]
    pub fn next(&mut self) -> Option<<P::Item as Loads>::Tiles<'_>> {
        // SAFETY: the last stage is no longer borrowed, and the next one has room for the tiles.
        unsafe {
            let stage = if has_producers() {
                take(&mut self.ring.held).release();
                let loads = self.producer.next()?;
                let stage;
                (stage, self.ring.held) = self.ring.step(loads);
                stage
            } else {
                self.fill()?
            };
            Some(P::Item::tiles(stage))
        }
    }

    /// Adds a product to `sums` for each stage. The closure names its factors, as in
    /// `|(a, b), sums| sums.add_product(a, b.t())`.
    ///
    /// On `sm_90a` this is faster than a loop over [`next`](Self::next), since the tensor cores stay
    /// busy with one step while the threads await the next.
    #[inline(always)]
    #[track_caller]
    pub fn add_products<T: Factor, const ROWS: usize, const COLS: usize>(
        mut self,
        sums: &mut Tile<T::Sum, ROWS, COLS>,
        mut factors: impl for<'s> FnMut(
            <P::Item as Loads>::Tiles<'s>,
            Adder<'s, T, ROWS, COLS>,
        ) -> Added<'s>,
    ) {
        let mut series = Series::new(sums);
        // SAFETY: a stage is released once the next product has been added, or the series has settled.
        // Without producers, it settles at each step.
        unsafe {
            if has_producers() {
                take(&mut self.ring.held).release();
            }
            loop {
                hint::unroll::<1>();
                let (stage, held) = if has_producers() {
                    let Some(loads) = self.producer.next() else { break };
                    self.ring.step(loads)
                } else {
                    let Some(stage) = self.fill() else { break };
                    (stage, Default::default())
                };
                factors(P::Item::tiles(stage), series.adder());
                if !has_producers() {
                    series.settle();
                } else if T::IS_SUMMED_COARSELY || self.ring.stages == 1 {
                    series.settle();
                    held.release();
                } else {
                    replace(&mut self.ring.held, held).release();
                }
            }
            *sums = Tile::filled(*series.settle());
            if has_producers() {
                take(&mut self.ring.held).release();
            }
        }
    }
}
