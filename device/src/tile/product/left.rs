//! The left side of a product, as each kind of product reads it.

use super::{Factor, warp as by_warp, warpgroup};
use crate::math::byte_perm;
use crate::tile::layout::{self, Place};
use crate::tile::{SharedTile, Tile, each};
use crate::{thread, warp};

/// `ROWS` by `DEPTH` elements that can be the left side of a product: a [`Tile`] or a [`SharedTile`].
/// It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the left side of this product, which takes {ROWS} by {DEPTH} of `{T}`",
    note = "give a `Tile` or a `SharedTile` with the rows of the result, and with as many columns as the right side has rows"
)]
pub trait Left<T, const ROWS: usize, const DEPTH: usize>: Reads<T> {}

/// # Safety
/// All the threads of a block of the tile's size call each method together, within the depth.
pub trait Reads<T>: Copy {
    const IS_SHARED: bool;
    /// Whether the depth runs along the rows as they are stored.
    const IS_K_MAJOR: bool;

    /// The `pair`-th two elements of each of this thread's two rows.
    unsafe fn pairs(&self, pair: usize) -> [[T; 2]; 2];

    /// This thread's words of `step`, as `mma.sync` and `wgmma` take them.
    unsafe fn words(&self, step: usize) -> [u32; 4];

    /// That `run` of each of this thread's two rows, if it `IS_SHARED` and `IS_K_MAJOR`.
    unsafe fn runs(&self, _run: usize) -> [[u32; 4]; 2] {
        [[0; 4]; 2]
    }

    /// Where it lies, if it `IS_SHARED`.
    fn address(&self) -> usize {
        0
    }

    /// `wgmma`'s description of `step` for the 64 rows from `row` on, if it `IS_SHARED`.
    fn descriptor(&self, _row: usize, _step: usize) -> u64 {
        0
    }
}

/// The `value` of the thread that stands `at` that place in this one's quad.
#[inline(always)]
fn from_quad<V: crate::AnyBits>(value: V, at: usize) -> V {
    warp::shuffle(value, warp::lane() & !3 | at)
}

impl<T: Factor, const ROWS: usize, const DEPTH: usize> Left<T, ROWS, DEPTH>
    for Tile<T, ROWS, DEPTH>
{
}

impl<T: Factor, const ROWS: usize, const DEPTH: usize> Reads<T> for Tile<T, ROWS, DEPTH> {
    const IS_SHARED: bool = false;
    const IS_K_MAJOR: bool = true;

    #[inline(always)]
    unsafe fn pairs(&self, pair: usize) -> [[T; 2]; 2] {
        // SAFETY: the pair is within the depth.
        let at = |slot| unsafe { *self.slots().get_unchecked(layout::pair(pair / 4, 0) + slot) };
        from_quad([[at(0), at(1)], [at(2), at(3)]], pair % 4)
    }

    #[inline(always)]
    unsafe fn words(&self, step: usize) -> [u32; 4] {
        // A thread needs the `own`-th word of each 16 bytes. It has that only if a pair is a word.
        let (own, slots, mut words) = (thread::rank() % 4, self.slots(), [0; 4]);
        each(4, |index| {
            let run = 2 * step + index / 2;
            let pair = |group| {
                let slot = layout::pair(group, index % 2);
                [slots[slot], slots[slot + 1]]
            };
            // SAFETY: in each arm the value has the size of a word, and no padding.
            words[index] = unsafe {
                match const { size_of::<T>() } {
                    1 => {
                        let both = core::mem::transmute_copy(&[pair(2 * run), pair(2 * run + 1)]);
                        let (low, high) =
                            (from_quad(both, own % 2 * 2), from_quad(both, own % 2 * 2 + 1));
                        byte_perm(low, high, if own < 2 { 0x5410 } else { 0x7632 })
                    }
                    2 => core::mem::transmute_copy(&pair(run)),
                    _ => {
                        let [even, odd] = from_quad(pair(run / 2), run % 2 * 2 + own / 2);
                        core::mem::transmute_copy(&if own.is_multiple_of(2) { even } else { odd })
                    }
                }
            };
        });
        words
    }
}

impl<T: Factor, const ROWS: usize, const DEPTH: usize, const TRANSPOSED: bool> Left<T, ROWS, DEPTH>
    for SharedTile<'_, T, ROWS, DEPTH, TRANSPOSED>
{
}

impl<T: Factor, const ROWS: usize, const DEPTH: usize, const TRANSPOSED: bool> Reads<T>
    for SharedTile<'_, T, ROWS, DEPTH, TRANSPOSED>
{
    const IS_SHARED: bool = true;
    const IS_K_MAJOR: bool = !TRANSPOSED;

    #[inline(always)]
    unsafe fn pairs(&self, pair: usize) -> [[T; 2]; 2] {
        let place = Place::of(thread::rank());
        // SAFETY: the thread's rows and the pair are in the tile.
        let at = |slot: usize| unsafe { self.read(place.row(slot), 2 * pair + slot % 2) };
        [[at(0), at(1)], [at(2), at(3)]]
    }

    #[inline(always)]
    unsafe fn words(&self, step: usize) -> [u32; 4] {
        // SAFETY: the caller's promise, and the warp's rows are in the tile.
        unsafe { by_warp::words::<true, _, _, _, _>(*self, thread::rank() / 32 * 16, 16, step) }
    }

    #[inline(always)]
    unsafe fn runs(&self, run: usize) -> [[u32; 4]; 2] {
        let row = Place::of(thread::rank()).row(0);
        // SAFETY: the thread's rows and the run are in the tile.
        unsafe { [by_warp::run(*self, row, run), by_warp::run(*self, row | 8, run)] }
    }

    #[inline(always)]
    fn address(&self) -> usize {
        self.start().addr()
    }

    #[inline(always)]
    fn descriptor(&self, row: usize, step: usize) -> u64 {
        warpgroup::descriptor(*self, Self::IS_K_MAJOR, row, step)
    }
}
