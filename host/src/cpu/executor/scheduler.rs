//! Runs blocks on one worker.
//!
//! One coroutine runs thread after thread until one has to wait; only then does the next start. So
//! a kernel pays for coroutines only where it waits.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use corosensei::{Coroutine, CoroutineResult, Yielder};
use warpsmith_device::cpu::{Block, Current, Exchange, SharedKey};
use warpsmith_image::abi::LaunchState;

use super::progress::{LIMIT_VARIABLE, SpinTimer};
use super::stacks::Stacks;
use super::waits::Waits;
use super::{Launch, panics, position, shared_memory};
use crate::{Error, ErrorKind, KernelPanic, Result};

/// A waiting thread. It is resumed with the result of its wait.
type Thread = Coroutine<u32, (), ()>;

/// What a thread that ends itself unwinds with.
struct Exit;

/// The block that a worker is running, as its threads see it.
pub(super) struct Scheduler {
    launch: *const Launch,
    positions: Vec<[u32; 3]>,
    unstarted: Cell<usize>,
    running: Cell<usize>,
    yielder: Cell<*const Yielder<u32, ()>>,
    waits: RefCell<Waits>,
    spinning: RefCell<Vec<usize>>,
    /// Whether a thread has done more than spin since the last look.
    worked: Cell<bool>,
}

/// Runs blocks of `launch`, `batch` at a time, until none is left.
pub(super) fn work(launch: &Launch, batch: u64) {
    let threads = if launch.may_wait { launch.threads_per_block() } else { 0 };
    let scheduler = Scheduler {
        launch,
        positions: (0..threads as u64).map(|rank| position(rank, launch.dims.block)).collect(),
        unstarted: Cell::new(0),
        running: Cell::new(0),
        yielder: Cell::new(ptr::null()),
        waits: RefCell::default(),
        spinning: RefCell::default(),
        worked: Cell::new(false),
    };
    let mut block = 0;
    let run_blocks = |current: &Current| {
        panics::catch(|| {
            let (mut stacks, mut timer) = (Stacks::default(), SpinTimer::new(&launch.progress));
            // Dropping these unwinds the threads that a failure leaves waiting.
            let mut parked: Vec<Option<Thread>> = (0..threads).map(|_| None).collect();
            while let Some(mut blocks) = launch.take_blocks(batch) {
                while !blocks.is_empty() {
                    block = blocks.start;
                    let at = position(block, launch.dims.grid);
                    // SAFETY: the block is in the grid.
                    unsafe { current.set_block(at) };
                    if launch.may_wait {
                        if !scheduler.run_block(block, &mut parked, &mut stacks, &mut timer)? {
                            return Ok(());
                        }
                        blocks.start += 1;
                    } else {
                        let count = (blocks.end - block).min((launch.dims.grid[0] - at[0]).into());
                        // SAFETY: these blocks are in one row of the grid, no other worker takes
                        // them, and the launch's caller vouches for the arguments.
                        unsafe {
                            (launch.kernel.cpu.blocks)(launch.arguments.as_ptr(), count as usize)
                        };
                        blocks.start += count;
                    }
                }
            }
            Ok(())
        })
    };
    // SAFETY: the launch's shape is within the device's limits.
    let result =
        unsafe { Current::enter(&scheduler, launch.dims.block, launch.dims.grid, run_blocks) };
    let located = |panic: Box<KernelPanic>| {
        let kernel = (launch.kernel.instance)().to_owned();
        Err(KernelPanic { kernel, ..*panic }.into())
    };
    if let Err(error) = result.unwrap_or_else(located) {
        launch.fail(block, error);
    }
}

impl Scheduler {
    fn launch(&self) -> &Launch {
        // SAFETY: `work` borrows the launch for longer than the scheduler lives.
        unsafe { &*self.launch }
    }

    /// Runs the current block. False if it was given up because another block failed.
    fn run_block(
        &self,
        block: u64,
        parked: &mut [Option<Thread>],
        stacks: &mut Stacks,
        timer: &mut SpinTimer,
    ) -> Result<bool> {
        self.waits.borrow_mut().reset(parked.len());
        self.unstarted.set(0);
        loop {
            let ready = self.waits.borrow_mut().ready.pop_front();
            let (mut thread, result) = match ready {
                Some((rank, result)) => {
                    self.switch_to(rank);
                    (parked[rank].take().expect("a ready thread is parked"), result)
                }
                None if self.unstarted.get() < parked.len() => {
                    let this = ptr::from_ref(self);
                    // SAFETY: `work` drops every coroutine before the scheduler.
                    let body = move |yielder: &_, _| unsafe { &*this }.run_unstarted(yielder);
                    (Thread::with_stack(stacks.take()?, body), 0)
                }
                None if self.waits.borrow().all_returned() => {
                    timer.worked();
                    return Ok(true);
                }
                None if self.launch().progress.is_stopped() => return Ok(false),
                None => {
                    self.wake_spinners(timer).map_err(|cause| self.deadlock(block, &cause))?;
                    continue;
                }
            };
            match thread.resume(result) {
                CoroutineResult::Yield(()) => parked[self.running.get()] = Some(thread),
                CoroutineResult::Return(()) => stacks.give(thread.into_stack()),
            }
        }
    }

