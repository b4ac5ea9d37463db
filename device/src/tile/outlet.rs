//! Stores that pass through shared memory, and go on while the block does other work.

use core::marker::PhantomData;

use super::layout::{self, Place, WARP_ROWS};
use super::patch::write_pair;
use super::shared::{PANEL, Storage};
use super::{
    Element, Memory, PatchMut, SharedTile, Tile, each, require_all_threads, tma, together,
};
use crate::hardware::{self, shared_address};
use crate::{block, hint, thread, warp};

/// A faster way to store tiles, from [`Memory::outlet`]. The patches stay borrowed until it is dropped.
///
/// On `sm_90a` each warp hands its rows to TMA, 128 bytes of each at a time, and waits only once
/// `PANELS` such parts are under way. Other devices, and tiles whose rows are no multiple of 128 bytes,
/// store as [`PatchMut::store`] does.
pub struct Outlet<'k, const PANELS: usize> {
    first: *mut u8,
    /// The panel that is used next.
    turn: u32,
    /// Invariant, so that no patch is lent for less than the outlet's life.
    patches: PhantomData<fn(&'k ()) -> &'k ()>,
}

impl<'k, const PANELS: usize> Outlet<'k, PANELS> {
    /// The bytes of one warp's part of a panel.
    const PART: usize = WARP_ROWS * PANEL;

    #[inline(always)]
    #[track_caller]
    pub(super) fn new(memory: &mut Memory) -> Self {
        const { assert!(matches!(PANELS, 1..=8), "an outlet has 1 to 8 panels") };
        let warps = if tma::is_available() { block::size().div_ceil(32) } else { 0 };
        Self { first: memory.keep(warps * PANELS * Self::PART), turn: 0, patches: PhantomData }
    }

    /// Starts to write `tile` to `out`.
    #[inline(always)]
    #[track_caller]
    pub fn store<T: Element, const ROWS: usize, const COLS: usize>(
        &mut self,
        out: PatchMut<'k, T, ROWS, COLS>,
        tile: Tile<T, ROWS, COLS>,
    ) {
        let rest = self.store_some(out, tile);
        self.store_rest(rest);
    }

    /// The same, but if the tile has more panels than the outlet, it gives the last ones back in place of
    /// waiting for room. Store them a few steps into the next product.
    #[inline(always)]
    #[track_caller]
    #[must_use = "the tile is not stored without `store_rest`"]
    pub fn store_some<T: Element, const ROWS: usize, const COLS: usize>(
        &mut self,
        mut out: PatchMut<'k, T, ROWS, COLS>,
        tile: Tile<T, ROWS, COLS>,
    ) -> Option<Rest<'k, T, ROWS, COLS, PANELS>> {
        layout::require_block::<ROWS>();
        require_all_threads();
        if const { !(COLS * size_of::<T>()).is_multiple_of(PANEL) } || !tma::is_available() {
            out.store(tile);
            return None;
        }
        let (all, first) = Rest::<T, ROWS, COLS, PANELS>::PANELS;
        // SAFETY: a thread has such words of each panel, and a tile is aligned for them.
        let words = unsafe { core::slice::from_raw_parts(tile.slots().as_ptr().cast(), all) };
        // SAFETY: the whole block is here, and the patch has those panels.
        unsafe {
            tma::publish_global();
            each(first.div_ceil(PANELS), |group| {
                let start = group * PANELS;
                self.send(&out, start, &words[start..first.min(start + PANELS)]);
            });
        }
        let mut rest = [[0; _]; PANELS];
        each(all - first, |index| rest[index] = words[first + index]);
        (first < all).then_some(Rest { out, words: rest })
    }

    /// Starts to write what [`store_some`](Self::store_some) has given back.
    #[inline(always)]
    #[track_caller]
    pub fn store_rest<T: Element, const ROWS: usize, const COLS: usize>(
        &mut self,
        rest: Option<Rest<'k, T, ROWS, COLS, PANELS>>,
    ) {
        let (all, first) = Rest::<T, ROWS, COLS, PANELS>::PANELS;
        if const { Rest::<T, ROWS, COLS, PANELS>::PANELS.0 > PANELS }
            && let Some(rest) = rest
            && tma::is_available()
        {
            require_all_threads();
            // SAFETY: as in `store_some`.
            unsafe { self.send(&rest.out, first, &rest.words[..all - first]) };
        }
    }

    /// Stores up to `PANELS` panels, from the `first` on.
    ///
    /// # Safety
    /// The live threads of a block of the patch's size call it together, with TMA. It has those panels.
    #[inline(always)]
    unsafe fn send<T: Element, const ROWS: usize, const COLS: usize>(
        &mut self,
        out: &PatchMut<'k, T, ROWS, COLS>,
        first: usize,
        panels: &[Words],
    ) {
        let (is_mapped, cols) = (out.location.is_mapped::<T>(), PANEL / size_of::<T>());
        // The shuffle tells ptxas that the warp agrees.
        let warp = warp::shuffle(thread::rank() as u32 / 32, 0) as usize % (ROWS / WARP_ROWS);
        let (lane, top, turn) = (layout::afresh(thread::rank()) % 32, warp * WARP_ROWS, self.turn);
        self.turn = (turn + panels.len() as u32) % PANELS as u32;
        // SAFETY: a warp's parts are its own, and are written only once TMA has read them. The patch's
        // rows are this warp's, and stay borrowed until they are stored.
        unsafe {
            let part = |index: usize| {
                let own = warp * PANELS + (turn as usize + index) % PANELS;
                Storage::<T, WARP_ROWS, 16>::new(self.first.add(own * Self::PART)).tile()
            };
            wait_for_room(if is_mapped { PANELS - panels.len() } else { 0 });
            each(panels.len(), |index| write_part(part(index), lane, &panels[index]));
            hardware::tma::publish();
            warp::sync();
            if !is_mapped {
                core::hint::cold_path();
                let extent = out.extent_afresh();
                for line in 0..panels.len() * WARP_ROWS * cols / 32 {
                    hint::unroll::<1>();
                    let index = layout::afresh(32 * line + lane);
                    let (panel, row, col) =
                        (index / cols / WARP_ROWS, index / cols % WARP_ROWS, index % cols);
                    let across = (first + panel) * cols + col;
                    if (top + row < extent.rows) & (across < extent.cols) {
                        extent.at(top + row, across).write(part(panel).element(row, col).read());
                    }
                }
            } else if tma::is_elected() {
                each(panels.len(), |index| {
                    let from = shared_address(part(index).start());
                    out.location.store::<T>(top as u32, first + index, from);
                });
            }
            warp::sync();
        }
    }
}

