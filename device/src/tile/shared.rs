//! Tiles in shared memory, laid out as all tensor cores can read them.
//!
//! The columns are cut into *panels* of 128 bytes, which lie one after another. Within a panel, the eight
//! *runs* of 16 bytes in a row are ordered by their number xor the row's: CUDA's 128-byte swizzle.

use core::marker::PhantomData;

use super::layout::{self, Place};
use super::patch::{Extent, write_pair};
use super::{Element, Patch, Tile, each, tma};
use crate::hardware::{EMULATED, Feature, async_copy};
use crate::{Shared, block, hint, sys, thread};

/// The bytes of a run.
pub(super) const RUN: usize = 16;
/// The bytes of a panel's row.
pub(super) const PANEL: usize = 128;

/// The memory of a tile. It starts at a multiple of 1024 bytes. Threads may race on it as on any
/// [`Shared`] cell, which gives wrong numbers at worst.
#[derive(Clone, Copy)]
pub struct Storage<T, const ROWS: usize, const COLS: usize>(*mut T);

impl<T: Element, const ROWS: usize, const COLS: usize> Storage<T, ROWS, COLS> {
    const RUNS: usize = COLS * size_of::<T>() / RUN;
    const PER_RUN: usize = RUN / size_of::<T>();
    pub(super) const BYTES: usize = {
        assert!(matches!((ROWS, COLS), (8..=256, 8..=256)), "a tile's sides are 8 to 256");
        assert!(ROWS.is_multiple_of(8), "a shared tile's rows are a multiple of 8");
        assert!(
            COLS.is_multiple_of(Self::PER_RUN),
            "a shared tile's row is a multiple of 16 bytes"
        );
        ROWS * (COLS * size_of::<T>()).next_multiple_of(PANEL)
    };

    /// # Safety
    /// `start` is aligned, and has `BYTES` of shared memory for as long as this is used.
    #[inline(always)]
    pub(super) unsafe fn new(start: *mut u8) -> Self {
        Self(start.cast())
    }

    #[inline(always)]
    pub(super) fn tile<'a>(self) -> SharedTile<'a, T, ROWS, COLS> {
        SharedTile(self.0, PhantomData)
    }

    /// Starts to fill it from `patch`. That is done after [`finish_loads`] and [`publish`].
    #[inline(always)]
    pub(super) fn start_load(self, patch: Patch<'_, T, ROWS, COLS>) {
        let from = patch.extent();
        // With whole runs, each is either all there or all zeros.
        if from.is_aligned(RUN) & from.cols.is_multiple_of(Self::PER_RUN) {
            // SAFETY: that was checked.
            unsafe { self.start_runs(from) };
        } else {
            self.gather(patch, thread::rank(), block::size());
        }
    }

    /// The same.
    ///
    /// # Safety
    /// `from` is aligned to runs, has whole ones, and is not written meanwhile.
    #[inline(always)]
    pub(super) unsafe fn start_runs(self, from: Extent<T>) {
        // SAFETY: the run is in the tile. If it exists, it is aligned and in global memory.
        Self::each_run(from, |_, offset, source, exists| unsafe {
            let to = self.0.byte_add(offset);
            if has_async_copy() {
                let bytes = if exists { RUN as u32 } else { 0 };
                async_copy::start_unchecked::<u32, 4>(&*to.cast(), source.cast(), bytes);
            } else {
                to.cast::<Run>().write(if exists { source.read() } else { 0 });
            }
        });
    }

    /// Reads this thread's share into `runs`.
    ///
    /// # Safety
    /// As for [`start_runs`](Self::start_runs). `from` has the tile's shape, and `runs` has room.
    #[inline(always)]
    pub(super) unsafe fn read_runs(from: Extent<T>, runs: *mut Run) {
        // SAFETY: the caller's promise.
        Self::each_run(from, |turn, _, source, _| unsafe { runs.add(turn).write(source.read()) });
    }

    /// Stores the share in `runs`. That is done after [`publish`].
    ///
    /// # Safety
    /// [`read_runs`](Self::read_runs) has written them.
    #[inline(always)]
    pub(super) unsafe fn write_runs(self, runs: *const Run) {
        let nothing = Extent { first: self.0, rows: 0, cols: 0, strides: [0, 1] };
        // SAFETY: the caller's promise, and the run is in the tile.
        Self::each_run(nothing, |turn, offset, _, _| unsafe {
            self.0.byte_add(offset).cast::<Run>().write(runs.add(turn).read());
        });
    }

