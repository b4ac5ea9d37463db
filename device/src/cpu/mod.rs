//! Kernel code on the CPU: the state of the running thread, and the seam to the executor.

mod atomics;
mod entries;
mod interior;
#[cfg(feature = "half")]
mod packed;
pub(crate) mod racy;
pub mod sys;

use core::cell::Cell;
use core::ptr::NonNull;

pub use entries::Entries;
use warpsmith_image::abi::LaunchState;

/// What a thread's block does for it. The executor implements it.
pub trait Block {
    /// Waits for the block's live threads, and counts those whose `predicate` holds.
    fn barrier(&self, predicate: bool) -> u32;
    /// Waits until all live lanes in `mask` have asked for the same kind of thing.
    fn exchange(&self, mask: u32, value: u64, exchange: Exchange) -> u32;
    /// The array for `key`. It is never freed.
    fn shared(&self, key: SharedKey) -> *mut u8;
    /// The dynamic shared memory, which is never freed, and its size.
    fn dynamic_shared(&self) -> (*mut u8, u32);
    /// Lets others run, because this thread seems to wait for one of them.
    fn stall(&self);
    /// Notes what this thread saw at the `address` of an atomic, and stalls it if that keeps
    /// being the same.
    fn polled(&self, address: usize, value: u64);
    fn launch_state(&self) -> *mut LaunchState;
    fn is_cooperative(&self) -> bool;
    /// Ends this thread, without running its destructors.
    fn exit(&self) -> !;
}

/// What a lane wants from its warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    Sync,
    /// The value of this lane.
    Shuffle(u32),
    /// The lanes whose value is not zero.
    Ballot,
    /// The lanes whose value is this one's.
    Match,
}

/// What tells one array of static shared memory from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedKey {
    pub site: *const u8,
    pub size: usize,
    pub align: usize,
    pub layout: u64,
}

/// The kernel thread that this system thread is running. Outside a launch, it is the only thread
/// of its grid, so that a kernel's helper functions can be called from a plain test.
pub struct Current {
    /// Its `x` may count on through later blocks, so that a loop over them makes only one store.
    thread: [Cell<u32>; 3],
    /// The low bits of that `x`, which are the position within a block.
    x_bits: Cell<u32>,
    pub(crate) block_dim: Cell<[u32; 3]>,
    block_idx: Cell<[u32; 3]>,
    pub(crate) grid_dim: Cell<[u32; 3]>,
    block: Cell<Option<NonNull<dyn Block>>>,
}

std::thread_local! {
    static CURRENT: Current = const { Current::OUTSIDE };
}

impl Current {
    #[expect(clippy::declare_interior_mutable_const, reason = "it is an initial value")]
    const OUTSIDE: Self = Self {
        thread: [const { Cell::new(0) }; 3],
        x_bits: Cell::new(0),
        block_dim: Cell::new([1; 3]),
        block_idx: Cell::new([0; 3]),
        grid_dim: Cell::new([1; 3]),
        block: Cell::new(None),
    };

    #[inline(always)]
    pub fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: the state has no destructor, so it lasts as long as this system thread.
        f(unsafe { &*CURRENT.with(core::ptr::from_ref) })
    }

    /// Makes `block` the one that kernel code on this system thread talks to, while `f` runs.
    ///
    /// # Safety
    /// A block has 1 to 1024 threads, a grid at most 2^62, and each position that is set lies
    /// within them.
    pub unsafe fn enter<R>(
        block: &(dyn Block + 'static),
        block_dim: [u32; 3],
        grid_dim: [u32; 3],
        f: impl FnOnce(&Self) -> R,
    ) -> R {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                Current::with(|current| {
                    let Current { thread, x_bits, block_dim, block_idx, grid_dim, block } =
                        Current::OUTSIDE;
                    current.thread.iter().zip(thread).for_each(|(to, from)| to.set(from.get()));
                    current.x_bits.set(x_bits.get());
                    current.block_dim.set(block_dim.get());
                    current.block_idx.set(block_idx.get());
                    current.grid_dim.set(grid_dim.get());
                    current.block.set(block.get());
                });
            }
        }
        Self::with(|current| {
            assert!(current.block.get().is_none(), "a kernel cannot run a kernel");
            let _leave = Leave;
            current.block.set(Some(block.into()));
            current.x_bits.set(block_dim[0].next_power_of_two().ilog2());
            current.block_dim.set(block_dim);
            current.grid_dim.set(grid_dim);
            f(current)
        })
    }

    /// # Safety
    /// See [`Self::enter`].
    #[inline(always)]
    pub unsafe fn set_block(&self, position: [u32; 3]) {
        self.thread[0].set(self.thread()[0]);
        self.block_idx.set(position);
    }

    /// # Safety
    /// See [`Self::enter`].
    #[inline(always)]
    pub unsafe fn set_thread(&self, [x, y, z]: [u32; 3]) {
        self.thread[0].set(x);
        self.thread[1].set(y);
        self.thread[2].set(z);
    }

    #[inline(always)]
    pub fn block_idx(&self) -> [u32; 3] {
        let [x, y, z] = self.block_idx.get();
        [x + (self.thread[0].get() >> self.x_bits.get()), y, z]
    }

    #[inline(always)]
    pub fn thread(&self) -> [u32; 3] {
        let [x, y, z] = &self.thread;
        [x.get() & ((1 << self.x_bits.get()) - 1), y.get(), z.get()]
    }

    /// The thread's index and its block's, and the sizes of block and grid.
    #[inline(always)]
    pub fn position(&self) -> [[u32; 3]; 4] {
        [self.thread(), self.block_idx(), self.block_dim.get(), self.grid_dim.get()]
    }

    #[inline(always)]
    fn block(&self) -> Option<&dyn Block> {
        // SAFETY: `enter` clears the pointer before its borrow ends.
        self.block.get().map(|block| unsafe { block.as_ref() })
    }
}
