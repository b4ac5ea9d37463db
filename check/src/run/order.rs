//! Happens-before, as the threads of one block see it.
//!
//! A block has one clock, which ticks whenever any of its threads synchronises. A barrier then
//! costs one number, and threads get clocks of their own only if they use finer means.

use rustc_hash::FxHashMap;

use super::lanes;
use super::vector_clock::VectorClock;
use crate::program::Synchronization;
use crate::site::Site;

/// One access. Thread numbers are `block << rank_bits | rank`, and time starts at 1.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub thread: u32,
    pub time: u32,
    pub site: u32,
}

impl Stamp {
    #[inline(always)]
    pub fn exists(self) -> bool {
        self.time != 0
    }
}

/// What has been released, to the releaser's own block and to all blocks.
#[derive(Clone, Default)]
struct Scoped {
    block: VectorClock,
    device: VectorClock,
}

/// What a read of an atomic location can acquire.
#[derive(Default)]
pub struct Released {
    /// The last block to release it, to which `clocks.block` belongs.
    block: u32,
    clocks: Scoped,
    /// What other blocks, which may still be running, have released to themselves.
    by_block: FxHashMap<u32, VectorClock>,
}

/// What one thread has to do with atomics and fences.
#[derive(Clone, Default)]
struct ThreadClocks {
    /// What it has acquired since the last barrier.
    known: VectorClock,
    /// What its relaxed reads have seen, and a fence would acquire.
    seen: Scoped,
    /// What its fences have prepared, and a relaxed write would release.
    fenced: Scoped,
}

#[derive(Default)]
pub struct Order {
    pub synchronization: Synchronization,
    rank_bits: u32,
    block: u32,
    /// The running thread.
    thread: u32,
    time: u32,
    /// What the block did before this time is behind a barrier.
    barrier_time: u32,
    /// What its threads had acquired by then.
    known: VectorClock,
    /// For each thread and each lane of its warp, the time before which that lane's accesses are
    /// ordered. Empty until needed, as is `clocks`.
    lane_times: Vec<[u32; 32]>,
    clocks: Vec<ThreadClocks>,
}

/// The key of a whole block in a [`VectorClock`]; a thread's key is its number.
fn block_key(block: u32) -> u64 {
    1 << 32 | u64::from(block)
}

impl Order {
    pub fn new(synchronization: Synchronization) -> Self {
        Self { synchronization, ..Self::default() }
    }

    pub fn block(&self) -> u32 {
        self.block
    }

    pub fn start(&mut self, block: u32, rank_bits: u32) {
        (self.block, self.rank_bits, self.time, self.barrier_time) = (block, rank_bits, 1, 1);
        self.known = VectorClock::default();
        self.lane_times.clear();
        self.clocks.clear();
    }

    pub fn switch_to(&mut self, rank: usize) {
        self.thread = self.block << self.rank_bits | rank as u32;
    }

    fn rank(&self) -> usize {
        (self.thread & ((1 << self.rank_bits) - 1)) as usize
    }

    #[inline(always)]
    pub fn stamp(&self, site: u32) -> Stamp {
        Stamp { thread: self.thread, time: self.time, site }
    }

    /// Whether the clock can still tick.
    pub fn has_time(&self) -> bool {
        self.time < u32::MAX - (1 << 20)
    }

    #[inline(always)]
    pub fn is_own_block(&self, stamp: Stamp) -> bool {
        stamp.thread >> self.rank_bits == self.block
    }

    /// Whether `stamp` is absent, or happens before what the running thread does now.
    #[inline(always)]
    pub fn follows(&self, stamp: Stamp) -> bool {
        (stamp.time < self.barrier_time && self.is_own_block(stamp))
            || stamp.thread == self.thread
            || !stamp.exists()
            || (self.lane_times.len() | self.clocks.len() != 0 && self.follows_finely(stamp))
    }

    /// Whether `stamp` happens before all that any thread of the block does from now on.
    #[inline]
    pub fn block_follows(&self, stamp: Stamp) -> bool {
        (stamp.time < self.barrier_time && self.is_own_block(stamp))
            || self.covers(&self.known, stamp)
    }

    #[inline]
    fn covers(&self, known: &VectorClock, stamp: Stamp) -> bool {
        stamp.time < known.get(block_key(stamp.thread >> self.rank_bits))
            || stamp.time < known.get(stamp.thread.into())
    }

