//! The kernels for a whole prompt, which run between the library's products and attention. Each
//! matrix has a row for each token.

use core::array::from_fn;

use warpsmith::device::bf16;
use warpsmith::device::prelude::*;

use super::{Heads, Run, Turns, dot, norm_scale, swiglu};

warpsmith::library::instantiate_attention!(forward<bf16, 64>, forward<bf16, 128>);

/// Looks up each token's embedding.
#[kernel]
pub fn embed(tokens: &[u32], table: Matrix<Run>, out: DisjointMatrix<Run>) {
    for ((row, i), out) in out {
        *out = table[(tokens[row] as usize, i)];
    }
}

/// Adds `change` to `x`, and makes the RMS norm of the sum.
#[kernel(overlap)]
pub fn add_norm(
    change: Matrix<Run>,
    gain: &[Run],
    epsilon: f32,
    x: DisjointMatrix<[f32; 8], BlockRows>,
    out: DisjointMatrix<Run, BlockRows>,
) {
    for ((row, mut x), (_, out)) in x.into_iter().zip(out) {
        let mut squares = 0.0;
        for (i, x) in x.iter_mut() {
            let change = change[(row, i)].widen();
            *x = from_fn(|k| x[k] + change[k]);
            squares = dot(squares, *x, *x);
        }
        let scale = norm_scale(block::sum(squares), gain.len(), epsilon);
        for ((i, x), (_, out)) in x.into_iter().zip(out) {
            let gain = gain[i].widen();
            *out = Run::new(from_fn(|k| x[k] * scale * gain[k]));
        }
    }
}

/// Turns the queries and keys, and fills the cache.
#[kernel(overlap)]
pub fn rotate(
    heads: Heads,
    rotations: Matrix<Turns>,
    cache: &[Global<Run>],
    qkv: DisjointMatrix<Run>,
) {
    for ((position, i), run) in qkv {
        let (values, turns) = (run.widen(), rotations[(position, heads.within(i))]);
        let pair = |k: usize| heads.turn(i, [values[2 * k], values[2 * k + 1]], turns[k]);
        *run = Run::new(from_fn(|k| pair(k / 2)[k % 2]));
        if let Some(place) = heads.in_cache(i, position) {
            cache[place].set(*run);
        }
    }
}

/// Makes the gated input of the MLP's second half.
#[kernel(overlap)]
pub fn gate(gate_up: &[[Run; 2]], out: Disjoint<Run>) {
    for (i, out) in out {
        let pairs = gate_up[i].map(Run::widen);
        *out = Run::new(from_fn(|k| swiglu(from_fn(|side| pairs[k / 4][k % 4 * 2 + side]))));
    }
}
