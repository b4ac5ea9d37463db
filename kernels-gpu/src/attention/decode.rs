//! Attention for the last few positions of each sequence, over a cache.
//!
//! Its time is that of reading the cache. So a block takes all the heads that share a head of keys as
//! the rows of its tiles, and the keys are split among enough blocks to fill the device.

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{Memory, Patches, PerRow, Tile};

use super::scores::{Scores, hide_unseen};
use super::softmax::attend;
use super::{Change, Element, IS_GPU_BUILD, Settings, has_warpgroups};

/// The heads that a block takes.
pub const ROWS: usize = 64;

/// Attends to each part of the keys by itself. The axes of `means` and `log_sums` are batch, query,
/// head of keys, part, head within the group, and element. With no `lengths`, each cache is full.
#[kernel(tile_rows = ROWS, overlap)]
pub fn split<T: Element, F: Change<U>, U: Plain, const SIZE: usize>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    lengths: &[u32],
    settings: Settings,
    change: F,
    side: &[U],
    means: DisjointTensor<f32, 6, Patches<ROWS, SIZE>>,
    log_sums: DisjointTensor<f32, 6, Patches<ROWS, 1>>,
) {
    let (shape, room, mut memory) = (means.shape(), k.shape()[2], Memory::take());
    for ((corner, mut means), (_, mut log_sums)) in means.into_iter().zip(log_sums) {
        let keys = lengths.get(corner[0]).map_or(room, |&len| len as usize);
        assert!(keys <= room, "a sequence has {keys} keys, and its cache has room for {room}");
        // What lies beyond may be NaN, which no weight of zero would hide.
        let filled = [usize::MAX, usize::MAX, keys, SIZE];
        let (memory, tensors) = (&mut memory, (q, k.tile([0; 4], filled), v.tile([0; 4], filled)));
        let (queries, keys) = (shape[1] as i32, keys as i32);
        let scores = Scores { settings, change, side, queries, keys };
        let (own, logs) = if IS_GPU_BUILD && has_warpgroups() && const { SIZE == 64 } {
            in_steps::<_, _, _, 128, SIZE>(memory, tensors, scores, shape, corner)
        } else if const { SIZE == 64 } || IS_GPU_BUILD && has_warpgroups() {
            in_steps::<_, _, _, 64, SIZE>(memory, tensors, scores, shape, corner)
        } else {
            in_steps::<_, _, _, 32, SIZE>(memory, tensors, scores, shape, corner)
        };
        means.store(own);
        log_sums.store(logs);
    }
}

#[inline(always)]
fn in_steps<T: Element, F: Change<U>, U: Plain, const KEYS: usize, const SIZE: usize>(
    memory: &mut Memory,
    (q, k, v): (Tensor<T, 4>, Tensor<T, 4>, Tensor<T, 4>),
    scores: Scores<F, U>,
    [_, _, _, parts, group, _]: [usize; 6],
    [batch, query, key_head, part, first, _]: [usize; 6],
) -> (Tile<f32, ROWS, SIZE>, PerRow<f32, ROWS>) {
    let (head, last_head) = (key_head * group + first, key_head * group + group - 1);
    let q = q.swap_axes(1, 2).patch::<ROWS, SIZE>([batch, query, head, 0]).load();
    let seen = scores.seen_by(query as i32);
    let each = (seen as usize).div_ceil(KEYS).div_ceil(parts) * KEYS;
    let edge = |part: usize| (part * each).min(seen as usize) as i32;
    let keys = ([batch, key_head], edge(part)..edge(part + 1));

    let position = (scores.keys - scores.queries + query as i32).max(0);
    let scores = Scores { queries: scores.keys, ..scores };
    attend::<T, ROWS, KEYS, SIZE>(memory, q, (k, v), keys, scores.unit(), |products, key| {
        let head = |row| (head + row as usize).min(last_head);
        let score = |row, col, product| scores.at([batch, head(row)], position, key + col, product);
        hide_unseen(scores.values(products, score), |_| seen - key)
    })
}

/// Weighs the means of the parts by their totals.
#[kernel(overlap)]
pub fn join<T: Element>(
    means: Tensor<f32, 6>,
    log_sums: Tensor<f32, 6>,
    out: DisjointTensor<T, 4>,
) {
    let group = means.shape()[4];
    for ([batch, head, query, element], out) in out {
        let at = |element| [batch, query, head / group, 0, head % group, element];
        let (mut max, mut total, mut sum) = (f32::MIN, 0.0, 0.0);
        let (logs, means) = (log_sums.line(3, at(0)), means.line(3, at(element)));
        for (&log, &mean) in logs.iter().zip(means.iter()) {
            hint::unroll::<8>();
            let new_max = max.max(log);
            let (decay, weight) = (math::fast::exp(max - new_max), math::fast::exp(log - new_max));
            (max, total, sum) = (new_max, total * decay + weight, sum * decay + mean * weight);
        }
        *out = T::from_f32(if total == 0.0 { 0.0 } else { sum / total });
    }
}
