use core::f32::consts::FRAC_1_SQRT_2;

use warpsmith_device::prelude::*;

/// `c = a + b`.
#[kernel(block = 256)]
pub fn vector_add(a: &[f32], b: &[f32], c: Disjoint<f32>) {
    for (i, c) in c {
        *c = a[i] + b[i];
    }
}

/// `c = a + b`, 16 bytes at a time.
#[kernel(block = 256)]
pub fn vector_add_wide(a: &[f32], b: &[f32], c: Disjoint<f32, Chunks<4>>) {
    for (start, c) in c {
        let (a, b) = (a.load_or::<4>(start, 0.0), b.load_or::<4>(start, 0.0));
        c.store_clipped::<4>(0, core::array::from_fn(|i| a[i] + b[i]));
    }
}

/// `y += a * x`, as the README has it: with no block size fixed.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

/// The turns that the point of a pixel takes to escape, up to `limit`.
#[inline]
pub fn escape_time((row, col): (usize, usize), step: f32, limit: u32) -> u32 {
    let (re, im) = (col as u32 as f32 * step - 2.0, row as u32 as f32 * step - 1.25);
    let (mut x, mut y, mut turns) = (0.0, 0.0, 0);
    while turns < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        turns += 1;
    }
    turns
}

/// The Mandelbrot set.
#[kernel(block = [32, 8])]
pub fn mandelbrot(step: f32, limit: u32, picture: DisjointMatrix<u32>) {
    for (at, pixel) in picture {
        *pixel = escape_time(at, step, limit);
    }
}

/// The prices of a European call and put.
#[inline]
pub fn option_prices(spot: f32, strike: f32, years: f32, rate: f32, volatility: f32) -> [f32; 2] {
    let normal = |d: f32| 0.5 * math::erfc(-d * FRAC_1_SQRT_2);
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let discounted = strike * (-rate * years).exp();
    let call = spot * normal(d1) - discounted * normal(d1 - spread);
    [call, call - spot + discounted]
}

/// [`option_prices`] for each option.
#[kernel(block = 256)]
pub fn black_scholes(
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
    rate: f32,
    volatility: f32,
    calls: Disjoint<f32>,
    puts: Disjoint<f32>,
) {
    for ((i, call), (_, put)) in calls.into_iter().zip(puts) {
        [*call, *put] = option_prices(spot[i], strike[i], years[i], rate, volatility);
    }
}
