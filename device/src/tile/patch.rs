//! The parts of tensors that tiles are loaded from and stored to.

use core::marker::PhantomData;

use super::layout::{self, Place, WARP_ROWS};
use super::tma::Location;
use super::{Broadcast, Element, Tf32, Tile, each};
use crate::position::ThreadPosition;
use crate::view::RawTensor;
use crate::{block, thread};

/// Elements in global memory. In those of a patch, either both sizes are 0, or neither is.
pub(super) struct Extent<T> {
    pub first: *mut T,
    pub rows: usize,
    pub cols: usize,
    pub strides: [usize; 2],
}

impl<T> Copy for Extent<T> {}
impl<T> Clone for Extent<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Extent<T> {
    /// The whole plane in which `corner` lies. A patch keeps this, since TMA needs no more worked out.
    ///
    /// # Safety
    /// `corner` is in bounds along all but the last two axes.
    #[inline(always)]
    unsafe fn plane<const N: usize>(whole: RawTensor<T, N>, corner: [usize; N]) -> Self {
        // SAFETY: the caller's promise.
        let (first, [rows, cols], strides) = unsafe { whole.plane(corner) };
        Self { first, rows, cols, strides }
    }

    /// Up to `most` rows and columns from `corner` on.
    #[inline(always)]
    fn part(self, corner: Location, most: [usize; 2]) -> Self {
        let rows = self.rows.saturating_sub(corner.row).min(most[0]);
        let cols = self.cols.saturating_sub(corner.col).min(most[1]);
        let (rows, cols) = if (rows > 0) & (cols > 0) { (rows, cols) } else { (0, 0) };
        Self { first: self.at(corner.row, corner.col), rows, cols, ..self }
    }

    /// The address of an element, if there is one.
    #[inline(always)]
    pub fn at(self, row: usize, col: usize) -> *mut T {
        let [down, across] = self.strides;
        self.first.wrapping_add(row.wrapping_mul(down)).wrapping_add(col.wrapping_mul(across))
    }

    /// Whether each row is an array that starts at a multiple of `bytes`.
    #[inline(always)]
    pub fn is_aligned(self, bytes: usize) -> bool {
        let pitch = self.strides[0].wrapping_mul(size_of::<T>());
        (self.strides[1] == 1) & (self.first.addr() | pitch).is_multiple_of(bytes)
    }

    /// The same, for a patch whose rows are known to be arrays.
    #[inline(always)]
    pub fn dense(self) -> Self {
        Self { strides: [self.strides[0], 1], ..self }
    }

    /// Whether each pair of a tile that has `cols` columns can be moved in one access.
    #[inline(always)]
    fn has_pairs(self, cols: usize) -> bool {
        (self.cols == cols) & cols.is_multiple_of(8) & self.is_aligned(2 * size_of::<T>())
    }
}

impl<T: Element> Extent<T> {
    /// The element, or zero if there is none.
    ///
    /// # Safety
    /// No other thread writes it.
    #[inline(always)]
    pub unsafe fn get(self, row: usize, col: usize) -> T {
        if (row < self.rows) & (col < self.cols) {
            // SAFETY: the element exists.
            unsafe { self.at(row, col).read() }
        } else {
            T::ZERO
        }
    }

    /// # Safety
    /// No other thread writes the elements at `place`.
    #[inline(always)]
    unsafe fn load<const ROWS: usize, const COLS: usize>(
        self,
        place: Place,
    ) -> Tile<T, ROWS, COLS> {
        let place = place.afresh();
        // SAFETY: the caller's promise, and in the first arm the pairs exist and are aligned.
        unsafe {
            match (self.rows == ROWS) & self.has_pairs(COLS) {
                true => Tile::from_pairs(|slot| {
                    read_pair(self.dense().at(place.row(slot), place.col(slot)))
                }),
                false => Tile::from_slots(|slot| self.get(place.row(slot), place.col(slot))),
            }
        }
    }
}

/// # Safety
/// Two elements lie at `from`, which is aligned to their size.
#[inline(always)]
unsafe fn read_pair<T: Element>(from: *const T) -> [T; 2] {
    // SAFETY: the caller's promise; any bits are elements.
    unsafe {
        match const { size_of::<T>() } {
            1 => core::mem::transmute_copy(&from.cast::<u16>().read()),
            2 => core::mem::transmute_copy(&from.cast::<u32>().read()),
            _ => core::mem::transmute_copy(&from.cast::<u64>().read()),
        }
    }
}

