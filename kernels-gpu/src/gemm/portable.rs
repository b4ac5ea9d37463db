//! The product on ordinary arithmetic units, for every back end.
//!
//! A thread keeps its sums in registers as quads of 4 by 4, so that each 16-byte read of shared
//! memory feeds many multiply-adds. A *k-tile* is the part of a factor that a block multiplies at a
//! time. The next one of each factor travels from global memory to registers, and the next step's
//! operands from shared memory, while this step computes.

use core::marker::PhantomData;

use warpsmith_device::WideCells;
use warpsmith_device::prelude::*;

use super::epilogue::Output;
use super::{Epilogue, Layout, tile_position};
use crate::float::{Float, aligned_run};

/// How a block's tile is shared out. A group of 32 threads is 4 down by 8 across.
pub trait Tiling: 'static {
    /// The groups down and across the tile.
    const GROUPS: (usize, usize);
    /// Each thread's quads, down and across; at most 4 each.
    const QUADS: (usize, usize);
    /// The depth of one k-tile.
    const DEPTH: usize;
    /// The blocks that should fit on a multiprocessor.
    const MIN_BLOCKS: usize;

    /// The threads in a block.
    const THREADS: usize = 32 * Self::GROUPS.0 * Self::GROUPS.1;
    /// The rows of a tile.
    const ROWS: usize = 16 * Self::GROUPS.0 * Self::QUADS.0;
    /// The columns of a tile.
    const COLS: usize = 32 * Self::GROUPS.1 * Self::QUADS.1;
    /// The values in one stage: a k-tile of each factor.
    const STAGE: usize = Self::DEPTH * (Self::ROWS + Self::COLS + 2 * PADDING);
    /// The dynamic shared memory of a block.
    const SHARED_BYTES: usize = 2 * Self::STAGE * size_of::<f32>();
}

/// 64 by 64: the least code, for 16-bit factors where there are no tensor cores.
pub enum Small {}

impl Tiling for Small {
    const GROUPS: (usize, usize) = (2, 2);
    const QUADS: (usize, usize) = (2, 1);
    const DEPTH: usize = 16;
    const MIN_BLOCKS: usize = 4;
}

/// 64 by 128: enough blocks to fill a device with a small result, and k-tiles deep enough to hide
/// their loads from a block that has a multiprocessor to itself.
pub enum Medium {}

impl Tiling for Medium {
    const GROUPS: (usize, usize) = (2, 2);
    const QUADS: (usize, usize) = (2, 2);
    const DEPTH: usize = 16;
    const MIN_BLOCKS: usize = 3;
}

/// 128 by 128. With 64 sums to a thread, 16 warps fit on a multiprocessor, which hides the barrier
/// better than 8 warps with 128 sums do.
pub enum Large {}

impl Tiling for Large {
    const GROUPS: (usize, usize) = (4, 2);
    const QUADS: (usize, usize) = (2, 2);
    const DEPTH: usize = 8;
    const MIN_BLOCKS: usize = 2;
}

/// Spreads the stores of a transposed k-tile over the banks.
const PADDING: usize = 4;

/// Arrays have room for the most quads that a tiling may use; the rest is never touched.
const MOST: usize = 4;
type Quads = [[f32; 4]; MOST];

