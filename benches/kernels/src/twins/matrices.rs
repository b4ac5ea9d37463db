use warpsmith_device::prelude::*;

const TILE: usize = 32;

/// Transposes through a padded tile of shared memory.
#[kernel(block = [TILE, 8])]
pub fn transpose(input: Matrix<f32>, output: DisjointMatrix<f32, BlockTiles<TILE, TILE>>) {
    let tile = shared![[f32; TILE + 1]; TILE];
    let Dim3 { x, y, .. } = thread::idx();
    for ((row, col), output) in output {
        for pass in 0..TILE / 8 {
            if let Some(&value) = input.get(col + y + 8 * pass, row + x) {
                tile[y + 8 * pass][x].set(value);
            }
        }
        block::sync();
        for ((row, col), element) in output {
            *element = tile[col][row].get();
        }
        block::sync();
    }
}

/// `c = a b`, one dot product to a thread.
#[kernel(block = [32, 8])]
pub fn matmul_naive(a: Matrix<f32>, b: Matrix<f32>, c: DisjointMatrix<f32>) {
    for ((row, col), c) in c {
        *c = a.row(row).iter().zip(b.column(col).iter()).fold(0.0, |sum, (a, b)| sum + a * b);
    }
}

/// `c = a b`, through tiles of shared memory.
#[kernel(block = [TILE, TILE])]
pub fn matmul_tiled(
    a: Matrix<f32>,
    b: Matrix<f32>,
    c: DisjointMatrix<f32, BlockTiles<TILE, TILE>>,
) {
    let a_tile = shared![[f32; TILE]; TILE];
    let b_tile = shared![[f32; TILE]; TILE];
    let Dim3 { x, y, .. } = thread::idx();
    for ((row, col), c) in c {
        let mut sum = 0.0;
        for start in (0..a.cols()).step_by(TILE) {
            a_tile[y][x].set(a.get(row + y, start + x).copied().unwrap_or(0.0));
            b_tile[y][x].set(b.get(start + y, col + x).copied().unwrap_or(0.0));
            block::sync();
            for (a, b_row) in a_tile[y].iter().zip(b_tile) {
                sum += a.get() * b_row[x].get();
            }
            block::sync();
        }
        for (_, c) in c {
            *c = sum;
        }
    }
}

/// One step of the five-point average, with the edges held.
#[kernel(block = [32, 8])]
pub fn stencil(old: Matrix<f32>, new: DisjointMatrix<f32>) {
    for ((row, col), new) in new {
        let inside = row > 0 && col > 0 && row + 1 < old.rows() && col + 1 < old.cols();
        *new = if inside {
            let beside = old[(row, col - 1)] + old[(row, col + 1)];
            0.2 * (old[(row, col)] + beside + old[(row - 1, col)] + old[(row + 1, col)])
        } else {
            old[(row, col)]
        };
    }
}
