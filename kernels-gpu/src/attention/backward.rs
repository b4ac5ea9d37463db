//! The backward pass. Each of its two kernels works the weights out again, so that every gradient is
//! summed by one block, in a fixed order.

use core::f32::consts::LOG2_E;
use core::iter::successors;

use warpsmith_device::math::fast::exp2;
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{BottomUp, Left, Memory, PerColumn, PerRow, Tile, TopDown};

use super::scores::{Scores, hide_unseen};
use super::{Differentiable, Element, IS_GPU_BUILD, Settings, group, has_warpgroups};

/// The queries or the keys that a block takes.
pub const ROWS: usize = 128;

/// The gradient of `q`. It also leaves two `notes` on each query for [`of_keys`]: the logarithm to
/// base 2 of its total weight, and the weighted mean of its weights' gradients.
#[kernel(tile_rows = ROWS, overlap)]
pub fn of_queries<T: Element, F: Differentiable<U>, U: Plain, const SIZE: usize>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    settings: Settings,
    change: F,
    side: &[U],
    out: Tensor<T, 4>,
    log_sums: Tensor<f32, 3>,
    grad_out: Tensor<T, 4>,
    grad_q: DisjointTensor<T, 4, BottomUp<ROWS, SIZE>>,
    notes: DisjointTensor<f32, 4, BottomUp<ROWS, 8>>,
) {
    let (queries, keys) = (q.shape()[2] as i32, k.shape()[2] as i32);
    let (scores, mut memory) = (Scores { settings, change, side, queries, keys }, Memory::take());
    for ((corner, mut grad_q), (_, mut notes)) in grad_q.into_iter().zip(notes) {
        let ([batch, head, first, _], group) = (corner, group(q.shape(), k.shape()));
        let load = |tensor: Tensor<T, 4>| tensor.patch::<ROWS, SIZE>(corner).load();
        let (q, grad_out, out) = (load(q), load(grad_out), load(out));
        let logs = PerRow::from_fn(|row| match log_sums.get([batch, head, first + row]) {
            Some(&log) if log != f32::NEG_INFINITY => log * LOG2_E,
            // Such a query has no weights.
            _ => 0.0,
        });
        let means = grad_out.zip(out, |a, b| a.to_f32() * b.to_f32()).reduce_rows(|a, b| a + b);
        let column =
            |values, at| Tile::<_, ROWS, 8>::filled(values).masked(0.0, |_, col| col == at);
        notes.store(column(logs, 0) + column(means, 1));

        let own = Queries { q, grad_out, logs, means, corner };
        let sums = if IS_GPU_BUILD && has_warpgroups() && const { SIZE == 64 } {
            own.gradient::<_, _, 128>(&mut memory, (k, v), head / group, scores)
        } else if IS_GPU_BUILD && has_warpgroups() {
            own.gradient::<_, _, 64>(&mut memory, (k, v), head / group, scores)
        } else {
            own.gradient::<_, _, 32>(&mut memory, (k, v), head / group, scores)
        };
        grad_q.store((sums * settings.scale).cast::<T>());
    }
}

/// What a block of [`of_queries`] holds.
struct Queries<T: Element, const SIZE: usize> {
    q: Tile<T, ROWS, SIZE>,
    grad_out: Tile<T, ROWS, SIZE>,
    logs: PerRow<f32, ROWS>,
    means: PerRow<f32, ROWS>,
    corner: [usize; 4],
}