/// # Safety
/// There is room for two elements at `to`, which is aligned to their size.
#[inline(always)]
pub(super) unsafe fn write_pair<T: Element>(to: *mut T, pair: [T; 2]) {
    // SAFETY: the caller's promise; elements have no padding.
    unsafe {
        match const { size_of::<T>() } {
            1 => to.cast::<u16>().write(core::mem::transmute_copy(&pair)),
            2 => to.cast::<u32>().write(core::mem::transmute_copy(&pair)),
            _ => to.cast::<u64>().write(core::mem::transmute_copy(&pair)),
        }
    }
}

/// `ROWS` by `COLS` elements of a tensor, from [`Tensor::patch`](crate::Tensor::patch). Those beyond
/// the tensor's edges count as zeros.
///
/// Any strides work. Loads are fastest if the last is 1 and each row starts at a multiple of 16 bytes.
#[derive(Clone, Copy)]
pub struct Patch<'k, T, const ROWS: usize, const COLS: usize>(
    Extent<T>,
    pub(super) Location,
    PhantomData<&'k [T]>,
);

impl<T, const ROWS: usize, const COLS: usize> Patch<'_, T, ROWS, COLS> {
    /// # Safety
    /// Nothing writes `whole`, which is in global memory, during the patch's life. `corner` is in
    /// bounds along all but the last two axes.
    #[inline(always)]
    pub(crate) unsafe fn new<const N: usize>(whole: RawTensor<T, N>, corner: [usize; N]) -> Self {
        // SAFETY: the caller's promise.
        let plane = unsafe { Extent::plane(whole, corner) };
        Self(plane, Location::new(whole, corner, ROWS, false), PhantomData)
    }

    /// Its extent, worked out [afresh](Location::afresh).
    #[inline(always)]
    pub(super) fn extent_afresh(&self) -> Extent<T> {
        self.0.part(self.1.afresh(), [ROWS, COLS])
    }

    #[inline(always)]
    pub(super) fn extent(&self) -> Extent<T> {
        self.0.part(self.1, [ROWS, COLS])
    }

    /// Its extent, given that it [`is_whole`](Self::is_whole).
    #[inline(always)]
    pub(super) fn whole_extent(&self) -> Extent<T> {
        Extent {
            first: self.0.dense().at(self.1.row, self.1.col),
            rows: ROWS,
            cols: COLS,
            ..self.0
        }
    }

    /// Whether it lies within the tensor, and has rows that start at multiples of `bytes`.
    #[inline(always)]
    pub(super) fn is_whole(&self, bytes: usize) -> bool {
        // In this form, most of it stays out of a loop along either axis.
        (self.1.row < self.0.rows.saturating_sub(ROWS - 1))
            & (self.1.col < self.0.cols.saturating_sub(COLS - 1))
            & self.0.is_aligned(bytes)
            & self.1.col.is_multiple_of(bytes / size_of::<T>())
    }

    /// The rows and columns that lie within the tensor.
    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        [self.extent().rows, self.extent().cols]
    }
}

impl<T: Element, const ROWS: usize, const COLS: usize> Patch<'_, T, ROWS, COLS> {
    /// Loads the elements into registers.
    #[inline(always)]
    #[track_caller]
    pub fn load(self) -> Tile<T, ROWS, COLS> {
        // SAFETY: nothing writes them.
        unsafe { self.extent().load(Place::own::<ROWS>()) }
    }
}

impl<'k, const ROWS: usize, const COLS: usize> Patch<'k, f32, ROWS, COLS> {
    /// The same elements as factors of a product, each cut off after 10 bits of its fraction.
    #[inline(always)]
    pub fn tf32(self) -> Patch<'k, Tf32, ROWS, COLS> {
        let Extent { first, rows, cols, strides } = self.0;
        Patch(Extent { first: first.cast(), rows, cols, strides }, self.1, PhantomData)
    }
}

/// `ROWS` by `COLS` elements of a tensor that this block alone writes. Those beyond the tensor's edges
/// are left out.
pub struct PatchMut<'k, T, const ROWS: usize, const COLS: usize> {
    plane: Extent<T>,
    /// For boxes of a warp's rows.
    pub(super) location: Location,
    /// The thread touches only the elements that it would hold of a tile, so no two meet.
    place: Place,
    borrow: PhantomData<&'k mut [T]>,
}

