//! The loop over the keys, which keeps a softmax up to date.

use core::f32::consts::LN_2;
use core::ops::Range;

use warpsmith_device::math::fast::{exp2, log2};
use warpsmith_device::prelude::*;
use warpsmith_device::tile::{Left, Memory, PerRow, Tile};

use super::Element;

/// Gives the means of the values at `keys`, and the logarithm of each row's total weight.
///
/// `values` gets the products for the `KEYS` keys from some key on. Its results, times `unit`, are the
/// powers of 2 that weigh them.
#[inline(always)]
pub fn attend<T: Element, const ROWS: usize, const KEYS: usize, const SIZE: usize>(
    memory: &mut Memory,
    q: impl Left<T, ROWS, SIZE>,
    (k, v): (Tensor<T, 4>, Tensor<T, 4>),
    ([batch, head], keys): ([usize; 2], Range<i32>),
    unit: f32,
    values: impl Fn(Tile<f32, ROWS, KEYS>, i32) -> Tile<f32, ROWS, KEYS>,
) -> (Tile<f32, ROWS, SIZE>, PerRow<f32, ROWS>) {
    let loads = (keys.start as u32..keys.end as u32).step_by(KEYS).map(move |key| {
        let corner = [batch, head, key as usize, 0];
        (k.patch::<KEYS, SIZE>(corner), v.patch::<KEYS, SIZE>(corner))
    });
    let (mut stages, mut key) = (memory.pipeline(4, loads), keys.start);

    let mut sums = Tile::<f32, ROWS, SIZE>::zeros();
    // A finite start keeps NaN from a row that is wholly masked.
    let (mut max, mut total) = (PerRow::filled(f32::MIN), PerRow::filled(0.0));
    while let Some((k, v)) = stages.next() {
        let values = values(Tile::product(q, k.t()), key);
        let new_max = max.zip(values.reduce_rows(f32::max), |old, new| old.max(new * unit));
        let weights = values.zip(new_max, |value, max| exp2(value * unit - max));
        let decay = (max - new_max).map(exp2);
        total = total * decay + weights.reduce_rows(|a, b| a + b);
        sums *= decay;
        sums.add_product(weights.cast::<T>(), v);
        (max, key) = (new_max, key + KEYS as i32);
    }
    let shares = total.map(|total| if total == 0.0 { 0.0 } else { total.recip() });
    (sums * shares, (max + total.map(log2)) * LN_2)
}
