//! Runs blocks on one worker.
//!
//! One fiber runs thread after thread until one has to wait; only then does the next start. So a
//! kernel pays for fibers only where it waits.

use warpsmith_device::cpu::Current;

use super::block::RunningBlock;
use super::fiber::{Fiber, Stop};
use super::progress::SpinTimer;
use super::stacks::Stacks;
use super::{Launch, interrupts, panics, position};
use crate::spin_limit::VARIABLE as LIMIT_VARIABLE;
use crate::{Error, ErrorKind, KernelPanic, Result};

struct Scheduler<'a> {
    launch: &'a Launch,
    block: &'a RunningBlock,
    /// The threads that wait, by rank.
    parked: Vec<Option<Fiber>>,
    stacks: Stacks,
    timer: SpinTimer<'a>,
    /// Starts another worker.
    hire: &'a dyn Fn(),
}

/// Runs blocks of `launch`, `batch` at a time, until none is left.
pub(super) fn work(launch: &Launch, batch: u64, hire: &dyn Fn()) {
    // SAFETY: the launch outlives this call, and only the scheduler runs kernel code.
    let block = &unsafe { RunningBlock::new(launch) };
    launch.retargeted.inspect(|code| code.enter());
    let run = |_: &Current| {
        let parked = block.positions.iter().map(|_| None).collect();
        let (stacks, timer) = (Stacks::new(), SpinTimer::new(&launch.progress));
        let mut scheduler = Scheduler { launch, block, parked, stacks, timer, hire };
        let result = panics::catch(|| scheduler.run(batch));
        if let Err(error) = result.unwrap_or_else(|panic| Err(scheduler.panicked(*panic))) {
            launch.fail(block.index.get(), error);
        }
        // They wait for a thread that has failed. What they do on their way out adds nothing.
        for mut fiber in scheduler.parked.into_iter().flatten() {
            let _ = panics::catch(|| fiber.resume(&block.fiber, None));
        }
    };
    // SAFETY: the launch's shape is within the device's limits.
    let enter = || unsafe { Current::enter(block, launch.dims.block, launch.dims.grid, run) };
    if let Err(error) = interrupts::supervise(&block.fiber, launch.may_wait, &block.worked, enter) {
        launch.fail(0, error);
    }
}

impl Scheduler<'_> {
    fn run(&mut self, batch: u64) -> Result<()> {
        let block = self.block;
        if !self.launch.may_wait {
            let fiber = self.spawn(move || block.run_rows(batch))?;
            return self.resume(fiber, 0);
        }
        while let Some(blocks) = self.launch.take_blocks(1) {
            block.start(blocks.start);
            self.run_block()?;
        }
        Ok(())
    }

    /// Runs the current block to its end, or until another block fails.
    fn run_block(&mut self) -> Result<()> {
        let block = self.block;
        block.waits.borrow_mut().reset(self.parked.len());
        block.unstarted.set(0);
        loop {
            let ready = block.waits.borrow_mut().ready.pop_front();
            match ready {
                Some((rank, result)) => {
                    block.switch_to(rank);
                    let fiber = self.parked[rank].take().expect("a ready thread is parked");
                    self.resume(fiber, result)?;
                }
                None if block.unstarted.get() < self.parked.len() => {
                    let fiber = self.spawn(move || block.run_unstarted())?;
                    self.resume(fiber, 0)?;
                }
                None if block.waits.borrow().all_returned() => {
                    self.timer.block_ended();
                    return Ok(());
                }
                None if self.launch.progress.is_stopped() => return Ok(()),
                None => self.wake_spinners().map_err(|cause| self.deadlock(&cause))?,
            }
        }
    }

    /// `body` borrows only the block.
    fn spawn(&mut self, body: impl FnOnce()) -> Result<Fiber> {
        // SAFETY: the scheduler drops every fiber, and the block outlives it.
        Ok(unsafe { Fiber::new(self.stacks.take()?, &self.block.fiber, body) })
    }

    #[inline]
    fn resume(&mut self, mut fiber: Fiber, result: u32) -> Result<()> {
        let block = self.block;
        match fiber.resume(&block.fiber, Some(result)) {
            None => fiber.recycle(&mut self.stacks),
            Some(Stop::Waits) => self.parked[block.rank.get()] = Some(fiber),
            Some(Stop::Preempted) => {
                block.spinning.borrow_mut().push(block.rank.get());
                self.parked[block.rank.get()] = Some(fiber);
            }
            Some(Stop::Exited) => block.returned(),
            Some(Stop::Trapped(trap)) => return Err(self.panicked(panics::of_trap(trap))),
        }
        Ok(())
    }

    fn wake_spinners(&mut self) -> Result<(), String> {
        let mut waits = self.block.waits.borrow_mut();
        let mut spinning = self.block.spinning.borrow_mut();
        let Some(first) = spinning.iter().min() else { return Err(waits.describe_deadlock()) };
        if self.block.worked.replace(false) {
            self.timer.worked();
        } else if self.timer.spun() {
            return Err(format!(
                "thread {first} has spun for {:?} while no thread of the launch got further; wait \
                 only for blocks that started earlier, or raise {LIMIT_VARIABLE} if it was working",
                self.launch.progress.limit,
            ));
        }
        if self.timer.needs_another_block() {
            (self.hire)();
        }
        // Back and forth, so that a chain of threads takes few rounds whichever way it runs.
        waits.ready.extend(spinning.drain(..).rev().map(|rank| (rank, 0)));
        Ok(())
    }

    fn panicked(&self, panic: KernelPanic) -> Error {
        KernelPanic { kernel: (self.launch.kernel.instance)().to_owned(), ..panic }.into()
    }

    fn deadlock(&self, cause: &str) -> Error {
        let Launch { kernel, dims, .. } = self.launch;
        let (name, block) = ((kernel.instance)(), position(self.block.index.get(), dims.grid));
        Error::new(
            ErrorKind::Deadlock,
            format!("kernel `{name}` is deadlocked in block {block:?}: {cause}"),
        )
    }
}
