//! Kernels as a newcomer writes them, with plain `[]` on their inputs.

use warpsmith_device::prelude::*;

/// `c = a b`, where `a` has `depth` columns.
#[kernel]
pub fn indexed_matmul(a: &[f32], b: &[f32], depth: usize, c: DisjointMatrix<f32>) {
    let cols = c.cols();
    for ((row, col), c) in c {
        let mut sum = 0.0;
        for k in 0..depth {
            sum += a[row * depth + k] * b[k * cols + col];
        }
        *c = sum;
    }
}

/// Transposes through a padded tile of shared memory.
#[kernel(block = [32, 8])]
pub fn indexed_transpose(input: &[f32], output: DisjointMatrix<f32, BlockTiles<32, 32>>) {
    let tile = shared![[f32; 33]; 32];
    let (rows, cols) = (output.cols(), output.rows());
    let Dim3 { x, y, .. } = thread::idx();
    for ((first_col, first_row), output) in output {
        for pass in 0..4 {
            let (row, col) = (first_row + y + 8 * pass, first_col + x);
            if row < rows && col < cols {
                tile[y + 8 * pass][x].set(input[row * cols + col]);
            }
        }
        block::sync();
        for ((row, col), element) in output {
            *element = tile[col][row].get();
        }
        block::sync();
    }
}

/// One step of the five-point average, with the edges held.
#[kernel]
pub fn indexed_stencil(old: &[f32], new: DisjointMatrix<f32>) {
    let (rows, cols) = (new.rows(), new.cols());
    for ((row, col), new) in new {
        let i = row * cols + col;
        *new = if row > 0 && col > 0 && row + 1 < rows && col + 1 < cols {
            0.2 * (old[i] + (old[i - 1] + old[i + 1]) + old[i - cols] + old[i + cols])
        } else {
            old[i]
        };
    }
}
