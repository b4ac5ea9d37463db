//! The backward pass. Each of its two kernels works the weights out again, so that every gradient is
//! summed by one block, in a fixed order.

use warpsmith_device::prelude::*;
use warpsmith_device::tile::{
    BottomUp, Left, Memory, PerColumn, PerRow, Tile, TopDown, has_warpgroups,
};

use super::head::{Head, fetch, group};
use super::scores::{Scores, hide_unseen};
use super::{Differentiable, Element, IS_GPU_BUILD, ROWS, STAGES, Settings, TALL};

/// The gradient of `q`. It also leaves two `notes` on each query for [`of_keys`]: the logarithm to
/// base 2 of its total weight, and minus the weighted mean of its weights' gradients.
#[kernel(tile_rows = QUERIES, overlap)]
pub fn of_queries<
    T: Element,
    F: Differentiable<U>,
    U: Plain,
    const SIZE: usize,
    const QUERIES: usize,
>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    settings: Settings,
    change: F,
    side: &[U],
    out: Tensor<T, 4>,
    log_sums: Tensor<f32, 3>,
    grad_out: Tensor<T, 4>,
    grad_q: DisjointTensor<T, 4, BottomUp<QUERIES, SIZE>>,
    notes: DisjointTensor<f32, 4, BottomUp<QUERIES, 8>>,
) {
    assert!(QUERIES != TALL || has_warpgroups(), "this tiling is only for `sm_90a`");
    let (queries, keys) = (q.shape()[2] as i32, k.shape()[2] as i32);
    let (scores, mut memory) = (Scores { settings, change, side, queries, keys }, Memory::take());
    let mut outlet = memory.outlet::<2>();
    for ((corner, grad_q), (_, mut notes)) in grad_q.into_iter().zip(notes) {
        let ([batch, head, first, _], memory) = (corner, &mut memory);
        let logs = PerRow::from_fn(|row| match log_sums.get([batch, head, first + row]) {
            Some(&log) if log != f32::NEG_INFINITY => scores.units().level_of(log),
            // Such a query has no weights.
            _ => 0.0,
        });
        let grad_out = fetch::<T, QUERIES, SIZE>(memory, grad_out.patch(corner));
        let out = fetch::<T, QUERIES, SIZE>(memory, out.patch(corner));
        let means = grad_out.zip(out, |a, b| a.to_f32() * b.to_f32()).reduce_rows(|a, b| a + b);
        let column = |values, at| Tile::<_, QUERIES, 8>::filled(values).banded(0.0, |_| at..at + 1);
        notes.store(column(logs, 0) - column(means, 1));

        let (head, q) = (Head::of([q, k, v], corner), fetch(memory, q.patch(corner)));
        let own = Queries { q, grad_out, logs, means, corner };
        let sums = if const { QUERIES == TALL && !IS_GPU_BUILD } {
            Tile::zeros()
        } else if const { IS_GPU_BUILD && SIZE == 64 && QUERIES != TALL } && has_warpgroups() {
            own.gradient::<F, U, 128>(memory, head, scores)
        } else if const { IS_GPU_BUILD } && has_warpgroups() {
            own.gradient::<F, U, 64>(memory, head, scores)
        } else {
            own.gradient::<F, U, 32>(memory, head, scores)
        };
        outlet.store(grad_q, (sums * settings.scale).cast::<T>());
    }
}

/// What a block of [`of_queries`] holds.
struct Queries<T: Element, const QUERIES: usize, const SIZE: usize> {
    q: Tile<T, QUERIES, SIZE>,
    grad_out: Tile<T, QUERIES, SIZE>,
    logs: PerRow<f32, QUERIES>,
    means: PerRow<f32, QUERIES>,
    corner: [usize; 4],
}

impl<T: Element, const QUERIES: usize, const SIZE: usize> Queries<T, QUERIES, SIZE> {
    /// Their gradient but for the scale, from `KEYS` keys at a time.
    #[inline(always)]
    fn gradient<F: Differentiable<U>, U: Plain, const KEYS: usize>(
        self,
        memory: &mut Memory,
        keys: Head<T>,
        scores: Scores<F, U>,
    ) -> Tile<f32, QUERIES, SIZE> {
        let ([batch, head, ..], first) = (self.corner, self.corner[2] as i32);
        let steps = 0..(scores.seen_by(first + QUERIES as i32 - 1) as u32).div_ceil(KEYS as u32);
        let mut stages =
            memory.pipeline(STAGES, steps.map(move |step| keys.both::<KEYS, SIZE>(step)));
        let (mut key, mut sums) = (0, Tile::zeros());
        while let Some((k, v)) = stages.next() {
            let score = |row, col, x| scores.at([batch, head], first + row, key + col, x);
            let products = Tile::product(self.q, k.t());
            let values = scores.values(products, score);
            let values = hide_unseen(values, |row| scores.seen_by(first + row) - key);
            let weights = values.zip(self.logs, |value, log| scores.units().weight(value, log));
            let weights = scores.sloped(weights, products, score);
            let grad_scores = weights * (Tile::product(self.grad_out, v.t()) - self.means);
            sums.add_product(grad_scores.cast::<T>(), k);
            key += KEYS as i32;
        }
        sums
    }
}

