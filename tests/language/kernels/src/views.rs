use warpsmith_device::Strided;
use warpsmith_device::prelude::*;

use crate::put;

/// Depends on the order of the values as well as on each.
pub fn digest<'a>(values: impl IntoIterator<Item = &'a u32>) -> u32 {
    values.into_iter().fold(1, |hash, &value| hash.wrapping_mul(31) ^ value)
}

#[kernel]
pub fn walks(m: Matrix<u32>, out: Disjoint<[u32; 6]>) {
    let cells = || (0..m.rows()).flat_map(|row| (0..m.cols()).map(move |col| (row, col)));
    put(
        out,
        [
            digest(m.iter_rows().flatten()),
            digest(cells().map(|at| &m[at])),
            digest(cells().map(|(row, col)| &m[row][col])),
            digest(m.iter_columns().flat_map(Strided::iter)),
            digest(m.iter_rows().flatten().rev()),
            digest(m.tiles::<2, 3>().flat_map(|(_, tile)| tile.iter_rows().flatten())),
        ],
    );
}

#[kernel]
pub fn tile_at(m: Matrix<u32>, at: (usize, usize), out: Disjoint<[u32; 4]>) {
    let tile = m.tile(at, 3, 4);
    let corner = m.get(at.0, at.1).copied().unwrap_or(0);
    put(out, [tile.rows() as u32, tile.cols() as u32, tile.iter_rows().flatten().sum(), corner]);
}

#[kernel]
pub fn every_nth(values: &[u32], stride: usize, out: Disjoint<u32>) {
    put(out, digest(Strided::new(values, stride).iter()));
}

#[kernel]
pub fn matmul_views(a: Matrix<f32>, b: Matrix<f32>, c: DisjointMatrix<f32>) {
    for ((row, col), c) in c {
        *c = a.row(row).iter().zip(b.column(col).iter()).map(|(a, b)| a * b).sum();
    }
}

#[kernel]
pub fn matmul_indexed(a: &[f32], b: &[f32], n: usize, c: DisjointMatrix<f32>) {
    for ((row, col), c) in c {
        *c = (0..n).map(|k| a[row * n + k] * b[k * n + col]).sum();
    }
}

/// # Safety
/// Each points at `n * n` elements, and `c` overlaps neither other.
#[kernel]
pub unsafe fn matmul_raw(a: *const f32, b: *const f32, n: usize, c: *mut f32) {
    let Dim3 { x: col, y: row, .. } = thread::global_idx();
    if row < n && col < n {
        // SAFETY: the caller's promise, and each element of `c` has one thread.
        unsafe {
            *c.add(row * n + col) = (0..n).map(|k| *a.add(row * n + k) * *b.add(k * n + col)).sum();
        }
    }
}

/// Copies, with `fill` for what lies past the end of `from`.
#[kernel]
pub fn wide_copy<T: Plain, const N: usize>(from: &[T], fill: T, to: Disjoint<T, Chunks<N>>) {
    for (start, to) in to {
        match start + N <= from.len() && to.len() == N {
            true if start % (2 * N) == 0 => to.store(0, from.load::<N>(start)),
            _ => to.store_clipped(0, from.load_or::<N>(start, fill)),
        }
    }
}

instantiate!(
    wide_copy::<u8, 16>,
    wide_copy::<u8, 4>,
    wide_copy::<u16, 4>,
    wide_copy::<u32, 3>,
    wide_copy::<u32, 4>,
    wide_copy::<u32, 8>,
    wide_copy::<u64, 2>,
);

#[kernel]
pub fn permute(from: &[(u8, u32)], places: &[u32], to: &[Global<(u8, u32)>]) {
    for i in thread::indices(from.len()) {
        let place = &to[places[i] as usize];
        place.set((from[i].0, from[i].1 + place.get().1));
    }
}

/// Reads two runs of 4, passes the first through shared memory, and writes both back elsewhere.
#[kernel(block = 1)]
pub fn move_runs(from: &[u32], [source, target, step]: [usize; 3], to: &[Global<u32>]) {
    let ([first, second], slots) = (from.load_runs_or::<4, 2>(source, step, 999), shared![u32; 8]);
    slots.store(source % 4, first);
    to.store_runs_clipped(target, step, [slots.load(source % 4), second]);
}

/// Reads each tile through its read-only views, and writes what they show over its first row.
#[kernel]
pub fn read_own_tiles(tiles: DisjointMatrix<u32, Tiles<2, 3>>) {
    for (_, mut tile) in tiles {
        let (whole, last) = (digest(tile.as_matrix().iter_rows().flatten()), tile.cols() - 1);
        let column = digest(tile.column_mut(last).as_strided().iter());
        (tile[(0, 0)], tile[(0, 1)]) = (whole, column);
    }
}
