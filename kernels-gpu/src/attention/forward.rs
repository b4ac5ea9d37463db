//! The forward pass, in which a block takes some queries of one head.

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{BottomUp, Memory, PerRow, Tile};

use super::scores::{Scores, hide_unseen};
use super::softmax::attend;
use super::{Change, Element, IS_GPU_BUILD, Settings, group, has_warpgroups};

/// The queries that a block takes, for heads of up to `size` elements.
pub const fn rows(size: usize) -> usize {
    assert!(matches!(size, 64 | 128), "attention is compiled for heads of up to 64 or 128");
    if size == 64 { 192 } else { 128 }
}

/// `out = softmax(scores) v`. `log_sums` has one column, or is empty.
#[kernel(tile_rows = ROWS, overlap)]
pub fn forward<T: Element, F: Change<U>, U: Plain, const SIZE: usize, const ROWS: usize>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    settings: Settings,
    change: F,
    side: &[U],
    out: DisjointTensor<T, 4, BottomUp<ROWS, SIZE>>,
    log_sums: DisjointTensor<f32, 4, BottomUp<ROWS, 1>>,
) {
    let (queries, keys) = (q.shape()[2] as i32, k.shape()[2] as i32);
    let scores = Scores { settings, change, side, queries, keys };
    let (mut memory, mut log_sums) = (Memory::take(), log_sums.into_iter());
    for (corner, mut out) in out {
        let (memory, tensors) = (&mut memory, (q, k, v));
        let (means, logs) = if IS_GPU_BUILD && has_warpgroups() {
            in_steps::<_, _, _, ROWS, 128, SIZE>(memory, tensors, scores, corner)
        } else if const { SIZE == 64 } {
            in_steps::<_, _, _, ROWS, 64, SIZE>(memory, tensors, scores, corner)
        } else {
            in_steps::<_, _, _, ROWS, 32, SIZE>(memory, tensors, scores, corner)
        };
        out.store(means.cast::<T>());
        if let Some((_, mut log_sums)) = log_sums.next() {
            log_sums.store(logs);
        }
    }
}

#[inline(always)]
fn in_steps<T, F, U, const ROWS: usize, const KEYS: usize, const SIZE: usize>(
    memory: &mut Memory,
    (q, k, v): (Tensor<T, 4>, Tensor<T, 4>, Tensor<T, 4>),
    scores: Scores<F, U>,
    corner @ [batch, head, first, _]: [usize; 4],
) -> (Tile<f32, ROWS, SIZE>, PerRow<f32, ROWS>)
where
    T: Element,
    F: Change<U>,
    U: Plain,
{
    let (first, key_head) = (first as i32, head / group(q.shape(), k.shape()));
    let keys = ([batch, key_head], 0..scores.seen_by(first + ROWS as i32 - 1));
    let q = q.patch::<ROWS, SIZE>(corner).load();
    attend::<T, ROWS, KEYS, SIZE>(memory, q, (k, v), keys, scores.unit(), |products, key| {
        let score = |row, col, product| scores.at([batch, head], first + row, key + col, product);
        hide_unseen(scores.values(products, score), |row| scores.seen_by(first + row) - key)
    })
}
