//! How the product of a query and a key becomes a score.

use core::any::TypeId;
use core::f32::consts::{LN_2, LOG2_E};

use warpsmith_device::Closure;
use warpsmith_device::math::fast::exp2;
use warpsmith_device::prelude::*;
use warpsmith_device::tile::Tile;

/// One score and its place, as a closure sees it. What the closure ignores costs nothing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The product of the query and the key, times the scale.
    pub value: f32,
    /// The sequence.
    pub batch: usize,
    /// The query's head.
    pub head: usize,
    /// The query's position. Over a cache, it counts from the cache's start.
    pub query: usize,
    /// The key's position.
    pub key: usize,
}

/// What a closure on the scores returns: the new score, or that and its derivative by the old one.
pub trait Changed {
    /// The new score.
    fn value(self) -> f32;
}

impl Changed for f32 {
    #[inline(always)]
    fn value(self) -> f32 {
        self
    }
}

impl Changed for (f32, f32) {
    #[inline(always)]
    fn value(self) -> f32 {
        self.0
    }
}

/// A closure that changes scores, and may read a side input of `U`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot change the scores of attention",
    note = "give a `gpu!` closure or a `#[closure]` that takes `(Score, &[{U}])`, and returns `f32` or `(f32, f32)`"
)]
pub trait Change<U>: Plain {
    /// The new score.
    fn value(&self, score: Score, side: &[U]) -> f32;
}

impl<U, O: Changed, F: for<'s> Closure<(Score, &'s [U]), Output = O>> Change<U> for F {
    #[inline(always)]
    fn value(&self, score: Score, side: &[U]) -> f32 {
        self.call((score, side)).value()
    }
}

/// A [`Change`] that also gives its derivative, as the backward pass needs.
#[diagnostic::on_unimplemented(
    message = "the backward pass of attention needs the derivative of `{Self}`",
    note = "have the closure return `(new_score, derivative)`; the derivative of a mask or a bias is 1.0"
)]
pub trait Differentiable<U>: Change<U> {
    /// The derivative of the new score by the old one.
    fn slope(&self, score: Score, side: &[U]) -> f32;
}

#[diagnostic::do_not_recommend]
impl<U, F: for<'s> Closure<(Score, &'s [U]), Output = (f32, f32)>> Differentiable<U> for F {
    #[inline(always)]
    fn slope(&self, score: Score, side: &[U]) -> f32 {
        self.call((score, side)).1
    }
}

/// The closure that leaves each score as it is.
#[closure]
pub fn unchanged() -> impl Fn(Score, &[f32]) -> (f32, f32) {
    |score, _| (score.value, 1.0)
}

/// What every kernel must know of the scores.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Settings {
    /// What each product is multiplied by. It is positive.
    pub scale: f32,
    /// Whether the last query sees all the keys, and each one before it one fewer.
    pub is_causal: bool,
}

/// What a value is multiplied by to become a power of 2, before and after a *level* is taken from it.
///
/// The scale comes before, where it costs no instruction. But the level is rounded and the fused product is
/// not, so a closure's scores, which may hold a mask of -1e9, are multiplied only after.
#[derive(Clone, Copy)]
pub(super) struct Units {
    before: f32,
    after: f32,
}

impl Units {
    /// From this size on, a level's rounding could make an `f16` weight overflow or vanish.
    const LIMIT: f32 = 1e8 * LOG2_E;

    #[inline(always)]
    pub fn level(self, value: f32) -> f32 {
        value * self.before
    }

    #[inline(always)]
    pub fn weight(self, value: f32, level: f32) -> f32 {
        self.ratio(self.level(value), level)
    }

    /// The weight of one level against a `higher` one.
    #[inline(always)]
    pub fn ratio(self, level: f32, higher: f32) -> f32 {
        exp2((level - higher) * self.after)
    }

