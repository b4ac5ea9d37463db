//! The product by `mma.sync` or cooperative matrices, in which each warp takes its own 16 rows.

use half::f16;

use super::{Factor, Left, STEP};
use crate::hardware::mma;
use crate::tile::shared::{PANEL, RUN, Run};
use crate::tile::{Element, SharedTile, Tile, each};
use crate::{hint, sys, thread};

/// # Safety
/// All the threads of a block of the tile's size call it together, on tensor cores that take `T`.
#[inline(always)]
pub unsafe fn multiply<
    T: Factor,
    A: Left<T, ROWS, DEPTH>,
    const ROWS: usize,
    const DEPTH: usize,
    const COLS: usize,
    const TRANSPOSED: bool,
>(
    sums: &mut Tile<T::Sum, ROWS, COLS>,
    a: A,
    b: SharedTile<'_, T, DEPTH, COLS, TRANSPOSED>,
) {
    let sums = sums.slots_mut().as_chunks_mut().0;
    let steps = DEPTH * size_of::<T>() / STEP;
    if const {
        A::IS_SHARED
            && A::IS_K_MAJOR
            && TRANSPOSED
            && (DEPTH * size_of::<T>()).is_multiple_of(PANEL)
    } && sys::tile_arch() == 0
    {
        // Vulkan has no `ldmatrix`. But the depth's order is free, so a lane takes a whole run for two steps.
        for round in 0..steps / 2 {
            hint::unroll::<1>();
            // With every other run, two rows of the swizzle share no bank.
            let index = round / 2 * 8 + thread::rank() % 4 * 2 + round % 2;
            // SAFETY: the caller's promise; the run and each line are in their tiles.
            unsafe {
                let [upper, lower] = a.runs(index);
                each(COLS / 8, |strip| {
                    let b = run(b, (8 * strip) | (thread::rank() % 32 / 4), index);
                    each(2, |step| {
                        let (first, second) = (2 * step, 2 * step + 1);
                        let a = [upper[first], lower[first], upper[second], lower[second]];
                        T::mma(&mut sums[strip], a, [b[first], b[second]]);
                    });
                });
            }
        }
        return;
    }
    // A loop takes fewer registers, but cannot choose among those of a left side.
    let at_once = if const { A::IS_SHARED } { 2 - steps % 2 } else { steps };
    for round in 0..steps / at_once {
        if steps > at_once {
            hint::unroll::<1>();
        }
        // SAFETY: the caller's promise; each step and each line is in its tile.
        each(at_once, |index| unsafe {
            let step = round * at_once + index;
            let a = a.words(step);
            each(COLS.div_ceil(16), |strip| {
                let lines = (COLS - 16 * strip).min(16);
                let b = words::<false, _, _, _, _>(b, 16 * strip, lines, step);
                T::mma(&mut sums[2 * strip], a, [b[0], b[1]]);
                if lines == 16 {
                    T::mma(&mut sums[2 * strip + 1], a, [b[2], b[3]]);
                }
            });
        });
    }
}

/// # Safety
/// The tile has that run, in that row as it is stored.
#[inline(always)]
pub unsafe fn run<T: Element, const ROWS: usize, const COLS: usize, const TRANSPOSED: bool>(
    tile: SharedTile<'_, T, ROWS, COLS, TRANSPOSED>,
    stored_row: usize,
    run: usize,
) -> [u32; 4] {
    // SAFETY: the caller's promise, and any bits are words.
    unsafe { core::mem::transmute::<Run, [u32; 4]>(tile.run(stored_row, run).cast::<Run>().read()) }
}

/// This lane's words of `step` for 8 or 16 `lines` of the result from `first` on, in the order that
/// `mma.sync` takes them. A word is of the first 8 lines or the second, and of one half of the step. The
/// lines alternate if it `IS_LEFT`, and otherwise the halves do.
///
/// # Safety
/// All 32 lanes call it together, and the tile has those lines and that step.
#[inline(always)]
pub unsafe fn words<
    const IS_LEFT: bool,
    T: Element,
    const ROWS: usize,
    const COLS: usize,
    const TRANSPOSED: bool,
>(
    tile: SharedTile<'_, T, ROWS, COLS, TRANSPOSED>,
    first: usize,
    lines: usize,
    step: usize,
) -> [u32; 4] {
    let (lane, per_run) = (thread::rank() % 32, RUN / size_of::<T>());
    // A word's first line, and its run along the depth.
    let place = |word: usize| {
        let (eight, half) = if IS_LEFT { (word % 2, word / 2) } else { (word / 2, word % 2) };
        (first + eight * 8 % lines, 2 * step + half)
    };
    let (is_k_major, mut words) = (IS_LEFT != TRANSPOSED, [0; 4]);
    // SAFETY: the caller's promise. A run is 16 aligned bytes, whatever its type.
    unsafe {
        if const { IS_LEFT != TRANSPOSED || size_of::<T>() == 2 } && sys::tile_arch() > 0 {
            let (line, run) = place(lane / 8);
            return match is_k_major {
                true => mma::load::<f16, false>(&*tile.run(line + lane % 8, run).cast()),
                false => mma::load::<f16, true>(&*tile.run(8 * run + lane % 8, line / 8).cast()),
            };
        }
        // Vulkan has no `ldmatrix`, and CUDA's turns only 16-bit elements.
        each(4, |word| {
            let ((line, run), per_word) = (place(word), per_run / 4);
            // With `|`, the optimiser sees that all but the lane's part is constant.
            let (line, depth) = (line | (lane / 4), (run * per_run) | (lane % 4 * per_word));
            if is_k_major {
                return words[word] = tile.run(line, run).cast::<u32>().add(lane % 4).read();
            }
            let elements = (&raw mut words[word]).cast::<T>();
            each(per_word, |index| {
                let (row, col) =
                    if IS_LEFT { (line, depth | index) } else { (depth | index, line) };
                elements.add(index).write(tile.read(row, col));
            });
        });
    }
    words
}
