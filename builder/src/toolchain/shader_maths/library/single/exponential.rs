//! Exponentials and logarithms, without a division or a branch.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LN_10, LOG2_10, LOG2_E};

use super::{mad, nearest, polynomial, reduce, rough_quotient, scale, split};

/// For `r` up to half of ln 2 in size.
fn exp_of_small(r: f32) -> f32 {
    let tail =
        polynomial(r, [0.499_999_94, 0.166_665_21, 0.041_668_28, 8.368_690_5e-3, 1.381_951_3e-3]);
    mad(r * r, tail, r) + 1.0
}

pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-110.0, 110.0);
    let (real, n) = nearest(x, LOG2_E);
    scale(exp_of_small(reduce(x, real, [0.693_145_75, 1.428_606_8e-6])), n)
}

pub fn exp2(x: f32) -> f32 {
    let x = x.clamp(-160.0, 160.0);
    let (real, n) = nearest(x, 1.0);
    let series =
        [1.0, LN_2, 0.240_226_48, 0.055_503_6, 9.618_506e-3, 1.339_080_6e-3, 1.532_646_3e-4];
    scale(polynomial(x - real, series), n)
}

pub fn exp10(x: f32) -> f32 {
    let x = x.clamp(-48.0, 48.0);
    let (real, n) = nearest(x, LOG2_10);
    scale(exp_of_small(reduce(x, real, [0.301_025_4, 4.605_039e-6]) * LN_10), n)
}

/// Gives `combine` the logarithm as `e ln 2 + f + rest`, unless it is infinite or NaN.
fn logarithm(x: f32, combine: impl Fn(f32, f32, f32) -> f32) -> f32 {
    const SERIES: [f32; 9] = [
        -0.499_999_88,
        0.333_333_25,
        -0.250_016_1,
        0.200_020_13,
        -0.166_084_3,
        0.141_805_96,
        -0.132_475,
        0.129_147_29,
        -0.076_231_7,
    ];
    let (m, e) = split(x, FRAC_1_SQRT_2);
    let f = m - 1.0;
    let ordinary = combine(e as f32, f, f * f * polynomial(f, SERIES));
    let not_positive = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    let positive = if x == f32::INFINITY { x } else { ordinary };
    if x > 0.0 { positive } else { not_positive }
}

pub fn log(x: f32) -> f32 {
    logarithm(x, |e, f, rest| mad(e, LN_2, f + rest))
}

pub fn log2(x: f32) -> f32 {
    logarithm(x, |e, f, rest| mad(f, LOG2_E, rest * LOG2_E) + e)
}

pub fn tanh(x: f32) -> f32 {
    const SERIES: [f32; 6] =
        [-0.333_333, 0.133_322_42, -0.053_853_597, 0.021_306_528, -7.414_176_6e-3, 1.587_044_4e-3];
    let (size, square) = (x.abs(), x * x);
    let small = mad(size * square, polynomial(square, SERIES), size);
    let large = 1.0 - rough_quotient(2.0, exp(2.0 * size.min(10.0)) + 1.0);
    (if size >= 0.8 { large } else { small }).copysign(x)
}
