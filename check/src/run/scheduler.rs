//! Runs a launch's threads as coroutines on one system thread, so that a run can be repeated.
//!
//! Blocks start in order. Without a seed each runs to its end before the next starts, as on a GPU
//! with room for one, unless the kernel is cooperative.

use std::collections::VecDeque;
use std::mem::{replace, swap};

use corosensei::stack::Stack as _;
use corosensei::{Coroutine, CoroutineResult};

use super::block::{Block, Path};
use super::hooks::with_run;
use super::stacks::{Stack, Stacks};
use super::{Outcome, Run, position};

/// The blocks that take turns under a seed.
const SEEDED_BLOCKS: u32 = 4;

type Thread = Coroutine<(), (), (), Stack>;

#[derive(Default)]
struct Scheduler {
    /// The running block's threads that have started and not returned, by rank.
    parked: Vec<Option<Thread>>,
    /// The other blocks that have started, with theirs.
    others: VecDeque<(Block, Vec<Option<Thread>>)>,
    stacks: Stacks,
}

/// Runs the launch that the hooks see, to its end or until it is stopped.
pub fn run() {
    let mut scheduler = Scheduler::default();
    with_run(|run| scheduler.start_blocks(run));
    // Hooks borrow the run too, so no borrow lasts while a thread runs.
    while let Ok(Some(mut thread)) = with_run(|run| scheduler.next(run)) {
        let result = thread.resume(());
        with_run(|run| match result {
            CoroutineResult::Yield(()) => scheduler.parked[run.rank] = Some(thread),
            CoroutineResult::Return(()) => {
                scheduler.stacks.give(thread.into_stack());
                let _ = run.returned();
            }
        });
    }
    let others = scheduler.others.into_iter().flat_map(|(_, parked)| parked);
    for mut thread in others.chain(scheduler.parked).flatten() {
        // SAFETY: only kernel code and a hook are on the stack, and neither owns anything.
        unsafe { thread.force_reset() };
        scheduler.stacks.give(thread.into_stack());
    }
}

impl Scheduler {
    fn start_blocks(&mut self, run: &mut Run<'_>) {
        let threads = run.block.threads.len();
        let no_threads = || std::iter::repeat_with(|| None).take(threads).collect();
        let at_once = match run.random {
            _ if run.program.is_cooperative => run.blocks,
            Some(_) => SEEDED_BLOCKS.min(run.blocks),
            None => 1,
        };
        self.parked = no_threads();
        run.start_block();
        for _ in 1..at_once {
            let started = replace(&mut run.block, Block::new(threads, run.views.shared_bytes));
            self.others.push_back((started, no_threads()));
            run.start_block();
        }
        self.rotate(run);
    }

    /// Lets the block that has waited longest run.
    fn rotate(&mut self, run: &mut Run<'_>) {
        if let Some((mut block, mut parked)) = self.others.pop_front() {
            swap(&mut run.block, &mut block);
            swap(&mut self.parked, &mut parked);
            if block.live > 0 {
                self.others.push_back((block, parked));
            }
        }
    }

    /// Chooses a thread, and makes it the running one.
    fn next(&mut self, run: &mut Run<'_>) -> Outcome<Option<Thread>> {
        if run.is_stopped {
            return Ok(None);
        }
        if run.block.live == 0 && run.started < run.blocks {
            run.start_block();
        }
        let is_turn_over = replace(&mut run.has_yielded, false)
            || run.random.as_mut().is_some_and(|random| random.u8(..64) == 0);
        if run.block.live == 0 || is_turn_over {
            self.rotate(run);
        }
        let ready = &mut run.block.ready;
        let chosen = match &mut run.random {
            Some(random) if !ready.is_empty() => {
                ready.swap_remove_back(random.usize(..ready.len()))
            }
            _ => ready.pop_front(),
        };
        let Some(rank) = chosen else {
            return if run.block.live == 0 { Ok(None) } else { Err(run.stuck()) };
        };
        run.switch_to(rank);
        if let Some(thread) = self.parked[rank].take() {
            return Ok(Some(thread));
        }

        let stack = self.stacks.take().map_err(|error| run.no_stack(&error))?;
        let state = &mut run.block.threads[rank];
        (state.stack, state.path) =
            (stack.limit().get() as u64..stack.base().get() as u64, Path::default());
        let (entry, args, hidden) = (run.program.entry, run.launch.args, run.hidden);
        Ok(Some(Thread::with_stack(stack, move |yielder, ()| {
            with_run(|run| run.block.threads[rank].yielder = yielder);
            // SAFETY: the launch's caller vouches for the arguments, and the hooks have their run.
            unsafe { entry(args, hidden.cast()) }
        })))
    }
}

impl Run<'_> {
    fn start_block(&mut self) {
        self.block.start(self.started, position(self.started, self.launch.grid), self.rank_bits);
        self.started += 1;
        if self.checker.settings.reports_memory {
            self.block.logs.resize_with(self.block.warps.len(), Default::default);
        }
    }

    fn switch_to(&mut self, rank: usize) {
        /// The accesses after which a thread lets others run, in case it waits for one of them.
        const TURN: u32 = 1 << 16;
        self.rank = rank;
        self.block.order.switch_to(rank);
        self.fuel = self.random.as_mut().map_or(TURN, |random| TURN >> random.u32(..16));
        self.polls_left = self.random.as_mut().map_or(64, |random| random.u32(1..4));
    }
}
