//! Happens-before, as the threads of one block see it.
//!
//! A block has one clock, which ticks whenever any of its threads synchronises. A barrier then
//! costs one number, and threads get clocks of their own only if they use finer means.

use super::knowledge::Knowledge;
use super::lanes;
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
    near: Knowledge,
    wide: Knowledge,
}

/// What a read of an atomic location can acquire.
#[derive(Default)]
pub struct Released {
    block: u32,
    knowledge: Scoped,
}

/// What one thread has to do with atomics and fences.
#[derive(Clone, Default)]
struct Links {
    /// What it has acquired since the last barrier.
    known: Knowledge,
    /// What its relaxed reads have seen, and a fence would acquire.
    seen: Scoped,
    /// What its fences have prepared, and a relaxed write would release.
    fenced: Scoped,
}

#[derive(Default)]
pub struct Order {
    rank_bits: u32,
    block: u32,
    /// The running thread.
    thread: u32,
    time: u32,
    /// What the block did before this time is behind a barrier.
    barrier_time: u32,
    /// What its threads had acquired by then.
    known: Knowledge,
    /// For each thread and each lane of its warp, the time before which that lane's accesses are
    /// ordered. Empty until needed, as is `links`.
    lane_times: Vec<[u32; 32]>,
    links: Vec<Links>,
}

/// The key of a whole block in a [`Knowledge`]; a thread's key is its number.
fn block_key(block: u32) -> u64 {
    1 << 32 | u64::from(block)
}

impl Order {
    pub fn start(&mut self, block: u32, rank_bits: u32) {
        (self.block, self.rank_bits, self.time, self.barrier_time) = (block, rank_bits, 1, 1);
        self.known = Knowledge::default();
        self.lane_times.clear();
        self.links.clear();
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
            || (self.lane_times.len() | self.links.len() != 0 && self.follows_finely(stamp))
    }

    #[inline(never)]
    fn follows_finely(&self, stamp: Stamp) -> bool {
        let covers = |known: &Knowledge| {
            stamp.time < known.get(block_key(stamp.thread >> self.rank_bits))
                || stamp.time < known.get(stamp.thread.into())
        };
        let in_warp = |times: &[u32; 32]| {
            stamp.thread / 32 == self.thread / 32 && stamp.time < times[stamp.thread as usize % 32]
        };
        self.lane_times.get(self.rank()).is_some_and(in_warp)
            || self
                .links
                .get(self.rank())
                .is_some_and(|own| covers(&own.known) || covers(&self.known))
    }

    pub fn barrier(&mut self) {
        self.time += 1;
        self.barrier_time = self.time;
        for links in &mut self.links {
            self.known.join(&std::mem::take(&mut links.known));
        }
    }

    /// Orders the lanes of `group` in the warp that starts at the rank `first`.
    pub fn sync_lanes(&mut self, first: usize, group: u32) {
        self.lane_times.resize(1 << self.rank_bits, [0; 32]);
        self.time += 1;
        let (mut times, mut known) = ([0; 32], Knowledge::default());
        for lane in lanes(group) {
            let own = &self.lane_times[first + lane];
            times = std::array::from_fn(|other| times[other].max(own[other]));
            times[lane] = self.time;
            self.links.get(first + lane).inspect(|links| known.join(&links.known));
        }
        for lane in lanes(group) {
            self.lane_times[first + lane] = times;
            if !known.is_empty() {
                self.links[first + lane].known = known.clone();
            }
        }
    }

    fn own_links(&mut self) -> &mut Links {
        let rank = self.rank();
        self.links.resize_with(1 << self.rank_bits, Links::default);
        &mut self.links[rank]
    }

    /// All that happens before this point of the running thread.
    fn past(&mut self) -> Knowledge {
        let mut past = self.own_links().known.clone();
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
            let Links { known, seen, .. } = self.own_links();
            known.join(&std::mem::take(&mut seen.near));
            if !site.is_block_scoped {
                known.join(&std::mem::take(&mut seen.wide));
            }
        }
        if site.releases {
            let past = self.past();
            let fenced = &mut self.own_links().fenced;
            if !site.is_block_scoped {
                fenced.wide = past.clone();
            }
            fenced.near = past;
        }
    }

    /// The reading half of an atomic.
    pub fn acquire(&mut self, site: &Site, from: &Released) {
        let is_near = from.block == self.block;
        let Links { known, seen, .. } = self.own_links();
        if is_near {
            if site.acquires { &mut *known } else { &mut seen.near }.join(&from.knowledge.near);
        }
        if !site.is_block_scoped {
            if site.acquires { known } else { &mut seen.wide }.join(&from.knowledge.wide);
        }
    }

    /// Whether an atomic write at `site` has anything to release.
    pub fn would_release(&self, site: &Site) -> bool {
        site.releases || self.links.get(self.rank()).is_some_and(|own| !own.fenced.near.is_empty())
    }

    /// The writing half of an atomic.
    pub fn release(&mut self, site: &Site, to: &mut Released) {
        let given = match site.releases.then(|| self.past()) {
            Some(past) => Scoped { near: past.clone(), wide: past },
            None => self.own_links().fenced.clone(),
        };
        if std::mem::replace(&mut to.block, self.block) != self.block {
            to.knowledge.near = Knowledge::default();
        }
        to.knowledge.near.join(&given.near);
        if !site.is_block_scoped {
            to.knowledge.wide.join(&given.wide);
        }
    }
}
