//! Where a patch lies, in the terms of a tensor map.

use warpsmith_image::abi::{MAP_AXES, MAP_LONGEST_AXIS};

use super::is_available;
use crate::tile::shared::{PANEL, RUN};
use crate::view::RawTensor;

/// A corner in a tensor, whose map has boxes of one panel.
#[derive(Clone, Copy)]
pub(in crate::tile) struct Location {
    map: usize,
    /// 0 if the map is not to be used.
    is_valid: u32,
    pub row: usize,
    pub col: usize,
    /// Along the other axes, of which the last comes first.
    plane: [u32; MAP_AXES - 2],
}

impl Location {
    /// For boxes of `rows`, a constant. `corner` is in bounds along all but the last two axes.
    #[inline(always)]
    pub fn new<T, const N: usize>(
        whole: RawTensor<T, N>,
        corner: [usize; N],
        rows: usize,
        is_written: bool,
    ) -> Self {
        let (row, col) = (corner[N - 2], corner[N - 1]);
        let mut location = Self { map: 0, is_valid: 0, row, col, plane: [0; _] };
        if const { cfg!(target_arch = "nvptx64") && N <= MAP_AXES } && is_available() {
            let (first, shape, strides) = whole.parts();
            let (shape, strides, corner) =
                (turned(shape, 1), turned(strides, 0), turned(corner, 0));
            // SAFETY: it only computes. The compiler knows this text.
            unsafe {
                ptx!(
                    "/* tensor map {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} */",
                    out(reg64) location.map, out(reg32) location.is_valid,
                    in(reg64) size_of::<T>(), in(reg64) rows, in(reg64) usize::from(is_written),
                    in(reg64) first,
                    in(reg64) shape[0], in(reg64) shape[1], in(reg64) shape[2],
                    in(reg64) shape[3], in(reg64) shape[4],
                    in(reg64) strides[0], in(reg64) strides[1], in(reg64) strides[2],
                    in(reg64) strides[3], in(reg64) strides[4],
                    options(pure, nomem),
                )
            };
            location.plane = [corner[2] as u32, corner[3] as u32, corner[4] as u32];
        }
        location
    }

    /// The same, but with nothing that follows from it worked out ahead. That is for code that is seldom
    /// run, and must leave the registers to the rest.
    #[inline(always)]
    pub fn afresh(mut self) -> Self {
        if crate::sys::tile_arch() > 0 {
            // SAFETY: it does nothing.
            unsafe {
                ptx!("/* {} {} */", inout(reg64) self.row, inout(reg64) self.col, options(nomem))
            };
        }
        self
    }

    /// Whether TMA can move elements of `T` here. A box must start at a multiple of 16 bytes.
    #[inline(always)]
    pub fn is_mapped<T>(self) -> bool {
        (self.is_valid != 0) & self.col.is_multiple_of(RUN / size_of::<T>())
    }

    /// The coordinates of the box that lies `down` rows on, in this `panel`.
    #[inline(always)]
    fn of_box<T>(self, down: u32, panel: usize) -> [u32; MAP_AXES] {
        let (row, col) =
            (self.row.min(MAP_LONGEST_AXIS) as u32, self.col.min(MAP_LONGEST_AXIS) as u32);
        let [third, fourth, fifth] = self.plane;
        [col + (panel * PANEL / size_of::<T>()) as u32, row + down, third, fourth, fifth]
    }

    /// Starts to load a `panel` to the shared address `to`. Its bytes count on the barrier `full`.
    ///
    /// # Safety
    /// It [is mapped](Self::is_mapped), `to` has room for a box and is aligned to 1024 bytes, and
    /// `full` is the barrier of a stage that expects the bytes.
    #[inline(always)]
    pub unsafe fn load<T>(self, panel: usize, to: u32, full: u32) {
        let at = self.of_box::<T>(0, panel);
        // SAFETY: the caller's promise.
        unsafe {
            ptx!(
                "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes \
                 [{}], [{}, {{{}, {}, {}, {}, {}}}], [{}];",
                in(reg32) to,
                in(reg64) self.map,
                in(reg32) at[0], in(reg32) at[1], in(reg32) at[2], in(reg32) at[3], in(reg32) at[4],
                in(reg32) full,
            )
        }
    }

    /// Starts to store a box of a `panel`, `down` rows on, as a group of its own.
    ///
    /// # Safety
    /// It [is mapped](Self::is_mapped) to be written, and nothing else uses those elements meanwhile.
    /// The shared address `from` has a box, and is aligned to 1024 bytes.
    #[inline(always)]
    pub unsafe fn store<T>(self, down: u32, panel: usize, from: u32) {
        let at = self.of_box::<T>(down, panel);
        // SAFETY: the caller's promise. The compiler knows this text, and waits before each exit.
        unsafe {
            ptx!(
                "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group \
                 [{}, {{{}, {}, {}, {}, {}}}], [{}]; cp.async.bulk.commit_group;",
                in(reg64) self.map,
                in(reg32) at[0], in(reg32) at[1], in(reg32) at[2], in(reg32) at[3], in(reg32) at[4],
                in(reg32) from,
            )
        }
    }
}

/// The last axis first, and then `spare` ones. It has no loop, since each patch has three.
#[inline(always)]
fn turned<const N: usize>(all: [usize; N], spare: usize) -> [usize; MAP_AXES] {
    macro_rules! axes {
        ($($axis:literal)*) => { [$(if const { $axis < N } { all[const { N.saturating_sub(1 + $axis) }] } else { spare }),*] };
    }
    axes!(0 1 2 3 4)
}