/// The gradients of `k` and `v`. Here the `notes` have a column for each query.
#[kernel(tile_rows = ROWS, overlap)]
pub fn of_keys<T: Element, F: Differentiable<U>, U: Plain, const SIZE: usize>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    settings: Settings,
    change: F,
    side: &[U],
    grad_out: Tensor<T, 4>,
    notes: Tensor<f32, 4>,
    grad_k: DisjointTensor<T, 4, TopDown<ROWS, SIZE>>,
    grad_v: DisjointTensor<T, 4, TopDown<ROWS, SIZE>>,
) {
    let (queries, keys) = (q.shape()[2] as i32, k.shape()[2] as i32);
    let (scores, mut memory) = (Scores { settings, change, side, queries, keys }, Memory::take());
    // The sums leave too few registers for wide keys and values, and a long step.
    let takes_slots = const { IS_GPU_BUILD && SIZE == 128 } && has_warpgroups();
    let mut slots = takes_slots.then(|| (memory.slot(), memory.slot()));
    let (mut outlet, mut grad_v) = (memory.outlet::<2>(), grad_v.into_iter());
    for (corner, grad_k) in grad_k {
        let (work, memory) =
            (Keys { q, grad_out, notes, scores, corner, group: group(q, k) }, &mut memory);
        let k = fetch::<T, ROWS, SIZE>(memory, k.patch(corner));
        let v = fetch::<T, ROWS, SIZE>(memory, v.patch(corner));
        let (of_keys, of_values) = if const { IS_GPU_BUILD && SIZE == 128 }
            && let Some((keys, values)) = &mut slots
        {
            work.gradients::<64, SIZE>(memory, keys.store(k), values.store(v))
        } else if const { IS_GPU_BUILD && SIZE == 64 } && has_warpgroups() {
            work.gradients::<64, SIZE>(memory, k, v)
        } else if const { SIZE == 64 } {
            work.gradients::<32, SIZE>(memory, k, v)
        } else {
            work.gradients::<16, SIZE>(memory, k, v)
        };
        outlet.store(grad_k, (of_keys * settings.scale).cast::<T>());
        if let Some((_, grad_v)) = grad_v.next() {
            outlet.store(grad_v, of_values.cast::<T>());
        }
    }
}

/// What a block of [`of_keys`] goes through.
struct Keys<'k, T, F, U> {
    q: Tensor<'k, T, 4>,
    grad_out: Tensor<'k, T, 4>,
    notes: Tensor<'k, f32, 4>,
    scores: Scores<'k, F, U>,
    corner: [usize; 4],
    group: u32,
}

impl<T: Element, F: Differentiable<U>, U: Plain> Keys<'_, T, F, U> {
    /// That of `k` but for the scale, and that of `v`, from `QUERIES` queries at a time. The tiles here
    /// have a row for each key.
    #[inline(always)]
    fn gradients<const QUERIES: usize, const SIZE: usize>(
        self,
        memory: &mut Memory,
        k: impl Left<T, ROWS, SIZE>,
        v: impl Left<T, ROWS, SIZE>,
    ) -> (Tile<f32, ROWS, SIZE>, Tile<f32, ROWS, SIZE>) {
        let Self { q, grad_out, notes, scores, corner: [batch, key_head, first, _], group } = self;
        let (first, len, queries) = (first as i32, QUERIES as u32, scores.queries);
        let first_seeing = move |row: i32| first + row + 1 - scores.reach();
        let steps = first_seeing(0).max(0) as u32 / len..(queries as u32).div_ceil(len);
        let (mut of_keys, mut of_values) = (Tile::zeros(), Tile::zeros());
        for head in (0..group).map(|own| (key_head as u32 * group + own) as usize) {
            let loads = steps.clone().map(move |step| {
                let corner @ [_, _, query, _] = [batch, head, step as usize * QUERIES, 0];
                let notes = notes.patch::<8, QUERIES>([batch, head, 0, query]);
                (q.patch::<QUERIES, SIZE>(corner), grad_out.patch::<QUERIES, SIZE>(corner), notes)
            });
            let (mut stages, mut query) =
                (memory.pipeline(STAGES, loads), (steps.start * len) as i32);
            while let Some((q, grad_out, notes)) = stages.next() {
                let score = |row, col, x| scores.at([batch, head], query + col, first + row, x);
                let note = |row| PerColumn::<f32, QUERIES>::from_fn(|col| notes.get(row, col));
                let seeing = |row| first_seeing(row) - query..queries - query;
                let values =
                    |products| match (seeing(ROWS as i32 - 1), scores.values(products, score)) {
                        (all, values) if (all.start <= 0) & (all.end >= len as i32) => values,
                        (_, values) => values.banded(f32::NEG_INFINITY, seeing),
                    };
                let weigh = |values: Tile<f32, ROWS, QUERIES>| {
                    values.zip(note(0), |value, log| scores.units().weight(value, log))
                };
                // Beside this product, wide heads gain most from another, and narrow ones from weighing.
                let mut grads = Tile::filled(note(1));
                let (products, weights) = if const { SIZE == 128 } {
                    let products =
                        grads.add_product_while(v, grad_out.t(), || Tile::product(k, q.t()));
                    (products, weigh(values(products)))
                } else {
                    let products = Tile::product(k, q.t());
                    let values = values(products);
                    (products, grads.add_product_while(v, grad_out.t(), || weigh(values)))
                };
                let grads = (scores.sloped(weights, products, score) * grads).cast::<T>();
                of_values.add_product_while(weights.cast::<T>(), grad_out, || {
                    of_keys.add_product(grads, q)
                });
                query += len as i32;
            }
        }
        (of_keys, of_values)
    }
}
