//! The product on ordinary arithmetic units, for every back end.
//!
//! A thread keeps its sums in registers as quads of 4 by 4, so that each 16-byte read of shared
//! memory feeds many multiply-adds. A *k-tile* is the part of a factor that a block multiplies at a
//! time. The next one of each factor travels from global memory to registers, and the next step's
//! operands from shared memory, while this step computes.

use core::marker::PhantomData;

use warpsmith_device::WideCells;
use warpsmith_device::prelude::*;

use super::Layout;
use super::epilogue::Stored;
use super::inputs::Inputs;
use super::sides::{Side, Sides};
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

/// `c = epilogue(a * b)` for each batch.
///
/// # Safety
/// The shapes agree under `layout`, each row is an array, and the launch has one block along x for each tile.
#[kernel(block = L::THREADS, min_blocks = L::MIN_BLOCKS)]
pub unsafe fn gemm<T: Float, O: Float, S: Sides<E>, E: Plain, L: Tiling>(
    a: Tensor<T, 3>,
    b: Tensor<T, 3>,
    layout: Layout,
    epilogue: E,
    side: &[f32],
    first: Tensor<<S::A as Side>::Element, 3>,
    second: Tensor<<S::B as Side>::Element, 3>,
    third: Tensor<<S::C as Side>::Element, 3>,
    mut c: DisjointTensor<O, 3>,
) {
    let [_, rows, cols] = c.shape();
    let tiles = (rows.div_ceil(L::ROWS) as u32, cols.div_ceil(L::COLS) as u32);
    let (index, count) = (block::idx().x as u32, (tiles.0 * tiles.1).max(1));
    let (batch, (down, across)) = ((index / count) as usize, tile_position(index % count, tiles));
    let (top, left) = (down as usize * L::ROWS, across as usize * L::COLS);
    let mut remaining = a.shape()[if layout.a_k_major { 2 } else { 1 }];
    let mut a = Loader::<T, L>::new(a, batch, layout.a_k_major, top, L::ROWS);
    let mut b = Loader::<T, L>::new(b, batch, layout.b_k_major, left, L::COLS);
    let is_inside = a.is_inside & b.is_inside;

    // Lanes 1 apart share their columns and lanes 2 apart their rows, which halves a read's cost.
    let (group, lane) = (thread::rank() / 32, thread::rank() % 32);
    let row = group / L::GROUPS.1 * 16 * L::QUADS.0 + (lane / 16 * 2 + lane % 2) * 4;
    let col = group % L::GROUPS.1 * 32 * L::QUADS.1 + lane / 2 % 8 * 4;

    let stages = shared![f32; ..];
    let (stages, b_start) = (&stages[..2 * L::STAGE], L::DEPTH * (L::ROWS + PADDING));
    let stage = |is_odd: bool| &stages[usize::from(is_odd) * L::STAGE..][..L::STAGE];
    a.fetch_edge(remaining);
    b.fetch_edge(remaining);
    a.deliver(stage(false));
    b.deliver(&stage(false)[b_start..]);

    // Each step multiplies what the one before has read, so even the barrier has work behind it.
    let mut sums = [[[[0.0; 4]; MOST]; 4]; MOST];
    let (mut ready, mut is_odd) = ([[[0.0; 4]; MOST]; 2], false);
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
            let a = read(stage(is_odd), step * (L::ROWS + PADDING) + row, 16, L::QUADS.0);
            let b = read(stage(is_odd), b_start + step * (L::COLS + PADDING) + col, 32, L::QUADS.1);
            accumulate::<L>(&mut sums, &core::mem::replace(&mut ready, [a, b]));
        }
        is_odd = !is_odd;
        a.deliver(stage(is_odd));
        b.deliver(&stage(is_odd)[b_start..]);
    }
    accumulate::<L>(&mut sums, &ready);

    let inputs = Inputs::<S, E> { epilogue, side, first, second, third };
    for i in 0..4 * L::QUADS.0 {
        hint::unroll_fully();
        for (j, &quad) in sums[i / 4][i % 4][..L::QUADS.1].iter().enumerate() {
            hint::unroll_fully();
            let place = [batch, top + row + i / 4 * 16 + i % 4, left + col + j * 32];
            // SAFETY: each thread of each block has its own elements.
            unsafe { store(&mut c, &inputs, place, quad) };
        }
    }
}

/// The row and column of tile `index` among `rows` by `cols`. Tiles go in bands of 8 rows, column
/// by column and back again, so that those in flight together share their factors in the L2 cache.
#[inline(always)]
fn tile_position(index: u32, (rows, cols): (u32, u32)) -> (u32, u32) {
    const BAND: u32 = 8;
    let band = index / BAND / cols.max(1);
    let (within, height) = (index - band * BAND * cols, (rows - band * BAND).clamp(1, BAND));
    let col = within / height;
    (band * BAND + within % height, if band.is_multiple_of(2) { col } else { cols - 1 - col })
}

/// Finishes and stores the sums for four neighbours, as far as they lie in the result.
///
/// # Safety
/// `c` has that batch, its rows are arrays, and no other thread uses these elements.
#[inline(always)]
unsafe fn store<O: Float, S: Sides<E>, E: Plain>(
    c: &mut DisjointTensor<O, 3>,
    inputs: &Inputs<S, E>,
    [batch, row, col]: [usize; 3],
    sums: [f32; 4],
) {
    let ([_, rows, cols], [step, down, _]) = (c.shape(), c.strides());
    if row >= rows || col >= cols {
        return;
    }
    // SAFETY: the elements exist; the rest is the caller's promise.
    let run = unsafe {
        let first = c.as_mut_ptr().add(batch * step + row * down + col);
        core::slice::from_raw_parts_mut(first, 4.min(cols - col))
    };
    let mut values = [O::narrow(0.0); 4];
    for (i, value) in values.iter_mut().enumerate() {
        hint::unroll_fully();
        let finish = |stored| inputs.apply_at([batch, row, col + i], sums[i], Stored::new(stored));
        *value = O::narrow(run.get(i).map_or(sums[i], finish));
    }
    run.store_clipped(0, values);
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
    fn new(all: Tensor<T, 3>, batch: usize, is_k_major: bool, start: usize, side: usize) -> Self {
        let (rank, [_, rows, cols], [step, stride, _]) =
            (thread::rank(), all.shape(), all.strides());
        let first = all.as_ptr().wrapping_add(batch.wrapping_mul(step));
        let (depth, place, offset, lines, k_tile_step, end) = if is_k_major {
            let (place, depth) = (rank / (L::DEPTH / 4), rank % (L::DEPTH / 4) * 4);
            let lines = L::THREADS * 4 / L::DEPTH;
            (depth, place, (start + place) * stride + depth, lines, L::DEPTH, rows)
        } else {
            let (depth, place) = (rank / (side / 4), rank % (side / 4) * 4);
            let lines = L::THREADS * 4 / side;
            (depth, place, depth * stride + start + place, lines, L::DEPTH * stride, cols)
        };
        let is_aligned = ((first.addr() / size_of::<T>()) | stride).is_multiple_of(4);
        Self {
            next: first.wrapping_add(offset),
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
