use warpsmith_device::prelude::*;

use crate::put;

pub fn ackermann(m: u32, n: u32) -> u32 {
    match (m, n) {
        (0, n) => n + 1,
        (m, 0) => ackermann(m - 1, 1),
        (m, n) => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

#[kernel]
pub fn recurse(m: u32, first: u32, out: Disjoint<u32>) {
    for (n, out) in out {
        *out = ackermann(m, first + n as u32);
    }
}

pub fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

/// The lanes come back from their recursions at different times.
#[kernel]
pub fn sum_of_fibonacci(out: Disjoint<[u32; 2]>) {
    let own = fibonacci(thread::rank() as u32 % 20);
    put(out, [own, block::sum(own)]);
}

/// These two have different types, and the second calls into another recursion.
#[inline(never)]
pub fn climb(n: u64, weight: f32) -> (f32, bool) {
    match n {
        ..=1 => (weight, false),
        _ => (weight + halve(3 * n + 1, n as u8) as f32, n > 50),
    }
}

#[inline(never)]
fn halve(n: u64, salt: u8) -> u16 {
    let (weight, is_high) = climb(n >> n.trailing_zeros(), 1.0);
    (weight as u16 ^ u16::from(salt)) % 1000 + u16::from(is_high) + fibonacci(n as u32 % 7) as u16
}

#[kernel]
pub fn mutual(out: Disjoint<f32>) {
    for (n, out) in out {
        *out = climb(n as u64, 0.5).0;
    }
}

/// Values of every width are needed after each call.
pub fn mix(depth: u8, wide: u128, narrow: i16, real: f64, flag: bool) -> u128 {
    let Some(below) = depth.checked_sub(1) else { return wide };
    let first = mix(below, wide.rotate_left(45) ^ 77, narrow.wrapping_mul(-31), real * 0.5, !flag);
    let second =
        if flag { mix(below / 2, first, narrow >> 1, real + 3.0, first & 1 == 0) } else { 1 };
    (first ^ wide).wrapping_mul(second | 1).wrapping_add(narrow as u128) ^ real as u128
}

#[kernel]
pub fn mixed(wide: u128, out: Disjoint<u128>) {
    for (i, out) in out {
        *out = mix(i as u8, wide, -(i as i16), 1e6, i % 3 == 0);
    }
}

/// A queen, in a list that runs through the callers' frames.
struct Queen<'a> {
    column: u8,
    above: Option<&'a Queen<'a>>,
}

fn place_queens(size: u8, row: u8, above: Option<&Queen>, count: &mut u32) {
    *count += u32::from(row == size);
    for column in (0..size).filter(|_| row < size) {
        let mut others = core::iter::successors(above, |queen| queen.above).zip(1..);
        if others.all(|(queen, rows)| ![0, rows].contains(&queen.column.abs_diff(column))) {
            place_queens(size, row + 1, Some(&Queen { column, above }), count);
        }
    }
}

#[kernel]
pub fn queens(out: Disjoint<u32>) {
    for (size, out) in out {
        place_queens(size as u8, 0, None, out);
    }
}

fn quicksort(values: &mut [u32]) {
    let Some(&pivot) = values.last() else { return };
    let mut less = 0;
    for index in 0..values.len() {
        if values[index] <= pivot {
            values.swap(index, less);
            less += 1;
        }
    }
    quicksort(&mut values[..less - 1]);
    quicksort(&mut values[less..]);
}

/// One recursion works on a local array, and another on the buffer.
#[kernel]
pub fn sort_halves(rows: Disjoint<[[u32; 40]; 2]>) {
    for (_, [first, second]) in rows {
        let mut copy = *first;
        quicksort(&mut copy);
        copy.reverse();
        *first = copy;
        quicksort(second);
    }
}

trait Term {
    fn value(&self, x: u32) -> u32;
}

impl Term for u32 {
    fn value(&self, x: u32) -> u32 {
        self * x
    }
}

impl Term for [&dyn Term; 2] {
    fn value(&self, x: u32) -> u32 {
        self[0].value(x + 1) + self[1].value(x)
    }
}

#[kernel]
pub fn through_trait_objects(out: Disjoint<u32>) {
    let pair: [&dyn Term; 2] = [&100_u32, &10_u32];
    let terms: [&dyn Term; 3] =
        [&7_u32, &pair, &[&pair as &dyn Term, &[&1_u32 as &dyn Term, &pair]]];
    for (i, out) in out {
        *out = terms[i].value(i as u32);
    }
}

/// The size of a tree whose nodes name their children, where 0 is none.
fn count_nodes(nodes: &[[u32; 2]], node: u32) -> u32 {
    let children = nodes[node as usize].into_iter().filter(|&child| child != 0);
    children.fold(1, |count, child| count_nodes(nodes, child).wrapping_mul(3) % 1001 + count)
}

#[kernel]
pub fn walk(nodes: &[[u32; 2]], out: Disjoint<u32>) {
    put(out, count_nodes(nodes, 0));
}

/// Each level has an array, which the next one reads and writes.
fn stack_arrays(depth: u32, outer: &mut [u8; 100]) -> u32 {
    let mut own = outer.map(|byte| byte.wrapping_add(1));
    outer[depth as usize % 100] ^= 0x55;
    let below = if depth > 0 { stack_arrays(depth - 1, &mut own) } else { 0 };
    own.iter().fold(below, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
}

pub fn hash_of_arrays(depth: u32) -> u32 {
    stack_arrays(depth, &mut [0; 100])
}

#[kernel]
pub fn arrays(depth: u32, out: Disjoint<u32>) {
    put(out, hash_of_arrays(depth));
}

fn count_in_block(level: u32) -> u32 {
    let below = if level > 0 { count_in_block(level - 1) } else { 0 };
    below * 100 + block::sync_count(thread::rank() as u32 % 4 <= level) as u32
}

#[kernel]
pub fn barriers(level: u32, out: Disjoint<u32>) {
    put(out, count_in_block(level));
}

fn sum_in_warp(level: u32) -> u32 {
    warp::sum::<u32>(if level > 0 { sum_in_warp(level - 1) } else { 1 })
}

#[kernel]
pub fn warps(level: u32, out: Disjoint<u32>) {
    put(out, sum_in_warp(level));
}
