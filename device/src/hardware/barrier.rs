use core::marker::PhantomData;
use core::sync::atomic::Ordering;

use super::shared_address;
use crate::{Atomic, Shared, sys};

/// An `mbarrier`: a barrier in shared memory at which arriving and waiting are apart, and which can
/// also count the bytes of [`tma`](super::tma) loads.
///
/// It goes through phases, numbered from 0. One ends when all its arrivals and bytes have come.
#[derive(Clone, Copy)]
pub struct Barrier<'a> {
    pub(super) address: u32,
    slot: PhantomData<&'a Shared<u64>>,
}

impl<'a> Barrier<'a> {
    /// The barrier that lives in `slot`.
    ///
    /// # Safety
    /// One thread calls [`init`](Self::init), and the cluster [meets](super::cluster::meet) or
    /// syncs, before any other thread uses it; if only this block does, its own sync is enough.
    /// From then on, the slot is only this barrier.
    #[inline(always)]
    pub unsafe fn at(slot: &'a Shared<u64>) -> Self {
        Self { address: shared_address(slot), slot: PhantomData }
    }

    /// Begins phase 0. Each phase takes `arrivals` arrivals.
    ///
    /// # Safety
    /// The barrier is not in use, and `arrivals` is from 1 to 2^20 - 1.
    #[inline(always)]
    pub unsafe fn init(self, arrivals: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            ptx!(
                Barrier,
                "mbarrier.init.shared::cta.b64 [{}], {};",
                in(reg32) self.address,
                in(reg32) arrivals,
            )
        }
    }

    /// Arrives. Those who wait for the phase will see this thread's earlier writes.
    ///
    /// # Safety
    /// The current phase still lacks an arrival.
    #[inline(always)]
    pub unsafe fn arrive(self) {
        // SAFETY: the caller's promise.
        unsafe { ptx!(Barrier, "mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) self.address) }
    }

    /// Arrives, and makes the phase wait for `bytes` more bytes of loads too.
    ///
    /// # Safety
    /// As for [`arrive`](Self::arrive), and a phase expects fewer than 2^20 bytes.
    #[inline(always)]
    pub unsafe fn arrive_expecting(self, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            ptx!(
                Barrier,
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};",
                in(reg32) self.address,
                in(reg32) bytes as u32,
            )
        }
    }

    /// Arrives at the same barrier of the cluster's block `rank`. It publishes no writes to that
    /// block: use it to say that this thread has finished reading.
    ///
    /// # Safety
    /// As for [`arrive`](Self::arrive), and that block exists and has not ended.
    #[inline(always)]
    pub unsafe fn arrive_in(self, rank: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            ptx!(
                Cluster,
                "{{ .reg .b32 remote;",
                "mapa.shared::cluster.u32 remote, {}, {};",
                "mbarrier.arrive.shared::cluster.b64 _, [remote]; }}",
                in(reg32) self.address,
                in(reg32) rank as u32,
            )
        }
    }

    /// Waits for the end of `phase`, which is the current one or the one before: only its lowest
    /// bit counts. If a thread of the launch has panicked, a long wait ends this thread.
    #[inline(always)]
    pub fn wait(self, phase: u32) {
        self.wait_or(phase, || ());
    }

    /// A [`wait`](Self::wait) that calls `last_words` before it ends this thread.
    #[inline(always)]
    pub fn wait_or(self, phase: u32, last_words: impl FnOnce()) {
        if !self.wait_unless_panicked(phase) {
            last_words();
            sys::exit();
        }
    }

    /// A [`wait`](Self::wait) that gives `false` in place of ending this thread.
    #[inline(always)]
    #[must_use]
    pub fn wait_unless_panicked(self, phase: u32) -> bool {
        // Looking for a panic is a trip to global memory, which no short wait should pay for.
        const PATIENCE: u32 = 1 << 12;
        if self.try_wait(phase) {
            return true;
        }
        let mut tries = 0u32;
        while !self.try_wait(phase) {
            crate::hint::unroll::<1>();
            tries = tries.wrapping_add(1);
            if tries.is_multiple_of(PATIENCE) && launch_has_panicked() {
                return false;
            }
        }
        true
    }

    /// Whether `phase` has ended, after waiting a short while for that.
    #[inline(always)]
    pub fn try_wait(self, phase: u32) -> bool {
        let mut ended = 0u32;
        // SAFETY: `at` vouches that this is a barrier.
        unsafe {
            ptx!(
                Barrier,
                "{{ .reg .pred ended;",
                "mbarrier.try_wait.parity.shared::cta.b64 ended, [{1}], {2};",
                "selp.u32 {0}, 1, 0, ended; }}",
                out(reg32) ended,
                in(reg32) self.address,
                in(reg32) phase & 1,
            );
        }
        ended != 0
    }
}

#[inline(always)]
fn launch_has_panicked() -> bool {
    let state = sys::launch_state();
    // SAFETY: the state outlives the launch, and the device touches `claimed` only atomically.
    !state.is_null()
        && unsafe { Atomic::<u32>::from_ptr(&raw mut (*state).claimed) }.load(Ordering::Relaxed)
            != 0
}
