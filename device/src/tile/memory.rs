//! Hands out a block's shared memory.

use core::marker::PhantomData;

use super::shared::{self, Storage};
use super::tma::{self, Ring};
use super::{Element, Loads, Outlet, Patch, Pipeline, SharedTile, Tile};
use crate::sys;

/// The shared memory that a block has left for tiles.
///
/// A kernel with `tile_rows` gets all that the device has for one block, or for each of its
/// `min_blocks`, unless the launch gives `shared_bytes`. `shared![T; ..]` views the same bytes.
pub struct Memory {
    used: usize,
    /// Whether a pipeline has had the rest.
    was_lent: bool,
    ring: Ring,
    /// Its tiles must not leave the thread.
    thread: PhantomData<*mut u8>,
}

impl Memory {
    /// All of it. It is a build error to take it twice.
    #[inline(always)]
    pub fn take() -> Self {
        sys::collective(true, 0);
        Self { used: 0, was_lent: false, ring: Ring::default(), thread: PhantomData }
    }

    /// Where the free bytes start, which is aligned for a tile, and how many there are.
    #[inline(always)]
    #[track_caller]
    pub(super) fn room(&self, needed: usize) -> (usize, usize) {
        let (all, needed) = (sys::dynamic_shared_bytes() as usize, self.used + needed);
        assert!(
            needed <= all,
            "the tiles need {needed} bytes of shared memory, and the block has {all}; use smaller \
             tiles, or lower the kernel's `min_blocks` if it has one"
        );
        (self.used, all - self.used)
    }

    /// Sets `bytes` aside for good, which are a multiple of 1024.
    #[inline(always)]
    #[track_caller]
    pub(super) fn keep(&mut self, bytes: usize) -> *mut u8 {
        super::together();
        let (offset, _) = self.room(bytes);
        self.used += bytes;
        if self.was_lent {
            // A pipeline may have been dropped while it was loading.
            shared::finish_loads(0);
            shared::publish();
        }
        sys::dynamic_shared().wrapping_add(offset)
    }

    /// Notes that a pipeline has the rest, after any earlier one's loads.
    #[inline(always)]
    pub(super) fn lend(&mut self) -> &mut Ring {
        if !tma::has_producers() {
            shared::finish_loads(0);
        }
        self.was_lent = true;
        &mut self.ring
    }

    /// Sets aside room for one tile, until the kernel ends. Panics if there is too little.
    #[inline(always)]
    #[track_caller]
    pub fn slot<T: Element, const ROWS: usize, const COLS: usize>(
        &mut self,
    ) -> Slot<T, ROWS, COLS> {
        // SAFETY: there is room, and each tile has a multiple of 1024 bytes.
        Slot(unsafe { Storage::new(self.keep(Storage::<T, ROWS, COLS>::BYTES)) })
    }

    /// Sets aside room for stores that are under way, until the kernel ends: on `sm_90a`, `PANELS` times
    /// 128 bytes for each of the kernel's `tile_rows`. Panics if there is too little.
    #[inline(always)]
    #[track_caller]
    pub fn outlet<'k, const PANELS: usize>(&mut self) -> Outlet<'k, PANELS> {
        Outlet::new(self)
    }

    /// Lends the rest to a pipeline of up to `stages` stages, which loads what `producer` gives.
    ///
    /// It has fewer stages on a device that lacks the room, and panics if there is none for one.
    #[inline(always)]
    #[track_caller]
    pub fn pipeline<P: IntoIterator<Item: Loads>>(
        &mut self,
        stages: usize,
        producer: P,
    ) -> Pipeline<'_, P::IntoIter> {
        Pipeline::new(self, stages, producer.into_iter())
    }
}

/// Room for one tile in shared memory. Writing it waits for the whole block, before and after.
pub struct Slot<T, const ROWS: usize, const COLS: usize>(Storage<T, ROWS, COLS>);

impl<T: Element, const ROWS: usize, const COLS: usize> Slot<T, ROWS, COLS> {
    /// Fills it from a tensor.
    #[inline(always)]
    pub fn load(&mut self, patch: Patch<'_, T, ROWS, COLS>) -> SharedTile<'_, T, ROWS, COLS> {
        shared::publish();
        self.0.start_load(patch);
        shared::commit_loads();
        shared::finish_loads(0);
        shared::publish();
        self.0.tile()
    }

    /// Fills it from registers, as for the right side of a product, or for a transpose.
    #[inline(always)]
    #[track_caller]
    pub fn store(&mut self, tile: Tile<T, ROWS, COLS>) -> SharedTile<'_, T, ROWS, COLS> {
        shared::publish();
        self.0.store(&tile);
        shared::publish();
        self.0.tile()
    }
}
