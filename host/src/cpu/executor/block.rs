//! A worker's running block, as its threads see it.

use std::cell::{Cell, RefCell};

use warpsmith_device::cpu::{Block, Current, Exchange, SharedKey};
use warpsmith_image::abi::LaunchState;

use super::fiber::{Running, Stop, Trap};
use super::polls::{Poll, Polls};
use super::waits::Waits;
use super::{Launch, Retargeted, position, shared_memory};

pub(super) struct RunningBlock {
    launch: *const Launch,
    /// Empty if the kernel's own loop runs the threads.
    pub(super) positions: Vec<[u32; 3]>,
    /// The block's number in the grid.
    pub(super) index: Cell<u64>,
    pub(super) unstarted: Cell<usize>,
    /// The running thread.
    pub(super) rank: Cell<usize>,
    pub(super) fiber: Running,
    pub(super) waits: RefCell<Waits>,
    pub(super) spinning: RefCell<Vec<usize>>,
    /// Whether a thread has done more than spin since the last look.
    pub(super) worked: Cell<bool>,
    polls: RefCell<Polls>,
}

impl RunningBlock {
    /// # Safety
    /// The launch outlives it, and kernel code reaches it only from one of its fibers.
    pub(super) unsafe fn new(launch: &Launch) -> Self {
        let has_turns = launch.may_wait || launch.retargeted.is_some();
        let threads = if has_turns { launch.threads_per_block() } else { 0 };
        let positions = (0..threads as u64).map(|rank| position(rank, launch.dims.block)).collect();
        let (index, unstarted, rank, waits, spinning, worked, polls) = Default::default();
        let fiber = Running::new();
        Self { launch, positions, index, unstarted, rank, fiber, waits, spinning, worked, polls }
    }

    fn launch(&self) -> &Launch {
        // SAFETY: the caller of `new` has promised it.
        unsafe { &*self.launch }
    }

    /// Makes the block with this number the running one, and gives its position.
    pub(super) fn start(&self, index: u64) -> [u32; 3] {
        self.index.set(index);
        let at = position(index, self.launch().dims.grid);
        // SAFETY: the block is in the grid.
        Current::with(|current| unsafe { current.set_block(at) });
        at
    }

    pub(super) fn switch_to(&self, rank: usize) {
        self.rank.set(rank);
        self.fiber.turn.set(self.fiber.turn.get() + 1);
        // SAFETY: the position is within the block.
        Current::with(|current| unsafe { current.set_thread(self.positions[rank]) });
    }

    /// The body of a fiber: thread after thread, until one has to wait.
    pub(super) fn run_unstarted(&self) {
        let Launch { kernel, retargeted, arguments, .. } = self.launch();
        while self.unstarted.get() < self.positions.len() {
            self.switch_to(self.unstarted.replace(self.unstarted.get() + 1));
            // SAFETY: each thread starts once, and the launch's caller vouches for the arguments.
            unsafe {
                match retargeted {
                    Some(code) => code.run(arguments.as_ptr()),
                    None => (kernel.cpu.thread)(arguments.as_ptr()),
                }
            }
            self.returned();
        }
    }

    pub(super) fn returned(&self) {
        self.waits.borrow_mut().returned(self.rank.get());
        self.worked.set(true);
    }

    /// The body of the only fiber, if no thread waits: rows of blocks, `batch` at a time.
    pub(super) fn run_rows(&self, batch: u64) {
        let launch = self.launch();
        while let Some(mut blocks) = launch.take_blocks(batch) {
            if let Some(code) = launch.retargeted {
                blocks.for_each(|index| self.run_retargeted(code, index));
                continue;
            }
            while !blocks.is_empty() {
                let [x, ..] = self.start(blocks.start);
                let count = (blocks.end - blocks.start).min((launch.dims.grid[0] - x).into());
                // SAFETY: these blocks are in one row of the grid, no other worker takes them, and
                // the launch's caller vouches for the arguments.
                unsafe { (launch.kernel.cpu.blocks)(launch.arguments.as_ptr(), count as usize) };
                blocks.start += count;
            }
        }
    }

    /// Runs the block with this number, whose threads never wait.
    fn run_retargeted(&self, code: Retargeted, index: u64) {
        self.start(index);
        for &position in &self.positions {
            // SAFETY: the position is within the block, each thread runs once, and the launch's caller
            // vouches for the arguments.
            unsafe {
                Current::with(|current| current.set_thread(position));
                code.run(self.launch().arguments.as_ptr());
            }
        }
    }

    /// Parks the running thread, which `enlist` has put where it will be woken.
    fn wait(&self, enlist: impl FnOnce(usize)) -> u32 {
        // A destructor that waits while its thread unwinds gets no answer: the launch has failed,
        // and switching stacks in the middle of a panic would confuse the next thread's.
        if std::thread::panicking() {
            return 0;
        }
        assert!(
            self.launch().may_wait,
            "a thread waits on the CPU, but never in the code for the GPU; make the two agree"
        );
        enlist(self.rank.get());
        // SAFETY: kernel code runs on the fiber.
        match unsafe { self.fiber.suspend(Stop::Waits) } {
            Some(result) => result,
            // Frees what the thread has allocated.
            None if cfg!(panic = "unwind") => std::panic::resume_unwind(Box::new(())),
            // SAFETY: as above.
            None => unsafe { self.fiber.abandon(Stop::Exited) },
        }
    }
}

impl Block for RunningBlock {
    fn barrier(&self, predicate: bool) -> u32 {
        self.wait(|rank| self.waits.borrow_mut().barrier(rank, predicate))
    }

    fn exchange(&self, mask: u32, value: u64, exchange: Exchange) -> u32 {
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
        if std::thread::panicking() {
            // SAFETY: kernel code runs on the fiber.
            unsafe { self.fiber.abandon(Stop::Trapped(Trap::StuckUnwinding)) }
        } else if self.launch().may_wait {
            self.wait(|rank| self.spinning.borrow_mut().push(rank));
        }
    }

    fn polled(&self, address: usize, value: u64) {
        if self.launch().may_wait {
            let poll = self.polls.borrow_mut().note(address, value);
            match poll {
                Poll::News => self.worked.set(true),
                Poll::Repeat => {}
                Poll::Spin => self.stall(),
            }
        }
    }

    fn launch_state(&self) -> *mut LaunchState {
        self.launch().state.get()
    }

    fn is_cooperative(&self) -> bool {
        self.launch().is_cooperative()
    }

    fn exit(&self) -> ! {
        assert!(self.launch().may_wait, "only a kernel that may wait can end a thread early");
        // SAFETY: kernel code runs on the fiber.
        unsafe { self.fiber.abandon(Stop::Exited) }
    }
}
