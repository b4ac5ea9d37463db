//! Two `&mut` to one element.

use warpsmith_device::prelude::*;

#[kernel]
fn twice(mut out: Disjoint<u32>) {
    let (first, second) = (out.mine(), out.mine());
    drop((first, second));
}

#[kernel]
fn moved(out: Disjoint<u32, BlockChunks<8>>) {
    for (_, chunk) in out {
        chunk.into_iter().zip(chunk).count();
    }
}

#[kernel]
fn crossed(out: DisjointMatrix<u32, Tiles<2, 2>>) {
    for (_, mut tile) in out {
        let (row, column) = (tile.row_mut(0), tile.column_mut(0));
        drop((row, column));
    }
}

fn main() {}