/// # Safety
/// A whole warp calls it together, with TMA, for a part that it may write.
#[inline(always)]
unsafe fn write_part<T: Element>(
    part: SharedTile<'_, T, WARP_ROWS, 16>,
    lane: usize,
    words: &Words,
) {
    // SAFETY: the caller's promise. A part has 8 runs in each row, whatever its type says.
    unsafe {
        if const { size_of::<T>() == 2 } {
            return each(words.len() / 4, |index| {
                let quad = words.as_ptr().cast::<[u32; 4]>().add(index).read();
                tma::store_matrices(part.run(lane % 16, 2 * index + lane / 16), quad);
            });
        }
        let (place, pairs) = (Place::of(lane), words.as_ptr().cast::<[T; 2]>());
        each(PANEL / size_of::<T>() / 4, |pair| {
            write_pair(
                part.element(place.row(2 * pair), place.col(2 * pair)),
                pairs.add(pair).read(),
            );
        });
    }
}

/// One thread's elements of a panel.
type Words = [u32; WARP_ROWS * PANEL / 32 / 4];

/// The last panels of a tile, in registers, which an [`Outlet`] is still to store.
pub struct Rest<'k, T, const ROWS: usize, const COLS: usize, const PANELS: usize> {
    out: PatchMut<'k, T, ROWS, COLS>,
    words: [Words; PANELS],
}

impl<T, const ROWS: usize, const COLS: usize, const PANELS: usize> Rest<'_, T, ROWS, COLS, PANELS> {
    /// The panels of the whole tile, and the first of these.
    const PANELS: (usize, usize) = match COLS * size_of::<T>() / PANEL {
        all if all <= PANELS => (all, all),
        all if all <= 2 * PANELS => (all, PANELS),
        all => (all, all - PANELS),
    };
}

/// Waits until TMA has read all the warp's parts but for up to the newest `pending`.
#[inline(always)]
fn wait_for_room(pending: usize) {
    use hardware::tma::wait_read;
    match pending {
        0 => wait_read::<0>(),
        1 => wait_read::<1>(),
        2 | 3 => wait_read::<2>(),
        _ => wait_read::<4>(),
    }
    warp::sync();
}

impl<const PANELS: usize> Drop for Outlet<'_, PANELS> {
    #[inline(always)]
    fn drop(&mut self) {
        together();
        if tma::is_available() {
            // SAFETY: the whole block is here.
            unsafe { tma::finish_stores() };
        }
    }
}
