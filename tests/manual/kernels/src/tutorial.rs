use warpsmith_device::prelude::*;

#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Disjoint<f32>) {
    for (i, sum) in sum {
        *sum = a[i] + b[i];
    }
}

#[kernel]
pub fn matmul(a: Matrix<f32>, b: Matrix<f32>, c: DisjointMatrix<f32>) {
    for ((row, col), c) in c {
        *c = a.row(row).iter().zip(b.column(col).iter()).map(|(a, b)| a * b).sum();
    }
}

#[kernel(block = [TILE, TILE])]
pub fn tiled<const TILE: usize>(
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
            for k in 0..TILE {
                sum += a_tile[y][k].get() * b_tile[k][x].get();
            }
            block::sync();
        }
        for (_, c) in c {
            *c = sum;
        }
    }
}

instantiate!(tiled::<16>, tiled::<32>);