impl<T: Element, const SIZE: usize> Queries<T, SIZE> {
    /// Their gradient but for the scale, from `KEYS` keys at a time.
    #[inline(always)]
    fn gradient<F: Differentiable<U>, U: Plain, const KEYS: usize>(
        self,
        memory: &mut Memory,
        (k, v): (Tensor<T, 4>, Tensor<T, 4>),
        key_head: usize,
        scores: Scores<F, U>,
    ) -> Tile<f32, ROWS, SIZE> {
        let ([batch, head, ..], first) = (self.corner, self.corner[2] as i32);
        let keys = 0..scores.seen_by(first + ROWS as i32 - 1) as u32;
        let loads = keys.step_by(KEYS).map(move |key| {
            let corner = [batch, key_head, key as usize, 0];
            (k.patch::<KEYS, SIZE>(corner), v.patch::<KEYS, SIZE>(corner))
        });
        let (mut stages, mut key, mut sums) = (memory.pipeline(4, loads), 0, Tile::zeros());
        while let Some((k, v)) = stages.next() {
            let score = |row, col, x| scores.at([batch, head], first + row, key + col, x);
            let products = Tile::product(self.q, k.t());
            let values = scores.values(products, score);
            let values = hide_unseen(values, |row| scores.seen_by(first + row) - key);
            let weights = values.zip(self.logs, |value, log| exp2(value * scores.unit() - log));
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
    let mut slots = match const { IS_GPU_BUILD && SIZE == 128 } && has_warpgroups() {
        true => Some((memory.slot(), memory.slot())),
        false => None,
    };
    let mut grad_v = grad_v.into_iter();
    for (corner, mut grad_k) in grad_k {
        let work = Keys { q, grad_out, notes, scores, corner, group: group(q.shape(), k.shape()) };
        let (k, v) = (k.patch::<ROWS, SIZE>(corner), v.patch::<ROWS, SIZE>(corner));
        let (of_keys, of_values) = if const { IS_GPU_BUILD && SIZE == 128 }
            && let Some((keys, values)) = &mut slots
        {
            work.gradients::<64, SIZE>(&mut memory, keys.load(k), values.load(v))
        } else if const { IS_GPU_BUILD && SIZE == 64 } && has_warpgroups() {
            work.gradients::<64, SIZE>(&mut memory, k.load(), v.load())
        } else if const { SIZE == 64 } {
            work.gradients::<32, SIZE>(&mut memory, k.load(), v.load())
        } else {
            work.gradients::<16, SIZE>(&mut memory, k.load(), v.load())
        };
        grad_k.store((of_keys * settings.scale).cast::<T>());
        if let Some((_, mut grad_v)) = grad_v.next() {
            grad_v.store(of_values.cast::<T>());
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
    group: usize,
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
        let (first, step, queries) = (first as i32, QUERIES as i32, scores.queries);
        let start = (first + 1 - scores.reach()).max(0) / step * step;
        let (heads, end) = ((key_head * group) as u32, ((key_head + 1) * group) as u32);
        let after = move |&(head, query): &(u32, i32)| match query + step < queries {
            true => (head, query + step),
            false => (head + 1, start),
        };
        let places = successors(Some((heads, start)), move |place| Some(after(place)));
        let places = places.take_while(move |&(head, query)| (head < end) & (query < queries));
        let loads = places.map(move |(head, query)| {
            let corner @ [batch, head, query, _] = [batch, head as usize, query as usize, 0];
            let notes = notes.patch::<8, QUERIES>([batch, head, 0, query]);
            (q.patch::<QUERIES, SIZE>(corner), grad_out.patch::<QUERIES, SIZE>(corner), notes)
        });

        let (mut stages, mut place) = (memory.pipeline(4, loads), (heads, start));
        let (mut of_keys, mut of_values) = (Tile::zeros(), Tile::zeros());
        while let Some((q, grad_out, notes)) = stages.next() {
            let (head, query) = (place.0 as usize, place.1);
            let score = |row, col, x| scores.at([batch, head], query + col, first + row, x);
            let note = |row| PerColumn::<f32, QUERIES>::from_fn(|col| notes.get(row, col));
            let products = Tile::product(k, q.t());
            let mut values = scores.values(products, score);
            let seeing = |row: usize| first + row as i32 + 1 - scores.reach() - query;
            if (seeing(ROWS - 1) > 0) | (queries - query < step) {
                let is_seen = |row, col| (seeing(row)..queries - query).contains(&(col as i32));
                values = values.masked(f32::NEG_INFINITY, is_seen);
            }
            let weights = values.zip(note(0), |value, log| exp2(value * scores.unit() - log));
            of_values.add_product(weights.cast::<T>(), grad_out);
            let weights = scores.sloped(weights, products, score);
            let grad_scores = weights * (Tile::product(v, grad_out.t()) - note(1));
            of_keys.add_product(grad_scores.cast::<T>(), q);
            place = after(&place);
        }
        (of_keys, of_values)
    }
}
