//! Attention for the last few positions of each sequence, over a cache.
//!
//! Its time is that of reading the cache. So a block takes all the heads that share a head of keys as
//! the rows of its tiles, and the keys are split among enough blocks to fill the device.

use core::array::from_fn;
use core::ops::Range;

use warpsmith_device::math::fast::{div, exp};
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{Memory, Patches, Slot, Tile, has_warpgroups};

use super::head::Head;
use super::scores::{Scores, hide_unseen};
use super::softmax::Softmax;
use super::{Change, Element, IS_GPU_BUILD, STAGES, Settings};

/// The heads that a block takes.
pub const ROWS: usize = 64;

/// Attends to each of so many `parts` of the keys by itself. With no `lengths`, each cache is full.
///
/// The last two axes of each result are the head within the group, and the element. Before them `out` has
/// batch, query and head of keys, and is empty unless there is one part. `means` is empty if there is. It
/// and `log_sums` have one axis for those three and the part.
#[kernel(tile_rows = ROWS, min_blocks = 2, overlap)]
pub fn split<T: Element, F: Change<U>, U: Plain, const SIZE: usize>(
    q: Tensor<T, 4>,
    k: Tensor<T, 4>,
    v: Tensor<T, 4>,
    lengths: &[u32],
    parts: u32,
    settings: Settings,
    change: F,
    side: &[U],
    out: DisjointTensor<T, 5, Patches<ROWS, SIZE>>,
    means: DisjointTensor<f32, 3, Patches<ROWS, SIZE>>,
    log_sums: DisjointTensor<f32, 3, Patches<ROWS, 1>>,
) {
    let ([_, key_heads, room, _], queries, group) = (k.shape(), q.shape()[2], log_sums.shape()[1]);
    let (mut memory, mut out, mut means) = (Memory::take(), out.into_iter(), means.into_iter());
    let mut slot = (const { IS_GPU_BUILD } && has_warpgroups()).then(|| memory.slot());
    for ([index, first, _], mut log_sums) in log_sums {
        let (part, index) = ((index % parts as usize) as u32, index / parts as usize);
        let (key_head, index) = (index % key_heads, index / key_heads);
        let (query, batch) = (index % queries, index / queries);
        let keys = lengths.get(batch).map_or(room, |&len| len as usize);
        assert!(keys <= room, "a sequence has {keys} keys, and its cache has room for {room}");

        let (queries, keys, query) = (queries as i32, keys as i32, query as i32);
        let scores = Scores { settings, change, side, queries, keys };
        let (seen, position) = (scores.seen_by(query), (keys - queries + query).max(0));
        let (scores, first) = (Scores { queries: keys, ..scores }, key_head * group + first);
        let heads = [batch, first, key_head * group + group - 1];
        let own = Part { scores, heads, position, seen, part, parts };
        let q = q.swap_axes(1, 2).patch::<ROWS, SIZE>([batch, query as usize, first, 0]).load();
        let (head, memory) = (Head { k, v, batch, head: key_head }, &mut memory);
        let softmax = if const { IS_GPU_BUILD }
            && let Some(slot) = &mut slot
        {
            own.cleaning_the_end(memory, slot, q, head)
        } else if const { SIZE == 64 } {
            own.clipping_the_cache::<T, 64, SIZE>(memory, q, head)
        } else {
            own.clipping_the_cache::<T, 32, SIZE>(memory, q, head)
        };
        let (mean, logs) = softmax.finish();
        log_sums.store(logs);
        if let Some((_, mut out)) = out.next() {
            out.store(mean.cast::<T>());
        } else if let Some((_, mut means)) = means.next() {
            means.store(mean);
        }
    }
}

/// One block's share of the keys that a query has `seen`. The values beyond those may be NaN, which no
/// weight of zero would hide.
#[derive(Clone, Copy)]
struct Part<'k, F, U> {
    scores: Scores<'k, F, U>,
    /// The batch, the first row's head, and the group's last.
    heads: [usize; 3],
    position: i32,
    seen: i32,
    part: u32,
    parts: u32,
}