    #[inline(never)]
    fn follows_finely(&self, stamp: Stamp) -> bool {
        let covers = |known| self.covers(known, stamp);
        let in_warp = |times: &[u32; 32]| {
            stamp.thread / 32 == self.thread / 32 && stamp.time < times[stamp.thread as usize % 32]
        };
        self.lane_times.get(self.rank()).is_some_and(in_warp)
            || self
                .clocks
                .get(self.rank())
                .is_some_and(|own| covers(&own.known) || covers(&self.known))
    }

    pub fn barrier(&mut self) {
        self.time += 1;
        self.barrier_time = self.time;
        for clocks in &mut self.clocks {
            self.known.join(&std::mem::take(&mut clocks.known));
        }
    }

    /// Orders the lanes of `group` in the warp that starts at the rank `first`.
    pub fn sync_lanes(&mut self, first: usize, group: u32) {
        self.lane_times.resize(1 << self.rank_bits, [0; 32]);
        self.time += 1;
        let (mut times, mut known) = ([0; 32], VectorClock::default());
        for lane in lanes(group) {
            let own = &self.lane_times[first + lane];
            times = std::array::from_fn(|other| times[other].max(own[other]));
            times[lane] = self.time;
            self.clocks.get(first + lane).inspect(|clocks| known.join(&clocks.known));
        }
        for lane in lanes(group) {
            self.lane_times[first + lane] = times;
            if !known.is_empty() {
                self.clocks[first + lane].known = known.clone();
            }
        }
    }

    fn own_clocks(&mut self) -> &mut ThreadClocks {
        let rank = self.rank();
        self.clocks.resize_with(1 << self.rank_bits, ThreadClocks::default);
        &mut self.clocks[rank]
    }

    /// All that happens before this point of the running thread.
    fn past(&mut self) -> VectorClock {
        let mut past = self.own_clocks().known.clone();
        past.join(&self.known);
        past.raise(block_key(self.block), self.barrier_time);
        for (lane, &time) in (0..).zip(self.lane_times.get(self.rank()).into_iter().flatten()) {
            if time > self.barrier_time {
                past.raise((self.thread & !31 | lane).into(), time);
            }
        }
        self.time += 1;
        past.raise(self.thread.into(), self.time);
        past
    }

    pub fn fence(&mut self, site: &Site) {
        if site.acquires {
            let ThreadClocks { known, seen, .. } = self.own_clocks();
            known.join(&std::mem::take(&mut seen.block));
            if !site.is_block_scoped {
                known.join(&std::mem::take(&mut seen.device));
            }
        }
        if site.releases {
            let past = self.past();
            let fenced = &mut self.own_clocks().fenced;
            if !site.is_block_scoped {
                fenced.device = past.clone();
            }
            fenced.block = past;
        }
    }

    /// The reading half of an atomic.
    pub fn acquire(&mut self, site: &Site, from: &Released) {
        let is_last = from.block == self.block;
        let own = if is_last { Some(&from.clocks.block) } else { from.by_block.get(&self.block) };
        let ThreadClocks { known, seen, .. } = self.own_clocks();
        if let Some(own) = own {
            if site.acquires { &mut *known } else { &mut seen.block }.join(own);
        }
        if !site.is_block_scoped {
            if site.acquires { known } else { &mut seen.device }.join(&from.clocks.device);
        }
    }

    /// Whether an atomic write at `site` has anything to release.
    pub fn would_release(&self, site: &Site) -> bool {
        site.releases
            || self.clocks.get(self.rank()).is_some_and(|own| !own.fenced.block.is_empty())
    }

    /// The writing half of an atomic. The block `has_company` if others run at the same time.
    pub fn release(&mut self, site: &Site, to: &mut Released, has_company: bool) {
        let given = match site.releases.then(|| self.past()) {
            Some(past) => Scoped { block: past.clone(), device: past },
            None => self.own_clocks().fenced.clone(),
        };
        let last = std::mem::replace(&mut to.block, self.block);
        if last != self.block {
            let own = to.by_block.remove(&self.block).unwrap_or_default();
            let theirs = std::mem::replace(&mut to.clocks.block, own);
            to.by_block.extend(has_company.then_some((last, theirs)));
        }
        to.clocks.block.join(&given.block);
        if !site.is_block_scoped {
            to.clocks.device.join(&given.device);
        }
    }
}
