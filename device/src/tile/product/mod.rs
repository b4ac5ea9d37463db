//! Products of tiles. They go through the depth in *steps* of 32 bytes, as all tensor cores do.

mod factor;
mod left;
mod plain;
mod series;
mod warp;
mod warpgroup;

pub use factor::Factor;
pub use left::Left;
pub(super) use series::Series;
pub use series::{Added, Adder};

use super::{Element, SharedTile, Tile, layout, require_all_threads};
use crate::sys;

/// The bytes of a step.
const STEP: usize = 32;

/// Whether this build has any code for tensor cores.
const HAS_TENSOR_CORES: bool = cfg!(any(target_arch = "nvptx64", feature = "emulation"));

impl<S: Element, const ROWS: usize, const COLS: usize> Tile<S, ROWS, COLS> {
    /// The matrix product of `a`, in registers or shared memory, and `b`.
    ///
    /// The depth is a multiple of 32 bytes. The sums are `i32` for `i8`, and otherwise `f32`.
    #[inline(always)]
    #[track_caller]
    pub fn product<T: Factor<Sum = S>, const DEPTH: usize, const TRANSPOSED: bool>(
        a: impl Left<T, ROWS, DEPTH>,
        b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
    ) -> Self {
        const { check_shape(ROWS, COLS, DEPTH * size_of::<T>()) };
        let mut sums = Self::zeros();
        sums.multiply(a, b, false, || ());
        sums
    }

    /// Adds the [`product`](Self::product) of `a` and `b`.
    #[inline(always)]
    #[track_caller]
    pub fn add_product<T: Factor<Sum = S>, const DEPTH: usize, const TRANSPOSED: bool>(
        &mut self,
        a: impl Left<T, ROWS, DEPTH>,
        b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
    ) {
        const { check_shape(ROWS, COLS, DEPTH * size_of::<T>()) };
        self.multiply(a, b, true, || ());
    }

    /// Adds the [`product`](Self::product) of `a` and `b`, and gives the result of `meanwhile`. On
    /// `sm_90a` the two run at once, so long as `meanwhile` has no branch, loop or check that stays.
    #[inline(always)]
    #[track_caller]
    pub fn add_product_while<T: Factor<Sum = S>, const DEPTH: usize, const TRANSPOSED: bool, R>(
        &mut self,
        a: impl Left<T, ROWS, DEPTH>,
        b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        const { check_shape(ROWS, COLS, DEPTH * size_of::<T>()) };
        self.multiply(a, b, true, meanwhile)
    }

    /// Unless it `adds`, the sums are zeros.
    #[inline(always)]
    #[track_caller]
    fn multiply<T, A, const DEPTH: usize, const TRANSPOSED: bool, R>(
        &mut self,
        a: A,
        b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
        adds: bool,
        meanwhile: impl FnOnce() -> R,
    ) -> R
    where
        T: Factor<Sum = S>,
        A: Left<T, ROWS, DEPTH>,
    {
        layout::require_block::<ROWS>();
        let arch = if HAS_TENSOR_CORES { sys::tile_arch() } else { 0 };
        let is_async = const { warpgroup::can_multiply::<T, A, ROWS, DEPTH, COLS, TRANSPOSED>() }
            && arch == 90;
        sys::collective(false, a.address());
        sys::collective(false, b.start().addr());
        require_all_threads();
        // `self` may lie in memory, and sums that are in flight must not be stored.
        let (mut sums, mut apart) = (Self::filled(*self), Self::UNWRITTEN);
        // SAFETY: the block has the tile's size, and all its threads are here together. `a` and `b` stay
        // borrowed until the product has finished, and a GPU's panic does not unwind.
        unsafe {
            if const { !HAS_TENSOR_CORES } || (arch < T::OLDEST_ARCH && !T::has_matrices()) {
                plain::multiply(&mut sums, a, b);
            } else if is_async {
                warpgroup::start([&mut sums, &mut apart], a, b, adds);
            } else {
                warp::multiply(&mut sums, a, b);
            }
            let result = meanwhile();
            require_all_threads();
            if is_async {
                warpgroup::finish::<T, ROWS, COLS>([&mut sums, &mut apart], adds);
            }
            *self = Self::filled(sums);
            result
        }
    }
}

/// Each public function calls it by itself, so that rustc names the user's line.
const fn check_shape(rows: usize, cols: usize, depth_bytes: usize) {
    assert!(depth_bytes.is_multiple_of(STEP), "the depth of a product is a multiple of 32 bytes");
    // A block has 65,536 registers, and an instruction needs some beside its sums.
    assert!(cols / 2 + 32 <= 32768 / rows, "a product of 256 rows has at most 192 columns");
}
