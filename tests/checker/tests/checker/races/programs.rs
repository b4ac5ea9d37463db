//! Random programs that are right, or nearly so.
//!
//! In each round, up to 64 threads access a word, tell one other thread by various means, and that
//! one overwrites the word. Now and then a link is weakened or left out, or a stray step is added.
//! All steps are made in one order in which they could run, so no program deadlocks.

use fastrand::Rng;
use kernels::interpreter::{Op, Step, WORDS};

/// In each memory, the first words hold data, the next two are for stray atomics, and the others are
/// counters, which only ever rise.
const DATA: usize = 2;
const COUNTERS: std::ops::Range<usize> = 4..WORDS;

pub struct Program {
    pub blocks: usize,
    /// In each block.
    pub threads: usize,
    /// Each thread's.
    pub steps: Vec<Vec<Step>>,
}

struct Writer {
    program: Program,
    random: Rng,
    /// One link in this many is spoilt.
    rarity: u32,
    /// The additions so far, by block and word. Global memory counts as block 0's.
    counts: [[u32; 2 * WORDS]; 3],
    stores: u32,
}

fn step(op: Op, word: usize) -> Step {
    Step {
        op,
        word: word as u8,
        acquires: false,
        releases: false,
        is_block_scoped: false,
        operand: 0,
    }
}

impl Program {
    pub fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let blocks = random.usize(1..=3);
        let threads = random.usize(3..=66 / blocks + 12);
        let program = Self { blocks, threads, steps: vec![Vec::new(); blocks * threads] };
        let mut writer = Writer { program, random, rarity: 0, counts: [[0; _]; _], stores: 0 };
        let mut owner = writer.anyone();
        for _ in 0..writer.random.usize(1..=3) {
            owner = writer.round(owner);
        }
        writer.program
    }

    /// All steps, and where each thread's begin.
    pub fn flatten(&self) -> (Vec<Step>, Vec<u32>) {
        let mut starts = vec![0];
        for steps in &self.steps {
            starts.push(starts[starts.len() - 1] + steps.len() as u32);
        }
        (self.steps.concat(), starts)
    }
}

impl Writer {
    fn anyone(&mut self) -> usize {
        self.random.usize(..self.program.steps.len())
    }

    fn block_of(&self, thread: usize) -> usize {
        thread / self.program.threads
    }

    fn is_spoilt(&mut self) -> bool {
        self.random.u32(..self.rarity) == 0
    }

    fn push(&mut self, thread: usize, mut step: Step) {
        if matches!(step.op, Op::Write | Op::Store) {
            // Each value that a word ever has tells which step wrote it.
            self.stores += 1;
            step.operand = self.stores << 16;
        }
        // The model sees only a wait's last poll. A first one races with all that the others would.
        if step.op == Op::Load && step.operand > 0 {
            self.program.steps[thread].push(Step { operand: 0, ..step });
        }
        self.program.steps[thread].push(step);
    }

    /// Passes a word from its `owner` to many threads, and from them to the next owner.
    fn round(&mut self, owner: usize) -> usize {
        let word = self.random.usize(..DATA) + WORDS * self.random.usize(..2);
        let mut users: Vec<_> = (0..self.program.steps.len()).collect();
        self.random.shuffle(&mut users);
        if self.random.u8(..4) == 0 {
            let warp = |thread: usize| (self.block_of(thread), thread % self.program.threads / 32);
            users.retain(|&user| warp(user) == warp(owner));
        }
        let next = users[0];
        users.truncate(self.random.usize(1..=64));
        self.rarity = 2 + 2 * users.len() as u32;

        self.order(&[owner], &users);
        let (are_atomic, are_block_scoped) = (self.random.u8(..3) == 0, self.random.u8(..4) == 0);
        for &user in &users {
            let op = if are_atomic {
                [Op::Load, Op::Store, Op::Add][self.random.usize(..3)]
            } else {
                Op::Read
            };
            let is_block_scoped = are_block_scoped
                && self.block_of(user) == self.block_of(owner)
                && self.random.u8(..8) == 0;
            self.push(user, Step { is_block_scoped, ..step(op, word) });
            self.stray();
        }
        while !users.is_empty() {
            let some = users.split_off(self.random.usize(..users.len()));
            self.order(&some, &[next]);
        }
        self.push(next, step(Op::Write, word));
        next
    }

