//! Happens-before by the book: a full vector clock for each thread, and every access remembered.
//!
//! It replays a run from the values that its atomics have read.

use std::collections::HashMap;

use kernels::interpreter::{Op, Step, WORDS};

use super::programs::Program;

type Clock = Vec<u32>;

fn join(own: &mut Clock, other: &Clock) {
    own.resize(own.len().max(other.len()), 0);
    // Most of this test's time goes here, and unoptimised iterators would multiply it.
    let (own, other, mut at) = (&mut own[..], &other[..], 0);
    while at < other.len() {
        if own[at] < other[at] {
            own[at] = other[at];
        }
        at += 1;
    }
}

/// What a release has published, and to which block alone if its scope is no wider.
#[derive(Clone, Default)]
struct Published(HashMap<Option<usize>, Clock>);

impl Published {
    /// Adds what `other` offers to an operation of this scope in `block`.
    fn take(&mut self, other: &Self, block: usize, is_block_scoped: bool) {
        for (&audience, clock) in &other.0 {
            if audience == Some(block) || (audience.is_none() && !is_block_scoped) {
                join(self.0.entry(audience).or_default(), clock);
            }
        }
    }

    fn all_of(clock: &Clock, block: usize) -> Self {
        Self([(None, clock.clone()), (Some(block), clock.clone())].into())
    }
}

#[derive(Clone, Default)]
struct Thread {
    next: usize,
    clock: Clock,
    /// By its release fences.
    prepared: Published,
    /// By its relaxed reads.
    observed: Published,
}

/// A word, with its block if it is shared.
type Address = (u8, Option<usize>);

struct Model<'a> {
    program: &'a Program,
    threads: Vec<Thread>,
    /// What reading each value of each word can acquire.
    values: HashMap<(Address, u32), Published>,
    /// Each with its thread and time.
    accesses: HashMap<Address, Vec<(Step, usize, u32)>>,
}

pub type Race = [(Step, usize); 2];

pub fn first_race(program: &Program, seen: &[u32]) -> Option<Race> {
    let (count, (_, starts)) = (program.steps.len(), program.flatten());
    let start = |own| Thread {
        clock: (0..count).map(|other| (other == own).into()).collect(),
        ..Thread::default()
    };
    let (values, accesses) = Default::default();
    let mut model = Model { program, threads: (0..count).map(start).collect(), values, accesses };
    let mut left = seen.len();
    while left > 0 {
        let before = left;
        for (own, &start) in starts[..count].iter().enumerate() {
            while let Some(step) = model.next_step(own) {
                let taken = match step.op {
                    Op::Barrier | Op::WarpSync => model.meet(own, step),
                    _ => match model.act(own, step, seen[start as usize + model.threads[own].next])
                    {
                        Ok(is_taken) => is_taken.into(),
                        Err(race) => return Some(race),
                    },
                };
                if taken == 0 {
                    break;
                }
                left -= taken;
            }
        }
        assert!(left < before, "the run cannot be replayed");
    }
    None
}

impl Model<'_> {
    fn next_step(&self, thread: usize) -> Option<Step> {
        self.program.steps[thread].get(self.threads[thread].next).copied()
    }

    fn advance(&mut self, thread: usize) {
        self.threads[thread].next += 1;
        self.threads[thread].clock[thread] += 1;
    }

    /// Gives how many threads have passed: all that meet here, or none.
    fn meet(&mut self, own: usize, step: Step) -> usize {
        let (size, rank) = (self.program.threads, own % self.program.threads);
        let takes_part = |other: &usize| {
            step.op == Op::Barrier
                || (other / 32 == rank / 32 && step.operand >> (other % 32) & 1 == 1)
        };
        let group: Vec<_> = (0..size).filter(takes_part).map(|other| own - rank + other).collect();
        let is_here = |&other: &usize| {
            self.next_step(other)
                .is_some_and(|next| (next.op, next.operand) == (step.op, step.operand))
        };
        if !group.iter().all(is_here) {
            return 0;
        }
        let mut all = Clock::new();
        group.iter().for_each(|&other| join(&mut all, &self.threads[other].clock));
        for &other in &group {
            self.threads[other].clock.clone_from(&all);
            self.advance(other);
        }
        group.len()
    }

    /// False if the step has read a value that is yet to be written.
    fn act(&mut self, own: usize, step: Step, seen: u32) -> Result<bool, Race> {
        let Step { op, is_block_scoped, .. } = step;
        let block_of = |thread| thread / self.program.threads;
        let (block, thread) = (block_of(own), &mut self.threads[own]);
        let address = (step.word, (usize::from(step.word) >= WORDS).then_some(block));

        let mut carried = Published::default();
        if matches!(op, Op::Load | Op::Add) && seen != 0 {
            let Some(source) = self.values.get(&(address, seen)) else { return Ok(false) };
            carried = source.clone();
        }
        thread.observed.take(&carried, block, is_block_scoped);
        if step.acquires {
            let mut acquired = Published::default();
            acquired.take(
                if op == Op::Fence { &thread.observed } else { &carried },
                block,
                is_block_scoped,
            );
            acquired.0.values().for_each(|clock| join(&mut thread.clock, clock));
        }
        if step.releases {
            let target = if op == Op::Fence { &mut thread.prepared } else { &mut carried };
            target.take(&Published::all_of(&thread.clock, block), block, is_block_scoped);
        }
        if matches!(op, Op::Store | Op::Add) {
            carried.take(&thread.prepared, block, is_block_scoped);
        }
        match op {
            Op::Write | Op::Store => self.values.insert((address, step.operand), carried),
            Op::Add => self.values.insert((address, seen + 1), carried),
            _ => None,
        };

        if op != Op::Fence {
            let writes = |step: Step| !matches!(step.op, Op::Read | Op::Load);
            let is_plain = |step: Step| matches!(step.op, Op::Read | Op::Write);
            let accesses = self.accesses.entry(address).or_default();
            for &(earlier, other, time) in accesses.iter() {
                let is_out_of_scope =
                    block_of(other) != block && (is_block_scoped || earlier.is_block_scoped);
                if time > thread.clock[other]
                    && (writes(step) || writes(earlier))
                    && (is_plain(step) || is_plain(earlier) || is_out_of_scope)
                {
                    return Err([(earlier, other), (step, own)]);
                }
            }
            accesses.push((step, own, thread.clock[own]));
        }
        self.advance(own);
        Ok(true)
    }
}
