use warpsmith_device::prelude::*;

use crate::put;

#[kernel]
pub fn add_one(values: Disjoint<u32>) {
    for (_, value) in values {
        *value += 1;
    }
}

fn axes(Dim3 { x, y, z }: Dim3) -> [u32; 3] {
    [x as u32, y as u32, z as u32]
}

#[kernel]
pub fn positions(out: Disjoint<[[u32; 3]; 7]>) {
    let [thread, block, global] = [thread::idx(), block::idx(), thread::global_idx()].map(axes);
    let ranks = axes(Dim3 { x: thread::rank(), y: block::rank(), z: thread::index() });
    let sizes = axes(Dim3 { x: block::size(), y: grid::size(), z: thread::count() });
    put(out, [thread, block, global, axes(block::dim()), axes(grid::dim()), ranks, sizes]);
}

#[kernel(block = [8, 4])]
pub fn fixed(out: Disjoint<[u32; 3]>) {
    put(out, axes(block::dim()));
}

#[kernel(max_threads = 64, min_blocks = 2)]
pub fn bounded(out: Disjoint<u32>) {
    put(out, block::size() as u32);
}
