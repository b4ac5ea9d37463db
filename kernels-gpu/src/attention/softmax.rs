//! The loop over the keys, which keeps a softmax up to date.

use core::f32::consts::LN_2;
use core::iter::once;
use core::ops::Range;

use warpsmith_device::math::fast::{div, log2};
use warpsmith_device::tile::{Memory, Patch, PerRow, SharedTile, Tile};

use super::head::Head;
use super::scores::Units;
use super::{Element, STAGES};

/// What is known of each row's weights so far.
struct Weights<const ROWS: usize> {
    units: Units,
    /// The highest level, against which all is weighted.
    max: PerRow<f32, ROWS>,
    total: PerRow<f32, ROWS>,
}

impl<const ROWS: usize> Weights<ROWS> {
    /// Gives those of `values`, and what the earlier ones must be multiplied by.
    #[inline(always)]
    fn add<const KEYS: usize>(
        &mut self,
        values: Tile<f32, ROWS, KEYS>,
    ) -> (Tile<f32, ROWS, KEYS>, PerRow<f32, ROWS>) {
        let units = self.units;
        let max = self.max.zip(values.reduce_rows(f32::max), |old, new| old.max(units.level(new)));
        let weights = values.zip(max, |value, max| units.weight(value, max));
        let decay = self.max.zip(max, |old, new| units.ratio(old, new));
        (self.max, self.total) = (max, self.total * decay + weights.reduce_rows(|a, b| a + b));
        (weights, decay)
    }
}

/// The weighted sums of the values, for `ROWS` queries.
pub struct Softmax<const ROWS: usize, const SIZE: usize> {
    weights: Weights<ROWS>,
    sums: Tile<f32, ROWS, SIZE>,
}

impl<const ROWS: usize, const SIZE: usize> Softmax<ROWS, SIZE> {
    #[inline(always)]
    pub fn new(units: Units) -> Self {
        // A finite start keeps NaN from a row that is wholly masked.
        let (max, total) = (PerRow::filled(f32::MIN), PerRow::filled(0.0));
        Self { weights: Weights { units, max, total }, sums: Tile::zeros() }
    }

    /// Takes one step.
    #[inline(always)]
    pub fn add<T: Element, const KEYS: usize>(
        &mut self,
        values: Tile<f32, ROWS, KEYS>,
        v: SharedTile<'_, T, KEYS, SIZE>,
    ) {
        let (weights, decay) = self.weights.add(values);
        self.sums *= decay;
        self.sums.add_product(weights.cast::<T>(), v);
    }

    /// Takes these `steps`. `values` gets the products with `q`, and the first of their keys.
    #[inline(always)]
    pub fn add_steps<T: Element, const KEYS: usize>(
        &mut self,
        memory: &mut Memory,
        q: Tile<T, ROWS, SIZE>,
        (head, steps): (Head<T>, Range<u32>),
        values: impl Fn(Tile<f32, ROWS, KEYS>, i32) -> Tile<f32, ROWS, KEYS>,
    ) {
        let mut key = steps.start as i32 * KEYS as i32;
        let mut stages =
            memory.pipeline(STAGES, steps.map(move |step| head.both::<KEYS, SIZE>(step)));
        while let Some((k, v)) = stages.next() {
            self.add(values(Tile::product(q, k.t()), key), v);
            key += KEYS as i32;
        }
    }

    /// The same for the first so many `steps`, from the start. Each step's values come with the next
    /// one's keys, so that the tensor cores add them up while the threads weigh those keys.
    #[inline(always)]
    pub fn add_overlapped<T: Element, const KEYS: usize>(
        &mut self,
        memory: &mut Memory,
        q: Patch<T, ROWS, SIZE>,
        (head, steps): (Head<T>, u32),
        values: impl Fn(Tile<f32, ROWS, KEYS>, i32) -> Tile<f32, ROWS, KEYS>,
    ) {
        let Some(last) = steps.checked_sub(1) else { return };
        let mut stages = memory.pipeline(STAGES, once((q, head.keys::<KEYS, SIZE>(0))));
        let (q, k) = stages.next().expect("there is one step");
        let (q, mut key) = (q.load(), 0);
        let mut earlier = self.weights.add(values(Tile::product(q, k.t()), 0)).0.cast::<T>();

        let load = move |step| (head.keys::<KEYS, SIZE>(step + 1), head.values::<KEYS, SIZE>(step));
        let mut stages = memory.pipeline(STAGES, (0..last).map(load));
        while let Some((k, v)) = stages.next() {
            key += KEYS as i32;
            let values = values(Tile::product(q, k.t()), key);
            let (weights, decay) = self.sums.add_product_while(earlier, v, || {
                let result = self.weights.add(values);
                self.weights.total.force();
                result
            });
            self.sums *= decay;
            earlier = weights.cast();
        }
        let mut stages = memory.pipeline(STAGES, once(head.values::<KEYS, SIZE>(last)));
        self.sums.add_product(earlier, stages.next().expect("there is one step"));
    }

    /// The weighted means, and the logarithm of each row's total weight.
    #[inline(always)]
    pub fn finish(self) -> (Tile<f32, ROWS, SIZE>, PerRow<f32, ROWS>) {
        let Weights { units, max, total } = self.weights;
        let total = total.zip(max, |total, max| if units.holds(max) { total } else { f32::NAN });
        let shares = total.map(|total| if total == 0.0 { 0.0 } else { div(1.0, total) });
        (self.sums * shares, max.zip(total, |max, total| units.score_of(max) + log2(total) * LN_2))
    }
}
