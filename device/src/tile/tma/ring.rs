//! The stages through which a warpgroup of *producers* feeds the block's own threads, its *consumers*.
//!
//! The compiler makes the producers' code from the kernel's. It keeps what all threads do alike, the
//! block's barriers, and what stands in [`produce`]. So the producers come to each step by themselves,
//! and are ahead by as many stages as there are, even from one pipeline into the next.
//!
//! A producer fills a stage once all warps have arrived at its `empty`, and the bytes count on its
//! `full`. Each filling is one *lap*, and one phase of both. No wait can hang: each is for what other
//! threads do at an earlier place in the kernel, and they are counted first if one may have panicked.

// Each label is local to its block of PTX.
#![allow(named_asm_labels)]

use core::mem::offset_of;

use warpsmith_image::abi::{PRODUCERS, Stage};

use super::{Role, is_elected, role};
use crate::hardware::shared_address;
use crate::hardware::tma::publish;
use crate::hint;
use crate::tile::pipeline::Sealed as Loads;
use crate::tile::require_all_threads;

const PRODUCER_WARPS: u32 = PRODUCERS / 32;

/// One for the whole kernel. The whole block calls each method together, and only if it has producers.
#[derive(Default)]
pub(in crate::tile) struct Ring {
    /// Where the stages start in dynamic shared memory, and how far apart they lie.
    offset: u32,
    stride: u32,
    pub stages: u32,
    next: u32,
    /// For each stage, the lowest bit of its next lap.
    laps: u32,
    /// The stage that the consumers have not yet given back.
    pub held: Held,
}

/// The address of a stage's `empty`, or 0.
#[derive(Default)]
pub(in crate::tile) struct Held(u32);

impl Held {
    /// # Safety
    /// The block has producers, calls it together, and has finished with the stage.
    #[inline(always)]
    pub unsafe fn release(self) {
        // SAFETY: each warp arrives once in a lap. The compiler takes this out of the producers' code.
        unsafe {
            ptx!(
                "{{ .reg .pred p; bar.warp.sync 0xffffffff; elect.sync _|p, 0xffffffff;",
                "setp.ne.and.u32 p, {0}, 0, p; @p mbarrier.arrive.shared::cta.b64 _, [{0}]; }}",
                in(reg32) self.0,
            )
        }
    }
}

/// The shared addresses of one [`Stage`]'s fields.
#[derive(Clone, Copy)]
struct Fields {
    full: u32,
    empty: u32,
    latest: u32,
}

impl Fields {
    #[inline(always)]
    fn of(stage: u32) -> Self {
        let mut first = 0u32;
        // SAFETY: it only computes. The compiler knows this text, and sets the stages up.
        unsafe { ptx!("/* stages {} */", out(reg32) first, options(pure, nomem)) };
        let at = |offset: usize| first + stage * size_of::<Stage>() as u32 + offset as u32;
        Self {
            full: at(offset_of!(Stage, full)),
            empty: at(offset_of!(Stage, empty)),
            latest: at(offset_of!(Stage, latest)),
        }
    }
}

/// # Safety
/// `lap` is the lowest bit of the barrier's current phase, or of the one before.
#[inline(always)]
unsafe fn wait(barrier: u32, lap: u32) {
    // SAFETY: the caller's promise. The loop is in here, so that it parts no threads in the proof.
    unsafe {
        ptx!(
            "{{ .reg .pred p;",
            "WAIT: mbarrier.try_wait.parity.shared::cta.b64 p, [{}], {};",
            "@!p bra WAIT; }}",
            in(reg32) barrier,
            in(reg32) lap,
        )
    }
}

