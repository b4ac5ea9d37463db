//! The product by `wgmma`, in which each 128 threads take their own 64 rows, and need not wait.

#[cfg(not(target_arch = "nvptx64"))]
mod emulation;
#[cfg(target_arch = "nvptx64")]
mod instructions;

use core::ops::Range;

#[cfg(not(target_arch = "nvptx64"))]
use emulation as hardware;
pub use hardware::{Instructions, finish_earlier};
#[cfg(target_arch = "nvptx64")]
use instructions as hardware;

use super::{Factor, Left, STEP};
use crate::tile::shared::PANEL;
use crate::tile::{Element, SharedTile, Tile, each};
use crate::{thread, warp};

/// The most steps that a tile can have.
const MOST_STEPS: usize = 256 * 4 / STEP;

/// One instruction's operands, but for its sums.
#[derive(Clone, Copy)]
pub struct Operands {
    a_words: [u32; 4],
    a: u64,
    b: u64,
    adds: bool,
}

/// `wgmma` turns only 16-bit elements, and those in whole panels.
pub const fn can_multiply<
    T: Factor,
    A: Left<T, ROWS, DEPTH>,
    const ROWS: usize,
    const DEPTH: usize,
    const COLS: usize,
    const B_IS_K_MAJOR: bool,
>() -> bool {
    (A::IS_K_MAJOR || size_of::<T>() == 2)
        && (B_IS_K_MAJOR || size_of::<T>() == 2 && COLS.is_multiple_of(64))
}

/// The most columns that are summed apart at a time, for which there are registers to spare.
const MOST_APART: usize = 128;

/// The columns of each instruction: the most that divide `cols`, of those that there is assembly for.
const fn width<T: Factor>(cols: usize) -> usize {
    match 1 << cols.trailing_zeros() {
        _ if cols == 192 && !T::IS_SUMMED_COARSELY => 192,
        8 | 16 => 8,
        width if T::IS_SUMMED_COARSELY && width > MOST_APART => MOST_APART,
        width => width,
    }
}

/// The hardware's description of `step`, for the lines of the result from `first` on.
#[inline(always)]
pub fn descriptor<T: Element, const ROWS: usize, const COLS: usize, const TRANSPOSED: bool>(
    tile: SharedTile<'_, T, ROWS, COLS, TRANSPOSED>,
    is_k_major: bool,
    first: usize,
    step: usize,
) -> u64 {
    const SWIZZLE_128: u64 = 1 << 62;
    const EIGHT_ROWS: u64 = 8 * PANEL as u64 / 16;
    let panel = SharedTile::<T, ROWS, COLS, TRANSPOSED>::PANEL_BYTES;
    let (stored_row, byte) = match is_k_major {
        true => (first, step * STEP),
        false => (step * STEP / size_of::<T>(), first * size_of::<T>()),
    };
    // It counts in 16 bytes. The offset is added last, so that all steps share the rest.
    let start = (hardware::address(tile.start()) & 0x3_ffff) / 16;
    let offset = (byte / PANEL * panel + stored_row * PANEL + byte % PANEL) as u32 / 16;
    SWIZZLE_128 | EIGHT_ROWS << 32 | u64::from(((panel as u32 / 16) << 16 | start) + offset)
}

/// The first column of the last part that is summed apart.
const fn last_apart(cols: usize) -> usize {
    (cols - 1) / MOST_APART * MOST_APART
}

/// Sums that would lose precision on the tensor cores start from zero in `apart`, and are then added.
///
/// # Safety
/// All the threads of a block of the tile's size call it together on `sm_90a`, for what it
/// [can multiply](can_multiply). Nothing uses the sums or writes the tiles before [`finish`].
#[inline(always)]
pub unsafe fn start<
    T: Factor,
    A: Left<T, ROWS, DEPTH>,
    const ROWS: usize,
    const DEPTH: usize,
    const COLS: usize,
    const TRANSPOSED: bool,
>(
    [sums, apart]: [&mut Tile<T::Sum, ROWS, COLS>; 2],
    a: A,
    b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if const { T::IS_SUMMED_COARSELY } && adds {
            let last = const { last_apart(COLS) };
            *apart = Tile::zeros();
            if const { COLS > MOST_APART } {
                issue(apart, 0..last, a, b, false);
                add_when_done(sums, apart, 0..last);
            }
            return issue(apart, last..COLS, a, b, false);
        }
        issue(sums, 0..COLS, a, b, adds);
    }
}

