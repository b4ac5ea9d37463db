//! The forward pass of attention, which never holds more than one tile of its scores.

#![no_std]
#![forbid(unsafe_code)]

use warpsmith_device::bf16;
use warpsmith_device::math::fast::exp2;
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{BottomUp, Memory, PerRow, Tile};

/// `out = softmax(q kᵀ / √SIZE) v`, where each tensor is `[batch, head, position, SIZE]`. A block takes
/// `QUERIES` queries at once, and `KEYS` keys in each step.
///
/// Several heads of `q` may share one of `k` and `v`. If it `is_causal`, the last query sees all the
/// keys, and each query before it one fewer. A query that sees none gives zeros.
#[kernel(tile_rows = QUERIES)]
pub fn attention<const SIZE: usize, const QUERIES: usize, const KEYS: usize>(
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
    assert!(queries.max(keys) < 1 << 29, "a sequence is too long");
    let (queries, keys) = (queries as i32, keys as i32);
    let reach = if is_causal { keys - queries + 1 } else { keys };
    let seen_by = move |query: i32| (query + reach).min(keys).max(0);
    let scale = core::f32::consts::LOG2_E / (SIZE as f32).sqrt();
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<2>();

    for (corner @ [batch, head, first, _], out) in out {
        let (q, first) = (q.patch::<QUERIES, SIZE>(corner).load(), first as i32);
        let key_head = head / (heads / key_heads);
        let steps = 0..(seen_by(first + QUERIES as i32 - 1) as u32).div_ceil(KEYS as u32);
        let loads = steps.map(|step| {
            let corner = [batch, key_head, step as usize * KEYS, 0];
            (k.patch::<KEYS, SIZE>(corner), v.patch::<KEYS, SIZE>(corner))
        });
        let (mut stages, mut key) = (memory.pipeline(4, loads), 0);

        let mut sums = Tile::<f32, QUERIES, SIZE>::zeros();
        let (mut max, mut total) = (PerRow::filled(f32::MIN), PerRow::filled(0.0));
        while let Some((k, v)) = stages.next() {
            let mut scores = Tile::product(q, k.t());
            if key + KEYS as i32 > seen_by(first) {
                scores = scores.banded(f32::NEG_INFINITY, |row| ..seen_by(first + row) - key);
            }
            // What has been summed so far was weighted against the old maximum.
            let new_max = max.zip(scores.reduce_rows(f32::max), |old, new| old.max(new * scale));
            let weights = scores.zip(new_max, |score, max| exp2(score * scale - max));
            let decay = (max - new_max).map(exp2);
            total = total * decay + weights.reduce_rows(|a, b| a + b);
            sums *= decay;
            sums.add_product(weights.cast::<bf16>(), v);
            (max, key) = (new_max, key + KEYS as i32);
        }

        let shares = total.map(|total| if total == 0.0 { 0.0 } else { total.recip() });
        outlet.store(out, (sums * shares).cast());
    }
}

// These steps fit the shared memory of any device.
instantiate!(attention::<64, 128, 64>, attention::<128, 128, 32>);
#[cfg(feature = "hopper")]
instantiate!(attention::<64, 128, 128>, attention::<64, 192, 128>, attention::<128, 128, 128>);
