//! Who in a block waits for whom: the rules of barriers and warp operations.

use std::collections::VecDeque;
use std::mem::discriminant;

use warpsmith_device::cpu::Exchange;

const LANES: usize = 32;

#[derive(Clone, Copy)]
struct Request {
    mask: u32,
    value: u64,
    exchange: Exchange,
}

#[derive(Clone, Copy)]
struct Warp {
    /// The lanes that exist and have not returned.
    live: u32,
    waiting: u32,
    requests: [Request; LANES],
}

/// The waits of one block's threads, each known by its rank.
#[derive(Default)]
pub(super) struct Waits {
    /// The threads whose wait is over, each with its result.
    pub(super) ready: VecDeque<(usize, u32)>,
    live: usize,
    at_barrier: Vec<usize>,
    predicates: u32,
    warps: Vec<Warp>,
}

impl Waits {
    /// Starts a block. The last one left nothing waiting.
    pub(super) fn reset(&mut self, threads: usize) {
        let request = Request { mask: 0, value: 0, exchange: Exchange::Sync };
        self.warps.resize(
            threads.div_ceil(LANES),
            Warp { live: 0, waiting: 0, requests: [request; LANES] },
        );
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.live = u32::MAX >> (LANES - LANES.min(threads - index * LANES));
        }
        self.live = threads;
    }

    pub(super) fn all_returned(&self) -> bool {
        self.live == 0
    }

    pub(super) fn barrier(&mut self, thread: usize, predicate: bool) {
        self.at_barrier.push(thread);
        self.predicates += u32::from(predicate);
        self.release_barrier();
    }

    pub(super) fn exchange(&mut self, thread: usize, mask: u32, value: u64, exchange: Exchange) {
        let (warp, lane) = (thread / LANES, thread % LANES);
        self.warps[warp].requests[lane] = Request { mask, value, exchange };
        self.warps[warp].waiting |= 1 << lane;
        self.release_lanes(warp, lane);
    }

    /// As on a GPU, nobody waits for a thread that has returned.
    pub(super) fn returned(&mut self, thread: usize) {
        let warp = thread / LANES;
        self.live -= 1;
        self.warps[warp].live &= !(1 << (thread % LANES));
        self.release_barrier();
        for lane in lanes(self.warps[warp].waiting) {
            self.release_lanes(warp, lane);
        }
    }

    fn release_barrier(&mut self) {
        if self.at_barrier.len() == self.live {
            let count = std::mem::take(&mut self.predicates);
            self.ready.extend(self.at_barrier.drain(..).map(|thread| (thread, count)));
        }
    }

    /// Ends the wait of `lane` and its group, if all of them have come for the same thing.
    fn release_lanes(&mut self, index: usize, lane: usize) {
        let Warp { live, waiting, requests } = &mut self.warps[index];
        let Request { mask, exchange, .. } = requests[lane];
        let group = (mask | 1 << lane) & *live;
        let agrees = |other: usize| {
            requests[other].mask == mask
                && discriminant(&requests[other].exchange) == discriminant(&exchange)
        };
        if group & !*waiting != 0 || !lanes(group).all(agrees) {
            return;
        }
        *waiting &= !group;
        let with = |test: &dyn Fn(u64) -> bool| -> u32 {
            lanes(group).map(|other| u32::from(test(requests[other].value)) << other).sum()
        };
        let ballot = if exchange == Exchange::Ballot { with(&|value| value != 0) } else { 0 };
        self.ready.extend(lanes(group).map(|lane| {
            let own = requests[lane];
            let result = match own.exchange {
                Exchange::Sync | Exchange::Ballot => ballot,
                Exchange::Shuffle(source) if group >> source & 1 == 1 => {
                    requests[source as usize].value as u32
                }
                Exchange::Shuffle(_) => own.value as u32,
                Exchange::Match => with(&|value| value == own.value),
            };
            (index * LANES + lane, result)
        }));
    }

    /// Says who waits for what, when nobody can go on.
    pub(super) fn describe_deadlock(&self) -> String {
        let stuck = self.warps.iter().enumerate().find(|(_, warp)| warp.waiting != 0);
        let (index, warp) = stuck.expect("a barrier alone always opens");
        let lane = warp.waiting.trailing_zeros() as usize;
        format!(
            "thread {} waits in a warp operation for the lanes {:#010x}, not all of which make the \
             same call, and {} threads wait at a barrier; make every lane of the mask take part",
            index * LANES + lane,
            warp.requests[lane].mask & warp.live,
            self.at_barrier.len(),
        )
    }
}

fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