impl<T, const ROWS: usize, const COLS: usize> PatchMut<'_, T, ROWS, COLS> {
    /// The patch with this `index` among those of `whole`, and its corner.
    ///
    /// # Safety
    /// There is such a patch, and it is this block's alone.
    #[inline(always)]
    pub(super) unsafe fn new<const N: usize>(
        whole: RawTensor<T, N>,
        position: ThreadPosition,
        mut index: [usize; N],
    ) -> ([usize; N], Self) {
        (index[N - 2], index[N - 1]) = (index[N - 2] * ROWS, index[N - 1] * COLS);
        // SAFETY: the corner is in bounds.
        let plane = unsafe { Extent::plane(whole, index) };
        let location = Location::new(whole, index, WARP_ROWS, true);
        let place = Place::of(position.threads_in_block().index);
        (index, Self { plane, location, place, borrow: PhantomData })
    }
}

impl<T: Element, const ROWS: usize, const COLS: usize> PatchMut<'_, T, ROWS, COLS> {
    #[inline(always)]
    fn extent(&self) -> Extent<T> {
        self.plane.part(self.location, [ROWS, COLS])
    }

    /// The same, worked out [afresh](Location::afresh).
    #[inline(always)]
    pub(super) fn extent_afresh(&self) -> Extent<T> {
        self.plane.part(self.location.afresh(), [ROWS, COLS])
    }

    /// The rows and columns that lie within the tensor.
    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        [self.extent().rows, self.extent().cols]
    }

    /// Loads the elements into registers, with zeros for those beyond the edges.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self) -> Tile<T, ROWS, COLS> {
        layout::require_block::<ROWS>();
        // SAFETY: they are this thread's.
        unsafe { self.extent().load(self.place) }
    }

    /// Puts each element of `tile` that lies within the tensor through `f(row, col, element, stored)`.
    /// The last is what the tensor holds there, and costs nothing unless it is read.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn map_inside<S: Element>(
        &self,
        tile: Tile<S, ROWS, COLS>,
        f: impl Fn(usize, usize, S, &T) -> S,
    ) -> Tile<S, ROWS, COLS> {
        layout::require_block::<ROWS>();
        let (extent, place) =
            (self.extent(), Place::of(layout::afresh(thread::rank()) % (2 * ROWS)));
        let is_whole = (extent.rows == ROWS) & (extent.cols == COLS) & (extent.strides[1] == 1);
        macro_rules! map {
            ($extent:expr, $is_whole:literal) => {
                Tile::from_slots(
                    #[inline(always)]
                    |slot| {
                        let (row, col, element) =
                            (place.row(slot), place.col(slot), tile.slots()[slot]);
                        match $is_whole || (row < extent.rows) & (col < extent.cols) {
                            // SAFETY: it exists, and is this thread's.
                            true => f(row, col, element, unsafe { &*$extent.at(row, col) }),
                            false => element,
                        }
                    },
                )
            };
        }
        if is_whole { map!(extent.dense(), true) } else { map!(extent, false) }
    }

    /// Writes a tile, or anything that spreads over one. So a patch of one column takes a
    /// [`PerRow`](super::PerRow), and one of one row a [`PerColumn`](super::PerColumn).
    #[inline(always)]
    #[track_caller]
    pub fn store(&mut self, values: impl Broadcast<ROWS, COLS, Item = T>) {
        self.store_with(values, |_, _, value| value);
    }

    /// Writes `f(row, col, value)`, which is called only for the elements within the tensor.
    #[inline(always)]
    #[track_caller]
    pub fn store_with<B: Broadcast<ROWS, COLS>>(
        &mut self,
        values: B,
        f: impl Fn(usize, usize, B::Item) -> T,
    ) {
        assert!(
            block::size() >= const { ROWS.div_ceil(WARP_ROWS) * 32 },
            "this block is too small to store {ROWS} rows; give the kernel that `tile_rows`"
        );
        let (extent, place) = (self.extent(), self.place.afresh());
        let value = |slot| f(place.row(slot), place.col(slot), values.at(slot));
        let has_pairs = extent.has_pairs(COLS);
        each(if ROWS > 8 { 2 } else { 1 }, |half| {
            let row = place.row(layout::pair(0, half));
            if row >= extent.rows {
            } else if has_pairs {
                each(COLS / 8, |group| {
                    let slot = layout::pair(group, half);
                    let (to, pair) =
                        (extent.dense().at(row, place.col(slot)), [value(slot), value(slot + 1)]);
                    // SAFETY: both exist, are aligned, and are this thread's.
                    unsafe { write_pair(to, pair) };
                });
            } else {
                each(2 * COLS.div_ceil(8), |index| {
                    let slot = layout::pair(index / 2, half) + index % 2;
                    if place.col(slot) < extent.cols {
                        // SAFETY: it exists, and is this thread's.
                        unsafe { extent.at(row, place.col(slot)).write(value(slot)) };
                    }
                });
            }
        });
    }
}