/// `c = epilogue(a * b)`.
///
/// # Safety
/// The shapes agree under `layout`, and the launch has one block along x for each tile.
#[kernel(block = L::THREADS, min_blocks = L::MIN_BLOCKS)]
pub unsafe fn gemm<T: Float, O: Float, E: Epilogue, L: Tiling>(
    a: Matrix<T>,
    b: Matrix<T>,
    layout: Layout,
    c: DisjointMatrix<O>,
    epilogue: E,
    side: &[f32],
) {
    let c = Output::new(c, epilogue, side);
    let tiles = (c.rows.div_ceil(L::ROWS) as u32, c.cols.div_ceil(L::COLS) as u32);
    let (down, across) = tile_position(block::idx().x as u32, tiles.0, tiles.1);
    let (top, left) = (down as usize * L::ROWS, across as usize * L::COLS);
    let mut remaining = if layout.a_k_major { a.cols() } else { a.rows() };
    let mut a = Loader::<T, L>::new(a, layout.a_k_major, top, L::ROWS);
    let mut b = Loader::<T, L>::new(b, layout.b_k_major, left, L::COLS);
    let is_inside = a.is_inside & b.is_inside;

    // Lanes 1 apart share their columns and lanes 2 apart their rows, which halves a read's cost.
    let (group, lane) = (thread::rank() / 32, thread::rank() % 32);
    let row = group / L::GROUPS.1 * 16 * L::QUADS.0 + (lane / 16 * 2 + lane % 2) * 4;
    let col = group % L::GROUPS.1 * 32 * L::QUADS.1 + lane / 2 % 8 * 4;

    let stages = shared![f32; ..];
    let (stages, b_start) = (&stages[..2 * L::STAGE], L::DEPTH * (L::ROWS + PADDING));
    let stage = |second: bool| &stages[usize::from(second) * L::STAGE..][..L::STAGE];
    a.fetch_edge(remaining);
    b.fetch_edge(remaining);
    a.deliver(stage(false));
    b.deliver(&stage(false)[b_start..]);

    // Each step multiplies what the one before has read, so even the barrier has work behind it.
    let mut sums = [[[[0.0; 4]; MOST]; 4]; MOST];
    let (mut ready, mut second) = ([[[0.0; 4]; MOST]; 2], false);
    while remaining > 0 {
        hint::unroll::<1>();
        remaining = remaining.saturating_sub(L::DEPTH);
        if is_inside & (remaining >= L::DEPTH) {
            a.fetch();
            b.fetch();
        } else {
            a.fetch_edge(remaining);
            b.fetch_edge(remaining);
        }
        block::sync();
        for step in 0..L::DEPTH {
            hint::unroll_fully();
            let a = read(stage(second), step * (L::ROWS + PADDING) + row, 16, L::QUADS.0);
            let b = read(stage(second), b_start + step * (L::COLS + PADDING) + col, 32, L::QUADS.1);
            accumulate::<L>(&mut sums, &core::mem::replace(&mut ready, [a, b]));
        }
        second = !second;
        a.deliver(stage(second));
        b.deliver(&stage(second)[b_start..]);
    }
    accumulate::<L>(&mut sums, &ready);

    for i in 0..4 * L::QUADS.0 {
        hint::unroll_fully();
        for (j, &quad) in sums[i / 4][i % 4][..L::QUADS.1].iter().enumerate() {
            hint::unroll_fully();
            // SAFETY: each thread of each block has its own elements.
            unsafe { c.store(top + row + i / 4 * 16 + i % 4, left + col + j * 32, quad) };
        }
    }
}

/// Reads `count` runs of four values, `distance` apart.
#[inline(always)]
fn read(stage: &[Shared<f32>], start: usize, distance: usize, count: usize) -> Quads {
    let mut quads = [[0.0; 4]; MOST];
    for (i, quad) in quads[..count].iter_mut().enumerate() {
        hint::unroll_fully();
        // SAFETY: the run is in the stage, and rows, columns and pitches are multiples of 4.
        *quad = unsafe { aligned_run(stage.as_ptr().add(start + i * distance)) }.load(0);
    }
    quads
}

/// Adds an outer product. Going back and forth lets each instruction reuse an operand of the last.
#[inline(always)]
fn accumulate<L: Tiling>(sums: &mut [[Quads; 4]; MOST], [a, b]: &[Quads; 2]) {
    let cols = 4 * L::QUADS.1;
    for i in 0..4 * L::QUADS.0 {
        hint::unroll_fully();
        for turn in 0..cols {
            hint::unroll_fully();
            let j = if i % 2 == 0 { turn } else { cols - 1 - turn };
            sums[i / 4][i % 4][j / 4][j % 4] += a[i / 4][i % 4] * b[j / 4][j % 4];
        }
    }
}

/// One thread's part in bringing a factor to shared memory, where the depth runs down the k-tile.
/// It takes runs of four along the stored rows, which it calls lines.
struct Loader<T, L> {
    /// This thread's first run of the next k-tile.
    next: *const T,
    /// The elements to its next run in the k-tile, and to the same run of the next k-tile.
    run_step: usize,
    k_tile_step: usize,
    is_k_major: bool,
    /// The tile's rows or columns, and how many of them exist.
    side: usize,
    extent: u32,
    /// Where the first run lies in the k-tile.
    depth: u32,
    place: u32,
    /// Whether all runs are aligned, and none crosses the side's end.
    is_inside: bool,
    runs: Quads,
    tiling: PhantomData<L>,
}

