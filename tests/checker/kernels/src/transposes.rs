//! Three ways to transpose a square matrix, with three patterns of access.

use warpsmith_device::prelude::*;

/// Reads rows and writes columns.
#[kernel(block = [32, 8])]
pub fn naive(n: usize, input: &[f32], out: &[Global<f32>]) {
    let Dim3 { x, y, .. } = thread::global_idx();
    out[x * n + y].set(input[y * n + x]);
}

/// Goes through a tile in shared memory, whose rows are `WIDTH` elements apart.
#[kernel(block = [32, 8])]
pub fn tiled<const WIDTH: usize>(n: usize, input: &[f32], out: &[Global<f32>]) {
    let tile = shared![[f32; WIDTH]; 32];
    let (Dim3 { x, y, .. }, left, top) = (thread::idx(), 32 * block::idx().x, 32 * block::idx().y);
    for row in (y..32).step_by(8) {
        tile[row][x].set(input[(top + row) * n + left + x]);
    }
    block::sync();
    for row in (y..32).step_by(8) {
        out[(left + row) * n + top + x].set(tile[x][row].get());
    }
}

instantiate!(tiled::<32>, tiled::<33>);
