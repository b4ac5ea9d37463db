//! The kernels for one token. Their time is that of reading each weight once, so all other work is
//! fused into the products. Their `min_blocks` lets ptxas spend registers on loads in flight.

use core::array::from_fn;

use warpsmith::device::math::Bf16x2;
use warpsmith::device::prelude::*;

use super::{Heads, Run, Turns, dot, norm_scale, swiglu};

/// Starts a step: `x` becomes the token's embedding, and later kernels find its position in `at` and
/// that position's rotations in `turns`.
#[kernel]
pub fn begin(
    token: u32,
    position: u32,
    table: Matrix<Run>,
    rotations: Matrix<Turns>,
    x: Disjoint<[f32; 8]>,
    at: Disjoint<u32>,
    turns: Disjoint<Turns>,
) {
    for (i, x) in x {
        *x = table[(token as usize, i)].widen();
    }
    for (_, at) in at {
        *at = position;
    }
    for (i, turn) in turns {
        *turn = rotations[(position as usize, i)];
    }
}

/// Norms `x`, and makes its queries, keys and values.
#[kernel(max_threads = 128, min_blocks = 4, overlap)]
#[expect(clippy::too_many_arguments)]
pub fn project(
    x: &[[f32; 8]],
    gain: &[Run],
    epsilon: f32,
    weights: Matrix<Run>,
    heads: Heads,
    at: &[u32],
    turns: &[Turns],
    cache: &[Global<Bf16x2>],
    qkv: Disjoint<[f32; 2], PerWarp>,
) {
    for (pair, out) in qkv {
        let (run, own) = (pair / 4, pair % 4);
        let (position, turn) = (at[0] as usize, turns[heads.within(run)][own]);
        let values = products::<2, 4>(weights, pair, x, Some((gain, epsilon)));
        if let Some(out) = out {
            *out = heads.turn(run, values, turn);
            if let Some(place) = heads.in_cache(run, position) {
                cache[4 * place + own].set(Bf16x2::from_f32(*out));
            }
        }
    }
}

/// Meets each head's query with each key so far, one to a thread.
#[kernel(max_threads = 128, min_blocks = 4, overlap)]
pub fn score(
    qkv: &[[f32; 8]],
    cache: Matrix<Run>,
    heads: Heads,
    at: &[u32],
    scores: DisjointMatrix<f32>,
) {
    for ((head, position), score) in scores {
        if position <= at[0] as usize {
            let (runs, mut sum) = (heads.runs as usize, 0.0);
            let keys = heads.key_run(head * runs);
            for i in 0..runs {
                hint::unroll::<8>();
                sum = dot(sum, qkv[head * runs + i], cache[(keys + i, position)].widen());
                // The next kernel then finds the values in the L2 cache.
                if let Some(values) = cache.get(heads.keys as usize + keys + i, position) {
                    hint::prefetch(values);
                }
            }
            *score = sum * heads.scale;
        }
    }
}

/// A softmax's sums over some positions, in units of 2 to the power `top`.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Mean {
    top: f32,
    weight: f32,
    sum: [f32; 8],
}

impl Mean {
    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let top = self.top.max(other.top);
        let (a, b) = (math::fast::exp2(self.top - top), math::fast::exp2(other.top - top));
        let sum = from_fn(|i| a * self.sum[i] + b * other.sum[i]);
        Self { top, weight: a * self.weight + b * other.weight, sum }
    }
}

/// Weighs the values by the softmax of the scores. A block makes one run of the result, and its
/// threads split the positions.
#[kernel(max_threads = 256, min_blocks = 2, overlap)]
pub fn attend(
    scores: Matrix<f32>,
    cache: Matrix<Run>,
    heads: Heads,
    at: &[u32],
    out: Disjoint<[f32; 8], BlockChunks<1>>,
) {
    for (run, out) in out {
        let scores = &scores.row((run as u32 / heads.runs) as usize)[..=at[0] as usize];
        let values = &cache.row(heads.keys as usize + heads.key_run(run))[..scores.len()];
        let mut mean = Mean { top: f32::MIN, weight: 0.0, sum: [0.0; 8] };
        for i in (thread::rank()..scores.len()).step_by(block::size()) {
            hint::unroll::<4>();
            mean = mean.merge(Mean { top: scores[i], weight: 1.0, sum: values[i].widen() });
        }
        let mean = block::reduce(mean, Mean::merge);
        let scale = mean.weight.recip();
        for (_, out) in out {
            *out = mean.sum.map(|sum| sum * scale);
        }
    }
}

