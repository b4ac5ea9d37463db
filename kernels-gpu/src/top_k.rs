//! The greatest elements of each row.
//!
//! A block reads its part of a row once. It collects what beats the `k`-th best so far, and sorts its
//! collection whenever that has grown, which in most rows soon becomes rare.

use warpsmith_device::prelude::*;

use crate::Float;

/// The greatest `k`.
pub const MOST: usize = 1024;
/// The largest block.
pub const THREADS: usize = 256;
/// The elements that a thread reads in each round. A round then adds at most [`MOST`].
const PER_THREAD: usize = MOST / THREADS;

/// Cuts each row of `x` into `parts` of at least `k` columns. Each row of `values` gets the `k` greatest
/// of one part in order, and `indices` their columns, or else what `origins` has at those.
#[kernel(max_threads = THREADS)]
pub fn top_k<T: Float>(
    x: Matrix<T>,
    origins: &[u32],
    parts: usize,
    values: DisjointMatrix<T, BlockRows>,
    indices: DisjointMatrix<u32, BlockRows>,
) {
    let (k, keys, count) = (values.cols(), shared![u64; 2 * MOST], shared![u32]);
    for ((index, values), (_, indices)) in values.into_iter().zip(indices) {
        let (row, edge) = (x.row(index / parts), |part| part * x.cols() / parts);
        let (mut start, end) = (edge(index % parts), edge(index % parts + 1));
        let (mut bar, mut held) = (0, 0);
        while start < end {
            // The count and the keys may still be read.
            block::sync();
            if thread::rank() == 0 {
                count.set(held as u32);
            }
            let own: [_; PER_THREAD] = core::array::from_fn(|turn| {
                let col = start + turn * block::size() + thread::rank();
                if col < end { key(row[col].widen(), col) } else { 0 }
            });
            block::sync();
            for key in own {
                if key > bar {
                    keys[count.atomic().fetch_add(1, Ordering::Relaxed) as usize].set(key);
                }
            }
            block::sync();
            (start, held) = (start + PER_THREAD * block::size(), count.get() as usize);
            if start >= end || held > (2 * k).clamp(THREADS, MOST) {
                sort(keys, held);
                (bar, held) = (keys[k - 1].get(), k);
            }
        }
        for ((place, value), (_, origin)) in values.into_iter().zip(indices) {
            let col = !(keys[place].get() as u32);
            *value = row[col as usize];
            *origin = *origins.get(index / parts * x.cols() + col as usize).unwrap_or(&col);
        }
    }
}

#[cfg(feature = "primitives")]
instantiate!(top_k::<f32>, top_k::<crate::f16>, top_k::<crate::bf16>);

/// It is greater for a greater value, and then for an earlier column. NaN is least, and none is 0.
#[inline(always)]
fn key(value: f32, col: usize) -> u64 {
    let flip = if value.is_sign_negative() { u32::MAX } else { 1 << 31 };
    let order = if value.is_nan() { 0 } else { value.to_bits() ^ flip };
    u64::from(order) << 32 | u64::from(!(col as u32))
}

/// Sorts the first `len` keys in descending order. It is a bitonic network in which each comparison
/// puts the greater first, so those with a place beyond the end can be left out.
#[inline(always)]
fn sort(keys: &[Shared<u64>; 2 * MOST], len: usize) {
    let (len, size) = (len as u32, (len as u32).next_power_of_two());
    for level in 0..size.trailing_zeros() {
        for bit in (0..level + 1).rev() {
            let (below, flip) =
                ((1 << bit) - 1, if bit == level { (2 << bit) - 1 } else { 1 << bit });
            for pair in (thread::rank() as u32..size / 2).step_by(block::size()) {
                hint::unroll::<1>();
                let first = (pair & !below) << 1 | pair & below;
                if first ^ flip < len {
                    let (first, second) = (&keys[first as usize], &keys[(first ^ flip) as usize]);
                    let (a, b) = (first.get(), second.get());
                    first.set(a.max(b));
                    second.set(a.min(b));
                }
            }
            block::sync();
        }
    }
}