/// Has the producers, and no consumer, do `work`, which gets the warp's number among theirs.
#[inline(always)]
fn produce(work: impl FnOnce(u32)) {
    if role() == Role::Producer {
        let mut warp = 0u32;
        // SAFETY: they mark a part of the code, which the compiler knows by these texts. The shuffle tells
        // ptxas that the warp agrees.
        unsafe {
            ptx!(
                "/* produce */ mov.u32 {0}, %tid.x; shr.u32 {0}, {0}, 5;",
                "shfl.sync.idx.b32 {0}, {0}, 0, 31, 0xffffffff;",
                out(reg32) warp,
            );
            work(warp % PRODUCER_WARPS);
            ptx!("/* produced */ bar.warp.sync 0xffffffff;");
        }
    }
}

/// # Safety
/// All producers call it together.
#[inline(always)]
unsafe fn sync_producers() {
    // SAFETY: the caller's promise. They all end at one place.
    unsafe { ptx!("/* one role */ bar.sync 1, {};", const PRODUCERS) }
}

impl Ring {
    /// Makes room for stages of `bytes` at `offset`, where so many `stages` would fit. Those that are
    /// there stay if they are large enough, so that the producers need not wait for them to be free.
    ///
    /// # Safety
    /// No stage is in use, and there are 1 to [`Stage::COUNT`].
    #[inline(always)]
    pub unsafe fn arrange(&mut self, offset: u32, bytes: u32, stages: u32) {
        // SAFETY: the caller's promise.
        unsafe { core::mem::take(&mut self.held).release() };
        require_all_threads();
        // SAFETY: it only tells the compiler that no thread has panicked.
        unsafe { ptx!("/* whole */") };
        if (offset == self.offset) & (bytes <= self.stride) {
            return;
        }
        let laps = self.laps;
        if self.stages > 0 {
            // SAFETY: a warp has awaited each earlier lap of its own stages.
            produce(|warp| unsafe {
                for turn in 0..Stage::COUNT as u32 / PRODUCER_WARPS {
                    hint::unroll::<1>();
                    let stage = turn * PRODUCER_WARPS + warp;
                    wait(Fields::of(stage).empty, !laps >> stage & 1);
                }
                sync_producers();
            });
        }
        (self.offset, self.stride, self.stages, self.next) = (offset, bytes, stages, 0);
    }

    /// Has the producers fill the next stage with `loads`, and the consumers wait for that.
    ///
    /// # Safety
    /// The stages are arranged for such loads, and that one has been released.
    #[inline(always)]
    pub unsafe fn step<L: Loads>(&mut self, loads: L) -> (*mut u8, Held) {
        require_all_threads();
        let (stage, lap) = (self.next, self.laps >> self.next & 1);
        self.laps ^= 1 << stage;
        self.next = if stage + 1 == self.stages { 0 } else { stage + 1 };
        let Fields { full, empty, latest } = Fields::of(stage);
        let to =
            crate::sys::dynamic_shared().wrapping_add((self.offset + stage * self.stride) as usize);
        // SAFETY: one warp has each stage, so it sees each phase. It notes the lap for its own end, at which
        // the compiler has it wait. The phase before the first counts as ended.
        produce(
            #[inline(always)]
            |warp| unsafe {
                let is_own = warp == stage % PRODUCER_WARPS;
                if is_own {
                    ptx!("st.volatile.shared.u32 [{}], {};", in(reg32) latest, in(reg32) lap);
                    wait(empty, lap ^ 1);
                }
                if !loads.is_mapped() {
                    core::hint::cold_path();
                    sync_producers();
                    let mut lane = 0u32;
                    ptx!("mov.u32 {}, %laneid;", out(reg32) lane);
                    loads.gather(to, (32 * warp + lane % 32) as usize);
                    publish();
                    sync_producers();
                    if is_own && is_elected() {
                        ptx!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) full);
                    }
                } else if is_own && is_elected() {
                    ptx!(
                        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};",
                        in(reg32) full,
                        const L::BYTES,
                    );
                    loads.fetch(shared_address(to), full);
                }
            },
        );
        // SAFETY: the next lap needs this warp. The compiler takes this out of the producers' code.
        unsafe { wait(full, lap) };
        (to, Held(empty))
    }
}
