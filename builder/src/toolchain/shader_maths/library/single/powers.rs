//! Roots, powers and the gamma function.

use super::{flip, mad, nearest, polynomial, power_of_two, rough_quotient, scale, split, sqrt};

pub fn cbrt(x: f32) -> f32 {
    let (m, e) = split(x.abs(), 1.0);
    let cube = m * power_of_two(e.rem_euclid(3));
    // A third of the exponent is within 6%, and each of Newton's steps squares the error.
    let guess = f32::from_bits(cube.to_bits() / 3 + (1f32.to_bits() - 1f32.to_bits() / 3));
    let step = |y: f32| y + rough_quotient(mad(-y * y, y, cube), 3.0 * y * y);
    let root = step(step(step(guess))) * power_of_two(e.div_euclid(3));
    if x != 0.0 && x.is_finite() { root.copysign(x) } else { x }
}

pub fn hypot(x: f32, y: f32) -> f32 {
    let larger = (x.abs().to_bits().max(y.abs().to_bits()) >> 23) as i32 - 127;
    let (a, b) = (scale(x, -larger), scale(y, -larger));
    let length = scale(sqrt(mad(a, a, b * b)), larger);
    if x.is_infinite() || y.is_infinite() { f32::INFINITY } else { length }
}

/// From 2^27 on, `libm`'s `powf` takes some finite results for zero or infinity. Such a `y` is even.
pub fn pow(x: f32, y: f32, powf: impl Fn(f32, f32) -> f32) -> f32 {
    let is_huge = y.abs() > power_of_two(27);
    let (base, exponent) = if is_huge { (x.abs(), 0.5 * y) } else { (x, y) };
    let power = powf(base, exponent);
    if is_huge { power * power } else { power }
}

pub fn tgamma(x: f32) -> f32 {
    /// Of `1 / gamma(1 + z)`, for `z` up to a half in size.
    const SERIES: [f32; 9] = [
        1.0,
        0.577_215_7,
        -0.655_878_2,
        -0.042_003_676,
        0.166_541_93,
        -0.042_178_307,
        -9.652_042e-3,
        7.102_726e-3,
        -1.058_569_1e-3,
    ];
    if x.is_nan() || x <= -power_of_two(23) || (x < 0.0 && x == x as i32 as f32) {
        return f32::NAN;
    }
    if x < -44.0 {
        return flip(0.0, !(x as i32 as u32) << 31);
    }
    let x = x.min(36.0);
    let (real, n) = nearest(x, 1.0);
    let reciprocal = polynomial(x - real, SERIES);
    if n > 0 {
        return (1..n).rfold(1.0 / reciprocal, |product, k| product * (x - k as f32));
    }
    // The product would overflow before the result is zero.
    let headroom = if n < -20 { power_of_two(-64) } else { 1.0 };
    headroom / (1..=-n).fold(x * reciprocal * headroom, |product, k| product * (x + k as f32))
}
