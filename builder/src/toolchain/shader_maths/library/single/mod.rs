//! The `f32` functions that `libm` computes in `f64`, which phones lack, or too slowly for a GPU.
//!
//! Each polynomial is a minimax fit of the relative error, over the interval that its caller
//! reduces to. None needs [`mad`] to be fused, or subnormal numbers to be kept.

mod exponential;
mod powers;
mod trigonometric;

pub use exponential::{exp, exp2, exp10, log, log2, tanh};
pub use powers::{cbrt, hypot, pow, tgamma};
pub use trigonometric::{asin, cos, sin, sincos, tan};

use super::hardware::{mad, rough_quotient, sqrt};

const SIGN: u32 = 1 << 31;

/// The polynomial with these coefficients, the lowest first.
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let (&highest, rest) = coefficients.split_last().expect("at least one coefficient");
    rest.iter().rfold(highest, |sum, &coefficient| mad(sum, x, coefficient))
}

/// The integer nearest to `x * factor`, which is below 2^22 in size, in both types.
fn nearest(x: f32, factor: f32) -> (f32, i32) {
    // Beside this number there is no room for a fraction.
    const SHIFTER: f32 = 12_582_912.0;
    let shifted = mad(x, factor, SHIFTER);
    (shifted - SHIFTER, shifted.to_bits().wrapping_sub(SHIFTER.to_bits()) as i32)
}

/// `x - n * c`, where `c` is the sum of `parts`. All but the last are so short that their products
/// are exact.
fn reduce<const N: usize>(x: f32, n: f32, parts: [f32; N]) -> f32 {
    parts.iter().fold(x, |rest, &part| mad(n, -part, rest))
}

/// For `n` from -126 to 127.
fn power_of_two(n: i32) -> f32 {
    f32::from_bits((n.wrapping_add(127) as u32) << 23)
}

/// `x * 2^n`, for `n` from -252 to 254.
fn scale(x: f32, n: i32) -> f32 {
    x * power_of_two(n >> 1) * power_of_two(n.wrapping_sub(n >> 1))
}

/// For a positive `x`: `m` from `least` to `2 * least`, and `e`, such that `x = m * 2^e`.
fn split(x: f32, least: f32) -> (f32, i32) {
    let (normal, raised) = if x < f32::MIN_POSITIVE { (x * power_of_two(24), 24) } else { (x, 0) };
    let exponent = normal.to_bits().wrapping_sub(least.to_bits()) as i32 >> 23;
    (f32::from_bits(normal.to_bits().wrapping_sub((exponent << 23) as u32)), exponent - raised)
}

/// Flips the sign of `x` if the top bit of `by` is set.
fn flip(x: f32, by: u32) -> f32 {
    f32::from_bits(x.to_bits() ^ (by & SIGN))
}