    /// The most runs that one of the block's threads moves.
    #[inline(always)]
    pub(super) fn share() -> usize {
        (ROWS * Self::RUNS).div_ceil(block::size())
    }

    /// Calls `f` for each run of this thread's share, with its number there, its offset in the tile, its
    /// address in `from`, and whether it exists.
    #[inline(always)]
    fn each_run(from: Extent<T>, mut f: impl FnMut(usize, usize, *const Run, bool)) {
        let (rank, threads) = (thread::rank(), block::size());
        // Usually a thread keeps to one run, in rows that lie a fixed distance apart.
        let (down, keeps_run) = (threads / Self::RUNS, threads.is_multiple_of(Self::RUNS));
        let mut source = from.dense().at(rank / Self::RUNS, rank % Self::RUNS * Self::PER_RUN);
        each(Self::share(), |turn| {
            let index = rank + turn * threads;
            // A tile has a multiple of 8 runs, so this folds for all but odd shapes.
            if ((turn + 1) * threads > ROWS * Self::RUNS) & (index >= ROWS * Self::RUNS) {
                return;
            }
            let (row, run) = match keeps_run {
                true => (rank / Self::RUNS + turn * down, rank % Self::RUNS),
                false => (index / Self::RUNS, index % Self::RUNS),
            };
            if !keeps_run {
                source = from.dense().at(row, run * Self::PER_RUN);
            }
            let offset = SharedTile::<T, ROWS, COLS>::offset;
            let offset = match keeps_run & down.is_multiple_of(8) {
                true => offset(rank / Self::RUNS, run) + turn * down * PANEL,
                false => offset(row, run),
            };
            f(turn, offset, source.cast(), (row < from.rows) & (run * Self::PER_RUN < from.cols));
            source = source.wrapping_add(down.wrapping_mul(from.strides[0]));
        });
    }

    /// Fills it from a `patch` of any strides, as the thread of this `rank` among so many `threads`.
    #[inline(always)]
    pub(super) fn gather(self, patch: Patch<'_, T, ROWS, COLS>, rank: usize, threads: usize) {
        let (from, runs) = (patch.extent_afresh(), ROWS * Self::RUNS);
        for turn in 0..runs.div_ceil(threads) {
            hint::unroll::<1>();
            let index = layout::afresh(rank + turn * threads);
            if !runs.is_multiple_of(threads) && index >= runs {
                continue;
            }
            let (row, run, mut values) = (index / Self::RUNS, index % Self::RUNS, Words([0; 4]));
            let (col, cols) =
                ((run * Self::PER_RUN) as u32, if row < from.rows { from.cols as u32 } else { 0 });
            let (mut source, count) = (from.at(row, col as usize), cols.saturating_sub(col));
            // SAFETY: the run is in the tile, and so many of its elements exist. Nothing writes them.
            unsafe {
                let to = (&raw mut values).cast::<T>();
                each(Self::PER_RUN, |i| {
                    to.add(i).write(if (i as u32) < count { source.read() } else { T::ZERO });
                    source = source.wrapping_add(from.strides[1]);
                });
                self.tile().run(row, run).cast::<Words>().write(values);
            }
        }
    }

    /// Writes this thread's elements of `tile`. That is done after [`publish`].
    #[inline(always)]
    #[track_caller]
    pub(super) fn store(self, tile: &Tile<T, ROWS, COLS>) {
        let (place, slots) = (Place::own::<ROWS>(), tile.slots());
        each(COLS / 4, |pair| {
            let (row, col) = (place.row(2 * pair), place.col(2 * pair));
            // SAFETY: the block has the tile's size, so both are in it, and the column is even.
            unsafe {
                write_pair(self.tile().element(row, col), [slots[2 * pair], slots[2 * pair + 1]])
            };
        });
    }
}

/// As one number it moves in one access.
pub(super) type Run = u128;

/// A run that is put together from parts.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Words([u32; 4]);

#[inline(always)]
pub(super) fn has_async_copy() -> bool {
    EMULATED || Feature::AsyncCopy.is_available()
}

/// Closes the group of the loads that this thread has started.
#[inline(always)]
pub(super) fn commit_loads() {
    if has_async_copy() {
        async_copy::commit();
    }
}

/// Waits for this thread's groups of loads, but for up to the newest `pending`.
#[inline(always)]
pub(super) fn finish_loads(pending: usize) {
    match pending {
        _ if !has_async_copy() => {}
        0 => async_copy::wait::<0>(),
        1 => async_copy::wait::<1>(),
        2 => async_copy::wait::<2>(),
        _ => async_copy::wait::<3>(),
    }
}

