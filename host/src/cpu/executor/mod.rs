//! Runs one launch over the cores.
//!
//! Workers take blocks in order. A block whose threads never wait for one another is a plain loop;
//! otherwise its threads are fibers on one worker, under its [`scheduler`]. If blocks seem to wait
//! for later ones, more workers start, as a GPU would have had those blocks running already.

mod arguments;
mod block;
mod fiber;
mod interrupts;
mod panics;
mod polls;
mod progress;
mod retargeted;
mod scheduler;
mod shared_memory;
mod stacks;
mod system;
mod waits;

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread::{self, Scope};

use warpsmith_device::launch::KernelInfo;
use warpsmith_image::abi::{KernelOptions, LaunchState};

pub(crate) use self::arguments::Arguments;
use self::progress::Progress;
pub(crate) use self::retargeted::Retargeted;
pub(super) use self::system::total_memory;
use crate::backend::Dims;
use crate::{Error, ErrorKind, Result};

/// Each fiber's stack is two memory mappings, of which Linux gives a process 65530.
const MOST_FIBERS: usize = 16 << 10;
const MOST_WORKERS: usize = 1 << 10;

/// Our own pool, so that a launch cannot wait for the program's rayon tasks, which may wait for it.
static POOL: LazyLock<Result<rayon::ThreadPool>> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new()
        .thread_name(|i| format!("warpsmith-cpu-{i}"))
        .build()
        .map_err(no_thread)
});

fn no_thread(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread to run a kernel: {error}"))
}

/// What the workers of one launch share.
struct Launch {
    kernel: &'static KernelInfo,
    retargeted: Option<Retargeted>,
    arguments: Arguments,
    dims: Dims,
    may_wait: bool,
    blocks: u64,
    next_block: AtomicU64,
    workers: AtomicUsize,
    state: UnsafeCell<LaunchState>,
    progress: Progress,
    /// The failure of the first block that had one.
    failure: Mutex<Option<(u64, Error)>>,
}

// SAFETY: the arguments are only read, and kernels touch the state only atomically.
unsafe impl Sync for Launch {}

/// # Safety
/// `args` are valid raw values for the kernel's parameters, and `dims` is within the limits.
pub(super) unsafe fn run(
    kernel: &'static KernelInfo,
    retargeted: Option<Retargeted>,
    args: &[u8],
    dims: Dims,
    may_wait: bool,
) -> Result<()> {
    let launch = Launch {
        kernel,
        retargeted,
        arguments: Arguments::new(kernel.params, args),
        dims,
        may_wait,
        blocks: dims.grid.iter().map(|&size| u64::from(size)).product(),
        next_block: AtomicU64::new(0),
        workers: AtomicUsize::new(0),
        state: UnsafeCell::default(),
        progress: Progress::new()?,
        failure: Mutex::new(None),
    };
    if launch.is_cooperative() {
        launch.run_all_at_once();
    } else {
        launch.run_in_pool(POOL.as_ref().map_err(Error::clone)?);
    }
    let failure = launch.failure.into_inner().unwrap_or_else(PoisonError::into_inner);
    failure.map_or(Ok(()), |(_, error)| Err(error))
}

impl Launch {
    fn is_cooperative(&self) -> bool {
        self.kernel.options.flags & KernelOptions::COOPERATIVE != 0
    }

    fn threads_per_block(&self) -> usize {
        self.dims.block.iter().product::<u32>() as usize
    }

    fn most_workers(&self) -> usize {
        if self.may_wait {
            MOST_WORKERS.min(MOST_FIBERS / self.threads_per_block())
        } else {
            usize::MAX
        }
    }

    fn run_all_at_once(&self) {
        self.workers.store(self.blocks as usize, Relaxed);
        thread::scope(|scope| {
            if let Err(error) = (1..self.blocks).try_for_each(|_| self.spawn(scope, 1)) {
                return self.fail(0, no_thread(error));
            }
            self.work(scope, 1);
        });
    }

    fn run_in_pool(&self, pool: &rayon::ThreadPool) {
        let workers = self.blocks.min(pool.current_num_threads().min(self.most_workers()) as u64);
        self.workers.store(workers as usize, Relaxed);
        let batch = (self.blocks / (workers * 64).max(1)).max(1);
        thread::scope(|scope| {
            pool.in_place_scope(|tasks| {
                for _ in 1..workers {
                    tasks.spawn(|_| self.work(scope, batch));
                }
                self.work(scope, batch);
            });
        });
    }

    fn spawn<'s>(&'s self, scope: &'s Scope<'s, '_>, batch: u64) -> std::io::Result<()> {
        thread::Builder::new().spawn_scoped(scope, move || self.work(scope, batch)).map(drop)
    }

    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>, batch: u64) {
        // A system thread on which a panic was abandoned counts as panicking for ever.
        if thread::panicking() {
            return self.spawn(scope, batch).unwrap_or_else(|error| self.fail(0, no_thread(error)));
        }
        scheduler::work(self, batch, &|| {
            if self.next_block.load(Relaxed) < self.blocks
                && self.workers.fetch_add(1, Relaxed) < self.most_workers()
            {
                // Without it the launch may still end, and otherwise reports its deadlock.
                let _ = self.spawn(scope, batch);
            }
        });
    }

    fn take_blocks(&self, batch: u64) -> Option<Range<u64>> {
        let first = self.next_block.fetch_add(batch, Relaxed);
        (first < self.blocks && !self.progress.is_stopped())
            .then(|| first..self.blocks.min(first + batch))
    }

    fn fail(&self, block: u64, error: Error) {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.as_ref().is_none_or(|(first, _)| block < *first) {
            *failure = Some((block, error));
        }
        self.progress.stop();
    }
}

/// The position of the `rank`-th of `size`, with `x` running fastest.
fn position(rank: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [rank % width, rank / width % height, rank / width / height].map(|axis| axis as u32)
}
