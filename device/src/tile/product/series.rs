//! Products that follow each other, each of which starts while the one before still runs.

use core::marker::PhantomData;

use super::left::Reads;
use super::{Factor, HAS_TENSOR_CORES, check_shape, warpgroup};
use crate::sys;
use crate::tile::{SharedTile, Tile, layout, require_all_threads};

/// Sums that may be in flight.
pub(in crate::tile) struct Series<T: Factor, const ROWS: usize, const COLS: usize> {
    sums: Tile<T::Sum, ROWS, COLS>,
}

/// Each product that is summed coarsely must end before the next starts.
#[inline(always)]
fn may_be_in_flight<T: Factor>() -> bool {
    (const { HAS_TENSOR_CORES && !T::IS_SUMMED_COARSELY }) && sys::tile_arch() == 90
}

impl<T: Factor, const ROWS: usize, const COLS: usize> Series<T, ROWS, COLS> {
    #[inline(always)]
    #[track_caller]
    pub fn new(sums: &Tile<T::Sum, ROWS, COLS>) -> Self {
        layout::require_block::<ROWS>();
        Self { sums: Tile::filled(*sums) }
    }

    /// # Safety
    /// What is borrowed for `'s` stays as it is until the next product has been added, or this settles.
    #[inline(always)]
    pub unsafe fn adder<'s>(&'s mut self) -> Adder<'s, T, ROWS, COLS> {
        Adder(self, PhantomData)
    }

    /// Waits for all products.
    #[inline(always)]
    #[track_caller]
    pub fn settle(&mut self) -> &mut Tile<T::Sum, ROWS, COLS> {
        require_all_threads();
        if const { HAS_TENSOR_CORES } && may_be_in_flight::<T>() {
            // SAFETY: the whole block is here.
            unsafe { warpgroup::settle(&mut self.sums) };
        }
        &mut self.sums
    }
}

/// Adds one step's product, in [`Pipeline::add_products`](crate::tile::Pipeline::add_products).
pub struct Adder<'s, T: Factor, const ROWS: usize, const COLS: usize>(
    &'s mut Series<T, ROWS, COLS>,
    Invariant<'s>,
);

/// Shows that a step's [`Adder`] has been used.
pub struct Added<'s>(Invariant<'s>);

type Invariant<'s> = PhantomData<fn(&'s ()) -> &'s ()>;

impl<'s, T: Factor, const ROWS: usize, const COLS: usize> Adder<'s, T, ROWS, COLS> {
    /// Adds the [product](Tile::product) of two of the step's tiles.
    #[inline(always)]
    #[track_caller]
    pub fn add_product<const DEPTH: usize, const A: bool, const B: bool>(
        self,
        a: SharedTile<'s, T, ROWS, DEPTH, A>,
        b: SharedTile<'s, T, DEPTH, COLS, B>,
    ) -> Added<'s> {
        const { check_shape(ROWS, COLS, DEPTH * size_of::<T>()) };
        let is_async = const {
            warpgroup::can_multiply::<T, SharedTile<T, ROWS, DEPTH, A>, ROWS, DEPTH, COLS, B>()
        } && may_be_in_flight::<T>();
        if !is_async {
            self.0.settle().add_product(a, b);
            return Added(PhantomData);
        }
        sys::collective(false, a.address());
        sys::collective(false, b.start().addr());
        require_all_threads();
        // SAFETY: the block has the tile's size, and all its threads are here together. The tiles stay as
        // they are, and only another product uses the sums before they settle.
        unsafe {
            warpgroup::issue(&mut self.0.sums, 0..COLS, a, b, true);
            warpgroup::finish_earlier();
        }
        Added(PhantomData)
    }
}