/// Waits for the block's own threads, and shows what each has written to all, and to the tensor cores.
#[inline(always)]
#[track_caller]
pub(super) fn publish() {
    if !tma::has_producers() {
        return publish_to_all();
    }
    super::require_all_threads();
    crate::hardware::tma::publish();
    // SAFETY: the threads were counted.
    unsafe { tma::sync_consumers() };
}

/// The same for a block that has no producers.
#[inline(always)]
pub(super) fn publish_to_all() {
    super::together();
    if tma::is_available() {
        crate::hardware::tma::publish();
    }
    block::sync();
}

/// `ROWS` by `COLS` elements in shared memory, which are complete, and stay as they are for `'a`.
///
/// It is `TRANSPOSED` if it has come from [`t`](Self::t).
#[derive(Clone, Copy)]
pub struct SharedTile<'a, T, const ROWS: usize, const COLS: usize, const TRANSPOSED: bool = false>(
    *mut T,
    PhantomData<&'a Shared<T>>,
);

impl<'a, T, const ROWS: usize, const COLS: usize> SharedTile<'a, T, ROWS, COLS> {
    /// The transpose, which costs nothing.
    #[inline(always)]
    pub fn t(self) -> SharedTile<'a, T, COLS, ROWS, true> {
        SharedTile(self.0, PhantomData)
    }
}

impl<T: Element, const ROWS: usize, const COLS: usize, const TRANSPOSED: bool>
    SharedTile<'_, T, ROWS, COLS, TRANSPOSED>
{
    /// The bytes from one panel to the next.
    pub(super) const PANEL_BYTES: usize = PANEL * if TRANSPOSED { COLS } else { ROWS };

    #[inline(always)]
    pub(super) fn start(self) -> *mut u8 {
        self.0.cast()
    }

    #[inline(always)]
    fn offset(stored_row: usize, run: usize) -> usize {
        run / 8 * Self::PANEL_BYTES + stored_row * PANEL + ((run % 8) ^ (stored_row % 8)) * RUN
    }

    /// # Safety
    /// The tile has that run, in that row as it is stored.
    #[inline(always)]
    pub(super) unsafe fn run(self, stored_row: usize, run: usize) -> *mut u8 {
        // SAFETY: the caller's promise; a panel's rows are whole, even if not all their runs are used.
        unsafe { self.start().add(Self::offset(stored_row, run)) }
    }

    /// # Safety
    /// The tile has that element.
    #[inline(always)]
    pub(super) unsafe fn element(self, row: usize, col: usize) -> *mut T {
        let ((row, col), per_run) =
            (if TRANSPOSED { (col, row) } else { (row, col) }, RUN / size_of::<T>());
        // SAFETY: the caller's promise.
        unsafe { self.run(row, col / per_run).cast::<T>().add(col % per_run) }
    }

    /// # Safety
    /// The tile has that element.
    #[inline(always)]
    pub(super) unsafe fn read(self, row: usize, col: usize) -> T {
        // SAFETY: the caller's promise. A row is whole words, and any bits are a `T`.
        unsafe {
            if const { EMULATED || size_of::<T>() >= 4 } || sys::tile_arch() > 0 {
                return self.element(row, col).read();
            }
            // On Vulkan, one narrow access would make all of shared memory an array of narrow integers.
            let (row, col) = if TRANSPOSED { (col, row) } else { (row, col) };
            let (per_run, size) = (RUN / size_of::<T>(), size_of::<T>());
            let byte = col % per_run * size;
            let word = self.run(row, col / per_run).cast::<u32>().add(byte / 4).read();
            core::mem::transmute_copy(&(word >> (byte % 4 * 8)))
        }
    }

    /// The element at `row` and `col`. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, row: usize, col: usize) -> T {
        assert!(
            (row < ROWS) & (col < COLS),
            "({row}, {col}) is outside a tile of {ROWS} by {COLS}"
        );
        // SAFETY: that was checked.
        unsafe { self.read(row, col) }
    }

    /// Loads the elements into registers.
    #[inline(always)]
    #[track_caller]
    pub fn load(self) -> Tile<T, ROWS, COLS> {
        // SAFETY: `from_fn` gives only places in the tile.
        Tile::from_fn(|row, col| unsafe { self.read(row, col) })
    }
}
