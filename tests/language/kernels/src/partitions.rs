//! Each kernel marks every element that it is given, by the position that it is told.

use warpsmith_device::prelude::*;

/// Counts the visits to each element, since a race could hide a second plain write.
type Visits<'a> = &'a [Atomic<u32>];

fn mark(element: &mut u32, index: usize, visits: Visits) {
    *element += index as u32 + 1;
    visits[index].fetch_add(1, Ordering::Relaxed);
}

fn mark_all<'a>(run: impl IntoIterator<Item = &'a mut u32>, start: usize, visits: Visits) {
    for (i, element) in run.into_iter().enumerate() {
        mark(element, start + i, visits);
    }
}

#[kernel]
pub fn elements(out: Disjoint<u32>, visits: Visits) {
    for (i, element) in out {
        mark(element, i, visits);
    }
}

#[kernel]
pub fn chunks(out: Disjoint<u32, Chunks<3>>, visits: Visits) {
    for (start, chunk) in out {
        mark_all(chunk, start, visits);
    }
}

#[kernel]
pub fn per_block(out: Disjoint<u32, PerBlock>, visits: Visits) {
    for (i, element) in out {
        mark(element, i, visits);
    }
}

#[kernel]
pub fn block_chunks(out: Disjoint<u32, BlockChunks<50>>, visits: Visits) {
    for (start, chunk) in out {
        block::sync();
        for (i, element) in chunk {
            mark(element, start + i, visits);
        }
    }
}

#[kernel]
pub fn block_chunks_of_chunks(out: Disjoint<u32, BlockChunks<50, Chunks<4>>>, visits: Visits) {
    for (start, chunk) in out {
        for (i, chunk) in chunk {
            mark_all(chunk, start + i, visits);
        }
    }
}

#[kernel]
pub fn two_passes(mut out: Disjoint<u32>, visits: Visits) {
    for (_, element) in out.iter_mut() {
        *element += 7;
    }
    for (i, element) in out {
        *element -= 7;
        mark(element, i, visits);
    }
}

/// Two outputs whose lengths differ share one launch.
#[kernel]
pub fn first_only(mut short: Disjoint<u32>, long: Disjoint<u32>) {
    if let Some((i, element)) = short.mine() {
        *element += i as u32 + 1;
    }
    for (i, element) in long {
        *element += i as u32 + 1;
    }
}

#[kernel]
pub fn cells(out: DisjointMatrix<u32>, visits: Visits) {
    let cols = out.cols();
    for ((row, col), element) in out {
        mark(element, row * cols + col, visits);
    }
}

#[kernel]
pub fn rows(out: DisjointMatrix<u32, Rows>, visits: Visits) {
    let cols = out.cols();
    for (row, elements) in out {
        mark_all(elements, row * cols, visits);
    }
}

#[kernel]
pub fn columns(out: DisjointMatrix<u32, Columns>, visits: Visits) {
    let cols = out.cols();
    for (col, mut column) in out {
        for (row, element) in column.iter_mut().enumerate() {
            mark(element, row * cols + col, visits);
        }
    }
}

#[kernel]
pub fn tiles(out: DisjointMatrix<u32, Tiles<2, 3>>, visits: Visits) {
    let cols = out.cols();
    for ((top, left), mut tile) in out {
        for (row, elements) in tile.iter_rows_mut().enumerate() {
            mark_all(elements, (top + row) * cols + left, visits);
        }
    }
}

#[kernel]
pub fn warp_rows(out: DisjointMatrix<u32, WarpRows>, visits: Visits) {
    let cols = out.cols();
    for (row, elements) in out {
        warp::sync();
        for (col, element) in elements {
            mark(element, row * cols + col, visits);
        }
    }
}

#[kernel]
pub fn block_rows(out: DisjointMatrix<u32, BlockRows<Chunks<2>>>, visits: Visits) {
    let cols = out.cols();
    for (row, chunks) in out {
        block::sync();
        for (col, chunk) in chunks {
            mark_all(chunk, row * cols + col, visits);
        }
    }
}