    /// Whether weights against `level` are right. The lowest is that of a row without scores.
    #[inline(always)]
    pub fn holds(self, level: f32) -> bool {
        let is_masked = level == f32::MIN || (self.after != 1.0 && level < 0.0);
        is_masked || level.abs() * self.after < Self::LIMIT
    }

    #[inline(always)]
    pub fn score_of(self, level: f32) -> f32 {
        level * (self.after * LN_2)
    }

    #[inline(always)]
    pub fn level_of(self, score: f32) -> f32 {
        score * (LOG2_E / self.after)
    }
}

/// The scores of one sequence.
#[derive(Clone, Copy)]
pub(super) struct Scores<'k, F, U> {
    pub settings: Settings,
    pub change: F,
    pub side: &'k [U],
    pub queries: i32,
    pub keys: i32,
}

impl<F: Change<U>, U: Plain> Scores<'_, F, U> {
    #[inline(always)]
    fn is_unchanged() -> bool {
        TypeId::of::<F>() == TypeId::of::<Unchanged>()
    }

    /// How many more keys a query may see than its own position.
    #[inline(always)]
    pub fn reach(self) -> i32 {
        if self.settings.is_causal { self.keys - self.queries + 1 } else { self.keys }
    }

    /// The keys that `query` sees.
    #[inline(always)]
    pub fn seen_by(self, query: i32) -> i32 {
        (query + self.reach()).min(self.keys).max(0)
    }

    /// Those of [`values`](Self::values).
    #[inline(always)]
    pub fn units(self) -> Units {
        match Self::is_unchanged() {
            true => Units { before: self.settings.scale * LOG2_E, after: 1.0 },
            false => Units { before: 1.0, after: LOG2_E },
        }
    }

    /// The score of `product`. A place beyond the ends is moved in, so that the closure can index by it.
    #[inline(always)]
    pub fn at(self, [batch, head]: [usize; 2], query: i32, key: i32, product: f32) -> Score {
        let within = |index: i32, len: i32| index.min(len - 1) as u32 as usize;
        let (query, key) = (within(query, self.queries), within(key, self.keys));
        Score { value: product * self.settings.scale, batch, head, query, key }
    }

    /// Puts `products` through the closure. `score` takes a row, a column and a product.
    #[inline(always)]
    pub fn values<const ROWS: usize, const COLS: usize>(
        self,
        products: Tile<f32, ROWS, COLS>,
        score: impl Fn(i32, i32, f32) -> Score,
    ) -> Tile<f32, ROWS, COLS> {
        if Self::is_unchanged() {
            return products;
        }
        products.map_indexed(|row, col, product| {
            self.change.value(score(row as i32, col as i32, product), self.side)
        })
    }
}

impl<F: Differentiable<U>, U: Plain> Scores<'_, F, U> {
    /// Multiplies `weights` by the closure's derivative at `products`.
    #[inline(always)]
    pub fn sloped<const ROWS: usize, const COLS: usize>(
        self,
        weights: Tile<f32, ROWS, COLS>,
        products: Tile<f32, ROWS, COLS>,
        score: impl Fn(i32, i32, f32) -> Score,
    ) -> Tile<f32, ROWS, COLS> {
        if Self::is_unchanged() {
            return weights;
        }
        let slopes = products.map_indexed(|row, col, product| {
            self.change.slope(score(row as i32, col as i32, product), self.side)
        });
        // The slope of a masked score may be NaN.
        weights.zip(slopes, |weight, slope| if weight == 0.0 { 0.0 } else { weight * slope })
    }
}

/// Hides all but the first `seen(row)` columns of each row, unless even the first row has them all.
#[inline(always)]
pub(super) fn hide_unseen<const ROWS: usize, const COLS: usize>(
    values: Tile<f32, ROWS, COLS>,
    seen: impl Fn(i32) -> i32,
) -> Tile<f32, ROWS, COLS> {
    match seen(0) < COLS as i32 {
        true => values.banded(f32::NEG_INFINITY, |row| ..seen(row)),
        false => values,
    }
}
