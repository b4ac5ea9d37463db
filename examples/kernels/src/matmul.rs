//! The kernel of `matmul`.

use warpsmith_device::prelude::*;

/// The side of the square of `c` that a block computes, with a thread for each element.
const TILE: usize = 16;

/// Sets `c` to the product of `a` and `b`, which may have any size.
#[kernel(block = [TILE, TILE])]
pub fn matmul(a: Matrix<f32>, b: Matrix<f32>, c: DisjointMatrix<f32, BlockTiles<TILE, TILE>>) {
    let a_tile = shared![[f32; TILE]; TILE];
    let b_tile = shared![[f32; TILE]; TILE];
    let Dim3 { x, y, .. } = thread::idx();

    // All threads of a block get the same tiles, so they all meet at the barriers.
    for ((top, left), c_tile) in c {
        let mut sum = 0.0;
        for start in (0..a.cols()).step_by(TILE) {
            // Each thread fetches one element of either input, which then serves `TILE` threads.
            a_tile[y][x].set(a.get(top + y, start + x).copied().unwrap_or(0.0));
            b_tile[y][x].set(b.get(start + y, left + x).copied().unwrap_or(0.0));
            block::sync();
            for k in 0..TILE {
                sum += a_tile[y][k].get() * b_tile[k][x].get();
            }
            block::sync();
        }
        // This thread's element of the tile; beyond the matrix's edge there is none.
        for (_, element) in c_tile {
            *element = sum;
        }
    }
}