/// Adds the product of `weights` and `input` to `x`.
#[kernel(max_threads = 128, min_blocks = 4, overlap)]
pub fn add_product(input: &[[f32; 8]], weights: Matrix<Run>, x: Disjoint<f32, PerWarp>) {
    for (row, x) in x {
        let before = x.as_deref().copied().unwrap_or_default();
        let [product] = products::<1, 8>(weights, row, input, None);
        if let Some(x) = x {
            *x = before + product;
        }
    }
}

/// Norms `x`, and makes the gated input of the MLP's second half.
#[kernel(max_threads = 128, min_blocks = 4, overlap)]
pub fn gate(
    x: &[[f32; 8]],
    gain: &[Run],
    epsilon: f32,
    weights: Matrix<Run>,
    out: Disjoint<f32, PerWarp>,
) {
    for (pair, out) in out {
        let values = products::<2, 4>(weights, pair, x, Some((gain, epsilon)));
        if let Some(out) = out {
            *out = swiglu(values);
        }
    }
}

/// Norms `x`, and scores each token of the vocabulary.
#[kernel(max_threads = 128, min_blocks = 4, overlap)]
pub fn logits(
    x: &[[f32; 8]],
    gain: &[Run],
    epsilon: f32,
    weights: Matrix<Run>,
    out: Disjoint<[f32; 2], PerWarp>,
) {
    for (pair, out) in out {
        let logits = products::<2, 4>(weights, pair, x, Some((gain, epsilon)));
        if let Some(out) = out {
            *out = logits;
        }
    }
}

/// A warp's products of the `group`-th `ROWS` rows with `x`, or with its RMS norm by a gain and an
/// epsilon. The norm's scale comes out of the sum, so it needs no pass of its own.
#[inline(always)]
fn products<const ROWS: usize, const LOADS: usize>(
    weights: Matrix<Run>,
    group: usize,
    x: &[[f32; 8]],
    norm: Option<(&[Run], f32)>,
) -> [f32; ROWS] {
    // Only on the CPU is a block smaller than a warp.
    let threads = if cfg!(target_arch = "nvptx64") { usize::MAX } else { block::size() };
    let (len, lanes) = (x.len(), warp::size().min(threads));
    let rows: [_; ROWS] = from_fn(|row| &weights.row(ROWS * group + row)[..len]);
    let norm = norm.map(|(gain, epsilon)| (&gain[..len], epsilon));
    // With four sums for each, the CPU can use its vectors.
    let (mut sums, mut squares) = ([[0.0; 4]; ROWS], [0.0; 4]);
    for start in (warp::lane()..len).step_by(LOADS * lanes) {
        hint::unroll::<1>();
        // Past the end a lane reads the last run again, and counts it as nothing. With no branch
        // between them, all the loads are in flight at once.
        let place = |load: usize| (start + load * lanes).min(len - 1);
        let runs: [_; LOADS] = from_fn(|load| rows.map(|row| row[place(load)]));
        for (load, runs) in runs.iter().enumerate() {
            hint::unroll_fully();
            let (i, counts) = (place(load), f32::from(start + load * lanes < len));
            let add = |sums: [f32; 4], a: [f32; 8], b: [f32; 8]| {
                from_fn(|k| sums[k] + counts * (a[2 * k] * b[2 * k] + a[2 * k + 1] * b[2 * k + 1]))
            };
            let mut x = x[i];
            if let Some((gain, _)) = norm {
                let gain = gain[i].widen();
                squares = add(squares, x, x);
                x = from_fn(|k| x[k] * gain[k]);
            }
            sums = from_fn(|row| add(sums[row], runs[row].widen(), x));
        }
    }
    let across = |sum: f32| if lanes == 1 { sum } else { warp::sum(sum) };
    let total = |[a, b, c, d]: [f32; 4]| across(a + b + c + d);
    let scale = norm.map_or(1.0, |(_, epsilon)| norm_scale(total(squares), len, epsilon));
    sums.map(|sums| scale * total(sums))
}
