//! Stores that pass through shared memory, and go on while the block does other work.

use core::marker::PhantomData;

use super::layout::{self, Place, WARP_ROWS};
use super::patch::write_pair;
use super::shared::{PANEL, Storage};
use super::{Element, Memory, PatchMut, Tile, each, require_all_threads, tma, together};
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
        mut out: PatchMut<'k, T, ROWS, COLS>,
        tile: Tile<T, ROWS, COLS>,
    ) {
        layout::require_block::<ROWS>();
        require_all_threads();
        if const { !(COLS * size_of::<T>()).is_multiple_of(PANEL) } || !tma::is_available() {
            return out.store(tile);
        }
        let (is_mapped, cols) = (out.location.is_mapped::<T>(), PANEL / size_of::<T>());
        // The shuffle tells ptxas that the warp agrees.
        let warp = warp::shuffle(thread::rank() as u32 / 32, 0) as usize % (ROWS / WARP_ROWS);
        let place = Place::of(layout::afresh(thread::rank()) % 32);
        // SAFETY: the whole block is here. A warp's parts are its own, and are written only once TMA has
        // read them. The patch's rows are this warp's, and stay borrowed until they are stored.
        unsafe {
            tma::publish_global();
            each(COLS / cols, |panel| {
                let start = self.first.add((warp * PANELS + self.turn as usize) * Self::PART);
                let part = Storage::<T, WARP_ROWS, 16>::new(start).tile();
                self.turn = (self.turn + 1) % PANELS as u32;
                wait_for_room::<PANELS>(is_mapped);
                each(cols / 4, |pair| {
                    let (slot, own) = (2 * pair, &tile.slots()[panel * cols / 2..]);
                    let to = part.element(place.row(slot), place.col(slot));
                    write_pair(to, [own[slot], own[slot + 1]]);
                });
                hardware::tma::publish();
                warp::sync();
                let (top, left) = (warp * WARP_ROWS, panel * cols);
                if !is_mapped {
                    core::hint::cold_path();
                    let extent = out.extent();
                    for turn in 0..WARP_ROWS * cols / 32 {
                        hint::unroll::<1>();
                        let index = 32 * turn + layout::afresh(thread::rank()) % 32;
                        let (row, col) = (index / cols, index % cols);
                        if (top + row < extent.rows) & (left + col < extent.cols) {
                            extent.at(top + row, left + col).write(part.element(row, col).read());
                        }
                    }
                } else if tma::is_elected() {
                    out.location.store::<T>(top as u32, panel, shared_address(start));
                }
            });
        }
    }
}

/// Waits until the warp's oldest part is free. If the next `is_mapped`, the newer ones may stay in use.
#[inline(always)]
fn wait_for_room<const PANELS: usize>(is_mapped: bool) {
    use hardware::tma::wait_read;
    match const { PANELS - 1 } {
        _ if !is_mapped => wait_read::<0>(),
        0 => wait_read::<0>(),
        1 => wait_read::<1>(),
        2 => wait_read::<2>(),
        3..=6 => wait_read::<3>(),
        _ => wait_read::<7>(),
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