impl<T: Float, L: Tiling> Loader<T, L> {
    #[inline(always)]
    fn new(matrix: Matrix<T>, is_k_major: bool, start: usize, side: usize) -> Self {
        let (rank, stride) = (thread::rank(), matrix.stride());
        let (depth, place, offset, lines, k_tile_step, end) = if is_k_major {
            let (place, depth) = (rank / (L::DEPTH / 4), rank % (L::DEPTH / 4) * 4);
            let lines = L::THREADS * 4 / L::DEPTH;
            (depth, place, (start + place) * stride + depth, lines, L::DEPTH, matrix.rows())
        } else {
            let (depth, place) = (rank / (side / 4), rank % (side / 4) * 4);
            let lines = L::THREADS * 4 / side;
            (depth, place, depth * stride + start + place, lines, L::DEPTH * stride, matrix.cols())
        };
        let is_aligned = ((matrix.as_ptr().addr() / size_of::<T>()) | stride).is_multiple_of(4);
        Self {
            next: matrix.as_ptr().wrapping_add(offset),
            run_step: lines * stride,
            k_tile_step,
            is_k_major,
            side,
            extent: side.min(end - start) as u32,
            depth: depth as u32,
            place: place as u32,
            is_inside: is_aligned & (end - start >= side),
            runs: [[0.0; 4]; MOST],
            tiling: PhantomData,
        }
    }

    #[inline(always)]
    fn count(&self) -> usize {
        self.side * L::DEPTH / 4 / L::THREADS
    }

    /// Starts to load a whole k-tile of a tile that `is_inside`.
    #[inline(always)]
    fn fetch(&mut self) {
        for i in 0..self.count() {
            hint::unroll_fully();
            // SAFETY: the run exists, and is aligned to its size.
            let [a, b, c, d] = unsafe { aligned_run(self.next.add(i * self.run_step)) }.load(0);
            self.runs[i] = [a.widen(), b.widen(), c.widen(), d.widen()];
        }
        self.next = self.next.wrapping_add(self.k_tile_step);
    }

    /// Starts to load a k-tile, with zeros outside the matrix, of which `remaining` depth is left.
    #[inline(always)]
    fn fetch_edge(&mut self, remaining: usize) {
        let depth_left = remaining.min(L::DEPTH) as i32 - self.depth as i32;
        let side_left = self.extent as i32 - self.place as i32;
        let (lines_left, line_step, run_left) = match self.is_k_major {
            true => (side_left, L::THREADS * 4 / L::DEPTH, depth_left),
            false => (depth_left, L::THREADS * 4 / self.side, side_left),
        };
        for i in 0..self.count() {
            hint::unroll_fully();
            let len = if ((i * line_step) as i32) < lines_left { run_left } else { 0 };
            let run = self.next.wrapping_add(i * self.run_step);
            for (j, value) in self.runs[i].iter_mut().enumerate() {
                hint::unroll_fully();
                // SAFETY: the element exists.
                *value = if (j as i32) < len { unsafe { run.add(j).read() }.widen() } else { 0.0 };
            }
        }
        self.next = self.next.wrapping_add(self.k_tile_step);
    }

    /// Stores what was fetched.
    #[inline(always)]
    fn deliver(&self, k_tile: &[Shared<f32>]) {
        let pitch = self.side + PADDING;
        let first = self.depth as usize * pitch + self.place as usize;
        // SAFETY: the runs of the block's threads make up the k-tile, and no more.
        let from = |offset: usize| unsafe { k_tile.get_unchecked(first + offset..) };
        if self.is_k_major {
            for i in 0..4 * self.count() {
                hint::unroll_fully();
                let cells = from(i / 4 * (L::THREADS * 4 / L::DEPTH) + i % 4 * pitch);
                // SAFETY: as above.
                unsafe { cells.get_unchecked(0) }.set(self.runs[i / 4][i % 4]);
            }
        } else {
            for i in 0..self.count() {
                hint::unroll_fully();
                let cells = from(i * (L::THREADS * 4 / self.side) * pitch);
                // SAFETY: as above, and places and pitches are multiples of 4.
                let cells = unsafe { aligned_run(cells.as_ptr()) };
                cells.store(0, self.runs[i]);
            }
        }
    }
}
