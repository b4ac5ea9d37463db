//! The kernels that the checker is timed on. `python/simulator.py` has the same for Numba.

use warpsmith_device::prelude::*;

/// The side of a tile.
pub const TILE: usize = 16;
/// The threads in a block of the reduction.
pub const THREADS: usize = 256;

/// Multiplies `a`, which has `k` columns, by `b`. All sizes are multiples of [`TILE`].
#[kernel(block = [TILE, TILE])]
pub fn matmul(k: usize, a: &[f32], b: &[f32], c: &[Global<f32>]) {
    let (tile_a, tile_b) = (shared![[f32; TILE]; TILE], shared![[f32; TILE]; TILE]);
    let (Dim3 { x, y, .. }, Dim3 { x: col, y: row, .. }) = (thread::idx(), thread::global_idx());
    let (cols, mut sum) = (grid::dim().x * TILE, 0.0);
    for start in (0..k).step_by(TILE) {
        tile_a[y][x].set(a[row * k + start + x]);
        tile_b[y][x].set(b[(start + y) * cols + col]);
        block::sync();
        for (a, row_b) in tile_a[y].iter().zip(tile_b) {
            sum += a.get() * row_b[x].get();
        }
        block::sync();
    }
    c[row * cols + col].set(sum);
}

/// Sums each block's part of `numbers` in a tree.
#[kernel(block = THREADS)]
pub fn reduce(numbers: &[f32], totals: &[Global<f32>]) {
    let (sums, t) = (shared![f32; THREADS], thread::rank());
    sums[t].set(numbers[thread::index()]);
    block::sync();
    for level in (0..THREADS.ilog2()).rev() {
        if t < 1 << level {
            sums[t].set(sums[t].get() + sums[t + (1 << level)].get());
        }
        block::sync();
    }
    if t == 0 {
        totals[block::rank()].set(sums[0].get());
    }
}