impl<F: Change<U>, U: Plain> Part<'_, F, U> {
    #[inline(always)]
    fn steps(self, keys: usize) -> Range<u32> {
        let all = (self.seen as u32).div_ceil(keys as u32);
        let each = all.div_ceil(self.parts);
        all.min(self.part * each)..all.min(self.part * each + each)
    }

    #[inline(always)]
    fn values<const KEYS: usize>(
        self,
        products: Tile<f32, ROWS, KEYS>,
        key: i32,
    ) -> Tile<f32, ROWS, KEYS> {
        let Self { scores, heads: [batch, first, last], position, seen, .. } = self;
        let head = |row| (first + row as usize).min(last);
        let score = |row, col, product| scores.at([batch, head(row)], position, key + col, product);
        hide_unseen(scores.values(products, score), |_| seen - key)
    }

    #[inline(always)]
    fn clipping_the_cache<T: Element, const KEYS: usize, const SIZE: usize>(
        self,
        memory: &mut Memory,
        q: Tile<T, ROWS, SIZE>,
        head: Head<T>,
    ) -> Softmax<ROWS, SIZE> {
        let filled = [usize::MAX, usize::MAX, self.seen as usize, SIZE];
        let head = Head { k: head.k.tile([0; 4], filled), v: head.v.tile([0; 4], filled), ..head };
        let (mut softmax, steps) = (Softmax::new(self.scores.units()), (head, self.steps(KEYS)));
        softmax.add_steps::<T, KEYS>(memory, q, steps, |products, key| self.values(products, key));
        softmax
    }

    /// TMA clips only at the ends that the host knows.
    #[inline(always)]
    fn cleaning_the_end<T: Element, const SIZE: usize>(
        self,
        memory: &mut Memory,
        slot: &mut Slot<T, ROWS, SIZE>,
        q: Tile<T, ROWS, SIZE>,
        head: Head<T>,
    ) -> Softmax<ROWS, SIZE> {
        let (mut softmax, steps) = (Softmax::new(self.scores.units()), self.steps(ROWS));
        let (whole, left) = (self.seen as u32 / ROWS as u32, self.seen as usize % ROWS);
        let loads = steps.clone().map(move |step| head.both::<ROWS, SIZE>(step));
        let mut stages = memory.pipeline(STAGES, loads);
        for step in steps.start..steps.end.min(whole) {
            hint::unroll::<1>();
            let (k, v) = stages.next().expect("each step has a stage");
            softmax.add(self.values(Tile::product(q, k.t()), step as i32 * ROWS as i32), v);
        }
        if let Some((k, v)) = stages.next() {
            let v = slot.store(v.load().masked(T::from_f32(0.0), |row, _| row < left));
            softmax.add(self.values(Tile::product(q, k.t()), whole as i32 * ROWS as i32), v);
        }
        softmax
    }
}

/// Weighs the means of the parts by their totals. Their axes are those of [`split`], but that the part
/// has its own. `min_blocks` lets ptxas spend registers on loads in flight.
#[kernel(block = 128, min_blocks = 4, overlap)]
pub fn join<T: Element>(
    means: Tensor<f32, 4>,
    log_sums: Tensor<f32, 4>,
    out: DisjointTensor<T, 4>,
) {
    /// The parts whose loads are in flight together.
    const AT_ONCE: usize = 16;
    let ([_, heads, queries, _], [_, parts, group, _]) = (out.shape(), means.shape());
    for ([batch, head, query, element], out) in out {
        let index = ((batch * queries + query) * heads + head) / group;
        let (logs, means) = (
            log_sums.line(1, [index, 0, head % group, 0]),
            means.line(1, [index, 0, head % group, element]),
        );
        let (mut max, mut total, mut sum) = (f32::MIN, 0.0, 0.0);
        for start in (0..parts).step_by(AT_ONCE) {
            hint::unroll::<1>();
            let logs: [_; AT_ONCE] =
                from_fn(|i| logs.get(start + i).copied().unwrap_or(f32::NEG_INFINITY));
            let means: [_; AT_ONCE] = from_fn(|i| means.get(start + i).copied().unwrap_or(0.0));
            let new_max = logs.iter().fold(max, |max, &log| max.max(log));
            let decay = exp(max - new_max);
            (max, total, sum) = (new_max, total * decay, sum * decay);
            for i in 0..AT_ONCE {
                hint::unroll_fully();
                let weight = exp(logs[i] - max);
                (total, sum) = (total + weight, sum + weight * means[i]);
            }
        }
        *out = T::from_f32(if total == 0.0 { 0.0 } else { div(sum, total) });
    }
}
