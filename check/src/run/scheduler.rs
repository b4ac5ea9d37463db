//! Runs a launch's threads as coroutines on one system thread, so that a run can be repeated.
//!
//! Blocks start in order. Without a seed each runs to its end before the next starts, as on a GPU
//! with room for one, unless the kernel is cooperative. Blocks that go on and on without being
//! idle may be waiting for later ones all the same, and so are given company.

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
/// The accesses in turns that were cut short, after which twice as many blocks run.
const PATIENCE: u64 = 1 << 24;
/// Each stack is two memory mappings, of which Linux gives a process 65530.
const MOST_THREADS: u32 = 16 << 10;

type Thread = Coroutine<(), (), (), Stack>;

struct Scheduler {
    /// The running block's threads that have started and not returned, by rank.
    parked: Vec<Option<Thread>>,
    /// The other blocks that have started, with theirs.
    others: VecDeque<(Block, Vec<Option<Thread>>)>,
    stacks: Stacks,
    /// The quantum with which the running thread's turn began.
    quantum: u32,
    /// What counts against [`PATIENCE`] since a block last started.
    spent: u64,
}

/// Runs the launch that the hooks see, to its end or until it is stopped.
pub fn run() {
    let mut scheduler = with_run(Scheduler::new);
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

fn no_threads(run: &Run<'_>) -> Vec<Option<Thread>> {
    run.block.threads.iter().map(|_| None).collect()
}

impl Scheduler {
    fn new(run: &mut Run<'_>) -> Self {
        let (parked, stacks) = (no_threads(run), Stacks::new(run.program));
        let mut scheduler = Self { parked, others: VecDeque::new(), stacks, quantum: 0, spent: 0 };
        run.start_block();
        match run.random {
            _ if run.program.is_cooperative => scheduler.admit(run, run.blocks),
            Some(_) => scheduler.admit(run, SEEDED_BLOCKS),
            None => {}
        }
        scheduler.rotate(run);
        scheduler
    }

    /// Starts blocks until `count` are running.
    fn admit(&mut self, run: &mut Run<'_>, count: u32) {
        while run.resident < count && run.started < run.blocks {
            let threads = run.block.threads.len();
            let block = Block::new(threads, run.views.shared_bytes, run.program.synchronization);
            let parked = replace(&mut self.parked, no_threads(run));
            self.others.push_back((replace(&mut run.block, block), parked));
            run.resident += 1;
            run.start_block();
        }
        self.spent = 0;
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
            self.spent = 0;
        }
        if run.has_yielded && !run.spin.is_idle() {
            self.spent += u64::from(self.quantum - run.quantum) + 8;
            if self.spent > PATIENCE {
                self.admit(run, (2 * run.resident).min(MOST_THREADS >> run.rank_bits));
            }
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
        self.quantum = run.quantum;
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
        if self.settings.reports_memory {
            self.block.logs.resize_with(self.block.warps.len(), Default::default);
        }
    }

    fn switch_to(&mut self, rank: usize) {
        /// The accesses after which a thread lets others run, in case it waits for one of them.
        const TURN: u32 = 1 << 16;
        self.rank = rank;
        self.block.order.switch_to(rank);
        self.quantum = self.random.as_mut().map_or(TURN, |random| TURN >> random.u32(..16));
        self.polls_left = self.random.as_mut().map_or(64, |random| random.u32(1..4));
    }
}