    fn wake_spinners(&self, timer: &mut SpinTimer) -> Result<(), String> {
        let (mut waits, mut spinning) = (self.waits.borrow_mut(), self.spinning.borrow_mut());
        if spinning.is_empty() {
            return Err(waits.describe_deadlock());
        }
        if self.worked.replace(false) {
            timer.worked();
        } else if timer.spun() {
            return Err(format!(
                "thread {} has spun for {:?} while no thread of the launch got further; wait only \
                 for blocks that started earlier, or raise {LIMIT_VARIABLE} if it was working",
                spinning[0],
                self.launch().progress.limit,
            ));
        }
        waits.ready.extend(spinning.drain(..).map(|rank| (rank, 0)));
        Ok(())
    }

    fn deadlock(&self, block: u64, cause: &str) -> Error {
        let Launch { kernel, dims, .. } = self.launch();
        let (name, block) = ((kernel.instance)(), position(block, dims.grid));
        Error::new(
            ErrorKind::Deadlock,
            format!("kernel `{name}` is deadlocked in block {block:?}: {cause}"),
        )
    }

    fn switch_to(&self, rank: usize) {
        self.running.set(rank);
        // SAFETY: the position is within the block.
        Current::with(|current| unsafe { current.set_thread(self.positions[rank]) });
    }

    fn run_unstarted(&self, yielder: &Yielder<u32, ()>) {
        let Launch { kernel, arguments, .. } = self.launch();
        self.yielder.set(yielder);
        while self.unstarted.get() < self.positions.len() {
            let rank = self.unstarted.replace(self.unstarted.get() + 1);
            self.switch_to(rank);
            // SAFETY: each thread starts once, and the launch's caller vouches for the arguments.
            let run = AssertUnwindSafe(|| unsafe { (kernel.cpu.thread)(arguments.as_ptr()) });
            if let Err(payload) = panic::catch_unwind(run)
                && !payload.is::<Exit>()
            {
                panic::resume_unwind(payload);
            }
            self.waits.borrow_mut().returned(rank);
            self.worked.set(true);
        }
    }

    /// Parks the running thread, which `enlist` has put where it will be woken.
    fn wait(&self, enlist: impl FnOnce(usize)) -> u32 {
        let yielder = self.yielder.get();
        assert!(
            !yielder.is_null(),
            "a thread waits on the CPU, but never in the code for the GPU; make the two agree"
        );
        enlist(self.running.get());
        // SAFETY: it is the running coroutine's, which lives on that coroutine's stack.
        let result = unsafe { &*yielder }.suspend(());
        self.yielder.set(yielder);
        result
    }
}

// A destructor that waits while its thread unwinds gets no answer: the launch has failed, and
// switching stacks in the middle of a panic would confuse the next thread's.
impl Block for Scheduler {
    fn barrier(&self, predicate: bool) -> u32 {
        if std::thread::panicking() {
            return 0;
        }
        self.wait(|rank| self.waits.borrow_mut().barrier(rank, predicate))
    }

    fn exchange(&self, mask: u32, value: u64, exchange: Exchange) -> u32 {
        if std::thread::panicking() {
            return 0;
        }
        self.wait(|rank| self.waits.borrow_mut().exchange(rank, mask, value, exchange))
    }

    fn shared(&self, key: SharedKey) -> *mut u8 {
        shared_memory::array(key)
    }

    fn dynamic_shared(&self) -> (*mut u8, u32) {
        let bytes = self.launch().dims.shared_bytes;
        (shared_memory::dynamic(bytes), bytes)
    }

    fn stall(&self) {
        if self.launch().may_wait && !std::thread::panicking() {
            self.wait(|rank| self.spinning.borrow_mut().push(rank));
        }
    }

    fn advanced(&self) {
        self.worked.set(true);
    }

    fn launch_state(&self) -> *mut LaunchState {
        self.launch().state.get()
    }

    fn is_cooperative(&self) -> bool {
        self.launch().is_cooperative()
    }

    fn exit(&self) -> ! {
        assert!(self.launch().may_wait, "only a kernel that may wait can end a thread early");
        panic::resume_unwind(Box::new(Exit))
    }
}