/// # Safety
/// As for [`start`]. The ends of `cols` are constant multiples of the instruction's width.
#[inline(always)]
pub unsafe fn issue<
    T: Factor,
    A: Left<T, ROWS, DEPTH>,
    const ROWS: usize,
    const DEPTH: usize,
    const COLS: usize,
    const TRANSPOSED: bool,
>(
    sums: &mut Tile<T::Sum, ROWS, COLS>,
    cols: Range<usize>,
    a: A,
    b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
    adds: bool,
) {
    let (steps, width) = (DEPTH * size_of::<T>() / STEP, const { width::<T>(COLS) });
    // The shuffle tells ptxas that the warp agrees, so that descriptors stay in uniform registers.
    let row = match A::IS_SHARED && ROWS > 64 {
        true => warp::shuffle(thread::rank() as u32 / 128, 0) as usize % 4 * 64,
        false => 0,
    };
    let mut words = [[0; 4]; MOST_STEPS];
    // SAFETY: the caller's promise. Each register is written before the fence, and each instruction
    // has `width / 2` sums.
    unsafe {
        if !A::IS_SHARED {
            each(steps, |step| {
                words[step] = a.words(step);
                each(4, |word| hardware::pin(&mut words[step][word]));
            });
        }
        pin(sums, &cols);
        hardware::fence();
        each(steps, |step| {
            each((cols.end - cols.start) / width, |part| {
                let first = cols.start + part * width;
                let operands = Operands {
                    a_words: words[step],
                    a: a.descriptor(row, step),
                    b: descriptor(b, TRANSPOSED, first, step),
                    adds: adds || step > 0,
                };
                let sums = sums.slots_mut().as_mut_ptr().add(first / 2);
                T::wgmma::<A, COLS, TRANSPOSED>(sums.cast(), operands);
            });
        });
        hardware::commit();
    }
}

/// # Safety
/// The threads that called [`start`] call it together, with the same arguments.
#[inline(always)]
pub unsafe fn finish<T: Factor, const ROWS: usize, const COLS: usize>(
    [sums, apart]: [&mut Tile<T::Sum, ROWS, COLS>; 2],
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if const { T::IS_SUMMED_COARSELY } && adds {
            return add_when_done(sums, apart, last_apart(COLS)..COLS);
        }
        settle(sums);
    }
}

/// Waits for the products that were [issued](issue) into `sums`.
///
/// # Safety
/// All the threads of the block call it together, on `sm_90a`.
#[inline(always)]
pub unsafe fn settle<S: Element, const ROWS: usize, const COLS: usize>(
    sums: &mut Tile<S, ROWS, COLS>,
) {
    // SAFETY: the caller's promise.
    unsafe { hardware::wait() };
    pin(sums, &(0..COLS));
}

/// # Safety
/// As for [`finish`], and the sums are `f32`.
#[inline(always)]
unsafe fn add_when_done<S: Element, const ROWS: usize, const COLS: usize>(
    sums: &mut Tile<S, ROWS, COLS>,
    apart: &mut Tile<S, ROWS, COLS>,
    cols: Range<usize>,
) {
    // SAFETY: the caller's promise, and the tiles have those slots.
    unsafe {
        hardware::wait();
        pin(apart, &cols);
        let to = sums.slots_mut().as_mut_ptr().cast::<f32>();
        let from = apart.slots().as_ptr().cast::<f32>();
        each((cols.end - cols.start) / 2, |index| {
            *to.add(cols.start / 2 + index) += *from.add(cols.start / 2 + index);
        });
    }
}

/// Keeps the compiler from moving a use of these columns' sums across this place.
#[inline(always)]
fn pin<S: Element, const ROWS: usize, const COLS: usize>(
    sums: &mut Tile<S, ROWS, COLS>,
    cols: &Range<usize>,
) {
    const { assert!(size_of::<S>() == 4) };
    let words = sums.slots_mut().as_mut_ptr().cast::<u32>();
    each((cols.end - cols.start) / 2, |index| {
        // SAFETY: each sum is a word, and the tile has those columns.
        hardware::pin(unsafe { &mut *words.add(cols.start / 2 + index) })
    });
}
