//! The forward pass of attention, which never holds more than one tile of its scores.

#![no_std]
#![forbid(unsafe_code)]

use warpsmith_device::bf16;
use warpsmith_device::math::fast::exp2;
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{BottomUp, Memory, PerRow, Tile};

/// The queries that a block takes at once.
pub const QUERIES: usize = 128;
const KEYS: usize = 64;

/// `out = softmax(q kᵀ / √SIZE) v`, where each tensor is `[batch, head, position, SIZE]`.
///
/// Several heads of `q` may share one of `k` and `v`. If it `is_causal`, the last query sees all the
/// keys, and each query before it one fewer. A query that sees none gives zeros.
#[kernel(tile_rows = QUERIES)]
pub fn attention<const SIZE: usize>(
    q: Tensor<bf16, 4>,
    k: Tensor<bf16, 4>,
    v: Tensor<bf16, 4>,
    is_causal: bool,
    out: DisjointTensor<bf16, 4, BottomUp<QUERIES, SIZE>>,
) {
    let ([_, heads, queries, _], [_, key_heads, keys, _]) = (q.shape(), k.shape());
    assert!(q.shape() == out.shape() && k.shape() == v.shape(), "the shapes differ");
    assert!(q.shape()[3] == SIZE && k.shape()[3] == SIZE, "a head has {SIZE} elements");
    assert!(heads.is_multiple_of(key_heads), "{key_heads} heads do not divide {heads}");
    let seen_by = |query: usize| match is_causal {
        true => (query + 1 + keys).saturating_sub(queries).min(keys),
        false => keys,
    };
    let scale = core::f32::consts::LOG2_E / (SIZE as f32).sqrt();
    let mut memory = Memory::take();

    for ([batch, head, first, _], mut out) in out {
        let q = q.patch::<QUERIES, SIZE>([batch, head, first, 0]).load();
        let key_head = head / (heads / key_heads);
        let loads = (0..seen_by(first + QUERIES - 1)).step_by(KEYS).map(|key| {
            let corner = [batch, key_head, key, 0];
            (k.patch::<KEYS, SIZE>(corner), v.patch::<KEYS, SIZE>(corner))
        });
        let (mut stages, mut key) = (memory.pipeline(3, loads), 0);

        let mut sums = Tile::<f32, QUERIES, SIZE>::zeros();
        let (mut max, mut total) = (PerRow::filled(f32::MIN), PerRow::filled(0.0));
        while let Some((k, v)) = stages.next() {
            let mut scores = Tile::product(q, k.t());
            if key + KEYS > seen_by(first) {
                let is_seen = |row, col| key + col < seen_by(first + row);
                scores = scores.masked(f32::NEG_INFINITY, is_seen);
            }
            // What has been summed so far was weighted against the old maximum.
            let new_max = max.zip(scores.reduce_rows(f32::max), |old, new| old.max(new * scale));
            let weights = scores.zip(new_max, |score, max| exp2(score * scale - max));
            let decay = (max - new_max).map(exp2);
            total = total * decay + weights.reduce_rows(|a, b| a + b);
            sums *= decay;
            sums.add_product(weights.cast::<bf16>(), v);
            (max, key) = (new_max, key + KEYS);
        }

        let shares = total.map(|total| if total == 0.0 { 0.0 } else { total.recip() });
        out.store((sums * shares).cast());
    }
}

instantiate!(attention::<64>, attention::<128>);