#[kernel]
pub fn block_tiles(out: DisjointMatrix<u32, BlockTiles<5, 8>>, visits: Visits) {
    let cols = out.cols();
    for ((top, left), tile) in out {
        block::sync();
        for ((row, col), element) in tile {
            mark(element, (top + row) * cols + left + col, visits);
        }
    }
}

#[kernel]
pub fn block_tiles_of_tiles(
    out: DisjointMatrix<u32, BlockTiles<5, 8, Tiles<2, 3>>>,
    visits: Visits,
) {
    let cols = out.cols();
    for ((top, left), tiles) in out {
        for ((down, across), mut tile) in tiles {
            for row in 0..tile.rows() {
                for col in 0..tile.cols() {
                    let index = (top + down + row) * cols + left + across + col;
                    mark(&mut tile[(row, col)], index, visits);
                }
            }
        }
    }
}

#[kernel]
pub fn block_tiles_of_warp_rows(
    out: DisjointMatrix<u32, BlockTiles<5, 8, WarpRows<PerBlock>>>,
    visits: Visits,
) {
    let cols = out.cols();
    for ((top, left), rows) in out {
        for (row, elements) in rows {
            for (col, element) in elements {
                mark(element, (top + row) * cols + left + col, visits);
            }
        }
    }
}

/// The same partitions through `mine()`, at every level.
pub mod mine {
    use super::*;

    #[kernel]
    pub fn elements(mut out: Disjoint<u32>, visits: Visits) {
        out.mine().into_iter().for_each(|(i, element)| mark(element, i, visits));
    }

    #[kernel(cooperative)]
    pub fn cooperative(mut out: Disjoint<u32>, visits: Visits) {
        out.mine().into_iter().for_each(|(i, element)| mark(element, i, visits));
        grid::sync();
    }

    #[kernel]
    pub fn per_block(mut out: Disjoint<u32, PerBlock>, visits: Visits) {
        out.mine().into_iter().for_each(|(i, element)| mark(element, i, visits));
    }

    #[kernel]
    pub fn block_chunks(mut out: Disjoint<u32, BlockChunks<50, Chunks<4>>>, visits: Visits) {
        let Some((start, mut chunks)) = out.mine() else { return };
        chunks.mine().into_iter().for_each(|(i, chunk)| mark_all(chunk, start + i, visits));
    }

    /// Marks by the thread's own number, which in a launch along one axis is its element's.
    #[kernel]
    pub fn cells(mut out: DisjointMatrix<u32>, visits: Visits) {
        out.mine().into_iter().for_each(|(_, element)| mark(element, thread::index(), visits));
    }

    #[kernel]
    pub fn columns(mut out: DisjointMatrix<u32, Columns>, visits: Visits) {
        let cols = out.cols();
        let Some((col, mut column)) = out.mine() else { return };
        (0..column.len()).for_each(|row| mark(&mut column[row], row * cols + col, visits));
    }

    #[kernel]
    pub fn tiles(mut out: DisjointMatrix<u32, Tiles<2, 3>>, visits: Visits) {
        let cols = out.cols();
        let Some(((top, left), mut tile)) = out.mine() else { return };
        for (row, elements) in tile.iter_rows_mut().enumerate() {
            mark_all(elements, (top + row) * cols + left, visits);
        }
    }

    #[kernel]
    pub fn warp_rows(mut out: DisjointMatrix<u32, WarpRows>, visits: Visits) {
        let cols = out.cols();
        let Some((row, mut elements)) = out.mine() else { return };
        elements.mine().into_iter().for_each(|(col, it)| mark(it, row * cols + col, visits));
    }

    #[kernel]
    pub fn block_tiles(mut out: DisjointMatrix<u32, BlockTiles<5, 8>>, visits: Visits) {
        let cols = out.cols();
        let Some(((top, left), mut tile)) = out.mine() else { return };
        let Some(((row, col), element)) = tile.mine() else { return };
        mark(element, (top + row) * cols + left + col, visits);
    }
}
