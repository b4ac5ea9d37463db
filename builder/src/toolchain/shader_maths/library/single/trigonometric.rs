//! The sine and its kin.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{flip, mad, nearest, polynomial, power_of_two, reduce, sqrt};

/// The size of `x` as whole quarter turns, and a rest of at most an eighth of a turn.
fn quarter_turns(x: f32) -> (u32, f32) {
    const QUARTER: [f32; 5] =
        [1.570_800_8, -4.453_584_6e-6, -8.706_138e-10, 6.222_8e-14, 5.721_189e-18];
    let size = x.abs();
    if size < 4096.0 {
        let (real, turns) = nearest(size, FRAC_2_PI);
        (turns as u32, reduce(size, real, QUARTER))
    } else if size.is_finite() {
        quarter_turns_of_large(size)
    } else {
        (0, f32::NAN)
    }
}

/// Payne and Hanek's method: of 2/π, only the bits matter that put the product between four and
/// the last place of the rest.
fn quarter_turns_of_large(x: f32) -> (u32, f32) {
    /// 2/π times 2^240.
    const BITS: [u128; 2] =
        [0x0000_a2f9_836e_4e44_1529_fc27_57d1_f534, 0xddc0_db62_9599_3c43_9041_fe51_63ab_debb];
    /// π/2 times 2^31.
    const QUARTER: u64 = 0xc90f_daa2;
    let (skipped, significand) = ((x.to_bits() >> 23) - 136, x.to_bits() & 0x7f_ffff | 1 << 23);
    let window = BITS[0] << skipped | BITS[1] >> (128 - skipped);
    let product = (window.wrapping_mul(significand.into()) >> 64) as u64;
    let (turns, rest) = (product.wrapping_add(1 << 61) >> 62, (product << 2) as i64);
    let zeros = (rest.unsigned_abs() | 1).leading_zeros();
    let radians = ((rest.unsigned_abs() << zeros >> 32) * QUARTER) >> 32;
    (
        turns as u32,
        flip(radians as u32 as f32 * power_of_two(-31 - zeros as i32), (rest >> 32) as u32),
    )
}

fn sine(turns: u32, rest: f32) -> f32 {
    let square = rest * rest;
    let odd = polynomial(square, [-0.166_666_54, 8.332_106e-3, -1.950_784_6e-4]);
    let even = polynomial(square, [1.0, -0.5, 0.041_666_646, -1.388_730_8e-3, 2.443_210_2e-5]);
    flip(if turns % 2 == 1 { even } else { mad(rest * square, odd, rest) }, turns << 30)
}

pub fn sincos(x: f32) -> (f32, f32) {
    let (turns, rest) = quarter_turns(x);
    (flip(sine(turns, rest), x.to_bits()), sine(turns.wrapping_add(1), rest))
}

pub fn sin(x: f32) -> f32 {
    sincos(x).0
}

pub fn cos(x: f32) -> f32 {
    sincos(x).1
}

pub fn tan(x: f32) -> f32 {
    const SERIES: [f32; 6] =
        [0.333_331_53, 0.133_389_22, 0.053_400_587, 0.024_469_737, 3.054_529_7e-3, 9.425_057e-3];
    let (turns, rest) = quarter_turns(x);
    let square = rest * rest;
    let near = mad(rest * square, polynomial(square, SERIES), rest);
    flip(if turns % 2 == 1 { -1.0 / near } else { near }, x.to_bits())
}

pub fn asin(x: f32) -> f32 {
    const SERIES: [f32; 5] =
        [0.166_667_52, 0.074_953_094, 0.045_469_15, 0.024_184_778, 0.042_158_306];
    let of_small = |sine: f32, square| mad(sine * square, polynomial(square, SERIES), sine);
    let size = x.abs();
    let angle = if size <= 0.5 {
        of_small(size, size * size)
    } else {
        let square = mad(size, -0.5, 0.5);
        mad(of_small(sqrt(square), square), -2.0, FRAC_PI_2)
    };
    angle.copysign(x)
}
