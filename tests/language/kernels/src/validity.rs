use warpsmith_device::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(u32)]
pub enum Cell {
    Number(u32),
    Letter(char),
    Empty,
}

/// The arms share the tag, which LLVM stores before they part.
#[kernel]
pub fn in_both_arms(
    cells: Disjoint<Cell>,
    a: &[u32],
    out: &[Global<u32>],
    c: u32,
    j: usize,
    k: usize,
) {
    for (_, cell) in cells {
        if c > 0 {
            *cell = Cell::Letter('a');
            out[0].set(a[j]);
        } else {
            *cell = Cell::Letter('b');
            out[1].set(a[k]);
        }
    }
}

/// Only a panic leaves the first tag standing.
#[kernel]
pub fn overwritten(cells: Disjoint<Cell>, a: &[u32], out: &[Global<u32>], j: usize) {
    for (_, cell) in cells {
        *cell = Cell::Number(0xFFFF_FFF0);
        out[0].set(a[j]);
        *cell = Cell::Empty;
    }
}

#[inline(never)]
fn overwrite(cell: &mut Cell, a: &[u32], j: usize) -> u32 {
    *cell = Cell::Number(0xFFFF_FFF0);
    let read = look_up(a, j);
    *cell = Cell::Empty;
    read
}

#[inline(never)]
fn look_up(a: &[u32], j: usize) -> u32 {
    a[j]
}

#[kernel]
pub fn overwritten_in_a_call(cells: Disjoint<Cell>, a: &[u32], out: &[Global<u32>], j: usize) {
    for (_, cell) in cells {
        out[0].set(overwrite(cell, a, j));
    }
}

fn depth_of(n: u32) -> u32 {
    if n == 0 { 1 } else { depth_of(n - 1).rotate_left(1) ^ n }
}

/// It can panic only by running out of stack.
#[kernel]
pub fn overwritten_after_recursion(cells: Disjoint<Cell>, out: &[Global<u32>], n: u32) {
    let out = &out[0];
    for (_, cell) in cells {
        *cell = Cell::Number(0xFFFF_FFF0);
        out.set(depth_of(n));
        *cell = Cell::Empty;
    }
}
