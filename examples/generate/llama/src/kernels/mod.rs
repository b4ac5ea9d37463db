//! The model's kernels. They compute in `f32`, and read weights and the cache as `bf16`.

pub mod decode;
pub mod prefill;

use core::array::from_fn;

use warpsmith::device::math::Bf16x2;
use warpsmith::device::prelude::*;

/// Eight neighbouring `bf16`, which move in one access.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(16))]
pub struct Run([u32; 4]);

impl Run {
    #[inline(always)]
    pub fn new(values: [f32; 8]) -> Self {
        Self(from_fn(|i| Bf16x2::from_f32([values[2 * i], values[2 * i + 1]]).to_bits()))
    }

    #[inline(always)]
    fn widen(self) -> [f32; 8] {
        let word = |i: usize| self.0[i / 2];
        from_fn(|i| f32::from_bits(if i % 2 == 0 { word(i) << 16 } else { word(i) & 0xffff_0000 }))
    }
}

/// The cosines and sines that turn the pairs of one run.
pub type Turns = [[f32; 2]; 4];

/// The shape of attention. A layer's cache has a column for each position, and a row for each run
/// of the keys and then of the values, so that neighbouring threads read neighbouring positions.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Heads {
    /// The runs in one head.
    pub runs: u32,
    /// The runs in all queries of a token, and in all its keys.
    pub queries: u32,
    pub keys: u32,
    /// The query heads that share a key head.
    pub group: u32,
    /// The positions in the cache.
    pub capacity: u32,
    /// Turns the product of a query and a key into the power of 2 that weighs it.
    pub scale: f32,
}

impl Heads {
    /// The run of the keys that meets this run of the queries.
    #[inline(always)]
    fn key_run(self, run: usize) -> usize {
        let run = run as u32;
        (run / self.runs / self.group * self.runs + run % self.runs) as usize
    }

    /// The number within its head of a `run` of a token's queries, keys and values.
    #[inline(always)]
    fn within(self, run: usize) -> usize {
        (run as u32 % self.runs) as usize
    }

    /// Turns two values of that `run`, if it is of a query or a key.
    #[inline(always)]
    fn turn(self, run: usize, [a, b]: [f32; 2], [cos, sin]: [f32; 2]) -> [f32; 2] {
        let is_turned = run < (self.queries + self.keys) as usize;
        if is_turned { [a * cos - b * sin, b * cos + a * sin] } else { [a, b] }
    }

    /// Where the cache keeps that `run`, if it is of a key or a value.
    #[inline(always)]
    fn in_cache(self, run: usize, position: usize) -> Option<usize> {
        Some(run.checked_sub(self.queries as usize)? * self.capacity as usize + position)
    }
}

/// Adds the product of `a` and `b` to `sum`.
#[inline(always)]
fn dot(sum: f32, a: [f32; 8], b: [f32; 8]) -> f32 {
    (0..8).fold(sum, |sum, i| sum + a[i] * b[i])
}

/// What RMS norm multiplies by, given the sum of the squares in `runs` runs.
#[inline(always)]
fn norm_scale(squares: f32, runs: usize, epsilon: f32) -> f32 {
    math::rsqrt(squares / (8 * runs) as f32 + epsilon)
}

#[inline(always)]
fn swiglu([gate, up]: [f32; 2]) -> f32 {
    math::fast::div(gate, 1.0 + math::fast::exp(-gate)) * up
}
