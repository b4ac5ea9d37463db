use warpsmith_device::prelude::*;

use crate::put;

pub const FILE: &str = file!();

#[kernel]
pub fn unwrap(values: &[u32], index: usize, out: Disjoint<u32>) {
    put(out, *values.get(index).unwrap());
}

pub const BAD_ROW_LINE: u32 = line!() + 3;
#[kernel]
pub fn bad_row(block: usize, thread: usize) {
    assert!((block::rank(), thread::rank()) != (block, thread), "bad row");
}

pub const GATHER_LINE: u32 = line!() + 4;
#[kernel]
pub fn gather(values: &[u32], indices: &[u32], out: Disjoint<u32>) {
    for (i, out) in out {
        *out = values[indices[i] as usize];
    }
}

#[kernel]
pub fn sum_first(values: &[u32], count: usize, out: Disjoint<u32>) {
    put(out, (0..count).map(|i| values[i]).sum());
}

#[kernel]
pub fn scatter_ones(count: usize, out: &[Global<u32>]) {
    for i in thread::indices(count) {
        out[i].set(1);
    }
}

/// Holds more values that are the same in all threads than a warp has registers for.
#[kernel]
pub fn crowded(step: usize, values: &[u32], indices: &[u32], out: Disjoint<u32>) {
    for (i, out) in out {
        let mut multiples: [usize; 40] = core::array::from_fn(|k| step.wrapping_mul(k + 1));
        multiples[i % 40] = 0;
        let sum = multiples[(i + 1) % 40].wrapping_add(multiples[i / 40 % 40]) as u32;
        *out = if i % 2 == 0 { sum } else { sum.wrapping_add(values[indices[i] as usize]) };
    }
}

#[kernel]
pub fn divide(a: i32, b: i32, out: Disjoint<i32>) {
    put(out, a / b);
}

#[kernel]
pub fn between_barriers(culprit: usize, out: Disjoint<u32>) {
    let before = block::sum(1);
    assert!(thread::index() != culprit, "left the block");
    put(out, before + warp::sum(1) + block::sum(1));
}

pub const CELL_LINE: u32 = line!() + 3;
#[kernel]
pub fn cell(matrix: Matrix<u32>, row: usize, col: usize, out: Disjoint<u32>) {
    put(out, matrix[(row, col)]);
}

pub const WIDE_LINE: u32 = line!() + 3;
#[kernel]
pub fn wide(values: &[u32], start: usize, out: Disjoint<[u32; 4]>) {
    put(out, values.load(start));
}

#[kernel]
pub fn foreign_mask(mask: u32, out: Disjoint<u32>) {
    put(out, warp::Group::from_mask(mask).ballot(true));
}

#[kernel]
pub fn odd_tile(width: usize, out: Disjoint<u32>) {
    put(out, warp::Group::tile(width).ballot(true));
}

/// Follows `links` from the first, and gives the one that leads outside.
#[kernel]
pub fn chase(links: &[usize], out: Disjoint<usize>) {
    let mut at = 0;
    while let Some(&next) = links.get(at) {
        at = next;
    }
    put(out, at);
}

#[kernel]
pub fn sum_in_a_loop(values: Disjoint<f32>) {
    for (_, value) in values {
        *value = block::sum(*value);
    }
}
