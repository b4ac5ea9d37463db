//! The forward pass, in which a block takes some queries of one head.

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{BottomUp, Memory, Tile, has_warpgroups};

use super::head::{Head, fetch};
use super::scores::{Scores, hide_unseen};
use super::softmax::Softmax;
use super::{Change, Element, IS_GPU_BUILD, Settings, TALL};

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
    assert!(ROWS == super::ROWS || has_warpgroups(), "this tiling is only for `sm_90a`");
    let (queries, keys) = (q.shape()[2] as i32, k.shape()[2] as i32);
    let (scores, mut memory) = (Scores { settings, change, side, queries, keys }, Memory::take());
    let (mut outlet, mut log_sums) = (memory.outlet::<2>(), log_sums.into_iter());
    for (corner, out) in out {
        let (head, q) = (Head::of([q, k, v], corner), q.patch::<ROWS, SIZE>(corner));
        let seen = scores.seen_by((corner[2] + ROWS - 1) as i32) as u32;
        let (mut softmax, memory) = (Softmax::new(scores.units()), &mut memory);
        if const { ROWS != super::ROWS && !IS_GPU_BUILD } {
            unreachable!("the host has no warpgroups");
        } else if const { ROWS == TALL } {
            let (q, steps) = (fetch(memory, q), (head, 0..seen.div_ceil(128)));
            softmax.add_steps::<T, 128>(memory, q, steps, values(scores, corner));
        } else if const { IS_GPU_BUILD } && has_warpgroups() {
            let steps = (head, seen.div_ceil(128));
            softmax.add_overlapped::<T, 128>(memory, q, steps, values(scores, corner));
        } else if const { SIZE == 64 } {
            let steps = (head, 0..seen.div_ceil(64));
            softmax.add_steps::<T, 64>(memory, q.load(), steps, values(scores, corner));
        } else {
            let steps = (head, 0..seen.div_ceil(32));
            softmax.add_steps::<T, 32>(memory, q.load(), steps, values(scores, corner));
        }
        let (means, logs) = softmax.finish();
        outlet.store(out, means.cast::<T>());
        if let Some((_, mut log_sums)) = log_sums.next() {
            log_sums.store(logs);
        }
    }
}

/// From the products of the queries at `corner` and the keys from some key on, to their scores' values.
#[inline(always)]
fn values<F: Change<U>, U: Plain, const ROWS: usize, const KEYS: usize>(
    scores: Scores<F, U>,
    [batch, head, first, _]: [usize; 4],
) -> impl Fn(Tile<f32, ROWS, KEYS>, i32) -> Tile<f32, ROWS, KEYS> {
    let first = first as i32;
    #[inline(always)]
    move |products, key| {
        let score = |row, col, product| scores.at([batch, head], first + row, key + col, product);
        hide_unseen(scores.values(products, score), |row| scores.seen_by(first + row) - key)
    }
}