    /// Makes what the threads `from` have done happen before what those of `to` do next.
    fn order(&mut self, from: &[usize], to: &[usize]) {
        let (threads, block) = (self.program.threads, self.block_of(to[0]));
        let all = || from.iter().chain(to);
        let is_one_block = all().all(|thread| thread / threads == block);
        let is_one_warp = is_one_block && all().all(|t| t % threads / 32 == to[0] % threads / 32);
        match self.random.u8(..6) {
            0 if is_one_block => {
                (block * threads..(block + 1) * threads)
                    .for_each(|thread| self.push(thread, step(Op::Barrier, 0)));
            }
            1 | 2 if is_one_warp => {
                let mut lanes: Vec<_> = all().copied().collect();
                lanes.sort_unstable();
                lanes.dedup();
                lanes.retain(|_| !self.is_spoilt());
                let operand = lanes.iter().map(|lane| 1 << (lane % threads % 32)).sum();
                lanes
                    .iter()
                    .for_each(|&lane| self.push(lane, Step { operand, ..step(Op::WarpSync, 0) }));
            }
            3 => {
                let relay = [if self.random.bool() { self.anyone() } else { from[0] }];
                self.order(from, &relay);
                self.order(&relay, to);
            }
            _ => self.signal(from, to, is_one_block),
        }
    }

    fn signal(&mut self, from: &[usize], to: &[usize], is_one_block: bool) {
        let is_shared = is_one_block && self.random.bool();
        let word = self.random.usize(COUNTERS) + if is_shared { WORDS } else { 0 };
        let home = if is_shared { self.block_of(to[0]) } else { 0 };
        for (&thread, releases) in
            from.iter().map(|t| (t, true)).chain(to.iter().map(|t| (t, false)))
        {
            let uses_fence = self.random.u8(..3) == 0;
            let is_block_scoped = (is_one_block && self.random.bool()) || self.is_spoilt();
            let strong =
                Step { acquires: !releases, releases, is_block_scoped, ..step(Op::Fence, word) };
            let mut atomic = Step { op: if releases { Op::Add } else { Op::Load }, ..strong };
            atomic.is_block_scoped &= is_shared || self.is_spoilt();
            if uses_fence || self.is_spoilt() {
                (atomic.acquires, atomic.releases) = (false, false);
            }
            self.counts[home][word] += u32::from(releases);
            atomic.operand = self.counts[home][word];
            let fence = uses_fence.then_some(strong);
            let steps = if releases { [fence, Some(atomic)] } else { [Some(atomic), fence] };
            steps.into_iter().flatten().for_each(|step| self.push(thread, step));
        }
    }

    /// Perhaps adds a step that no round has planned, and that may order or race by chance.
    fn stray(&mut self) {
        let (thread, memory) = (self.anyone(), WORDS * self.random.usize(..2));
        if self.is_spoilt() {
            let op = if self.random.bool() { Op::Read } else { Op::Write };
            let word = memory + self.random.usize(..DATA);
            self.push(thread, step(op, word));
        } else if self.random.u8(..4) == 0 {
            let op = [Op::Load, Op::Store, Op::Add][self.random.usize(..3)];
            let word = memory + self.random.usize(DATA..COUNTERS.start);
            let acquires = op != Op::Store && self.random.bool();
            let releases = op != Op::Load && self.random.bool();
            let is_block_scoped = self.is_spoilt();
            self.push(thread, Step { acquires, releases, is_block_scoped, ..step(op, word) });
        }
    }
}
