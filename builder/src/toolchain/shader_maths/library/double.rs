//! The `f64` functions of which `libm` does only a part.
//!
//! For a sine, a cosine or a tangent it reduces a large argument with a thousand instructions and four
//! arrays, all of which a shader would have at each call; so it is given only small ones, and the link
//! step cuts that code out.

/// Below this, `libm` needs none of that.
const SMALL: u64 = 1_048_576f64.to_bits();
const SIGN: u64 = 1 << 63;

/// 2/π in words of 64 bits, the first of which is its whole part.
static TWO_OVER_PI: [u64; 20] = [
    0x0000_0000_0000_0000,
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// Whole quarter turns and a small rest, by the method of `single`'s `quarter_turns_of_large`.
fn quarter_turns(x: f64) -> (u32, f64) {
    /// π/2 times 2^63.
    const QUARTER: u128 = 0xc90f_daa2_2168_c235;
    let (size, sign) = (x.to_bits() & !SIGN, x.to_bits() & SIGN);
    if size < SMALL {
        return (0, x);
    }
    let (skipped, significand) = ((size >> 52) as usize - 1013, size & ((1 << 52) - 1) | 1 << 52);
    let [high, middle, low] = [0, 1, 2].map(|word| {
        let [first, second] =
            [0, 1].map(|next| u128::from(TWO_OVER_PI[skipped / 64 + word + next]));
        ((first << 64 | second) << (skipped % 64) >> 64) * u128::from(significand)
    });
    let product = (high << 64).wrapping_add(middle).wrapping_add(low >> 64);
    let (turns, rest) = ((product.wrapping_add(1 << 125) >> 126) as u32, (product << 2) as i128);
    let zeros = (rest.unsigned_abs() | 1).leading_zeros();
    let radians = ((rest.unsigned_abs() << zeros >> 64) * QUARTER) >> 64;
    let radians = radians as u64 as f64 * f64::from_bits(u64::from(1023 - 63 - zeros) << 52);
    let radians = f64::from_bits(radians.to_bits() ^ sign ^ ((rest >> 64) as u64 & SIGN));
    (if sign == 0 { turns } else { turns.wrapping_neg() }, radians)
}

/// Gives `of_small` the quarter turns and the rest of `x`, unless that is infinite or NaN.
fn reduced<const N: usize>(x: f64, of_small: impl Fn(u32, f64) -> [f64; N]) -> [f64; N] {
    if !x.is_finite() {
        return [f64::NAN; N];
    }
    let (turns, rest) = quarter_turns(x);
    of_small(turns, rest)
}

pub fn sincos(x: f64) -> (f64, f64) {
    let both = reduced(x, |turns, rest| {
        let (sin, cos) = libm::sincos(rest);
        let [sin, cos] = if turns % 2 == 1 { [cos, -sin] } else { [sin, cos] };
        if turns % 4 >= 2 { [-sin, -cos] } else { [sin, cos] }
    });
    both.into()
}

pub fn tan(x: f64) -> f64 {
    let [tan] = reduced(x, |turns, rest| {
        let near = libm::tan(rest);
        [if turns % 2 == 1 { -1.0 / near } else { near }]
    });
    tan
}

/// `libm`'s is hundreds of units off for a base near 1 and an exponent beyond 2^31.
pub fn pow(x: f64, y: f64) -> f64 {
    let offset = x.abs() - 1.0;
    let is_near_one = offset.abs() < power_of_two(-20) && y.abs() > power_of_two(31) && y.is_finite();
    // Of 1 or -1, it is the sign, or NaN.
    let power = libm::pow(if is_near_one { 1f64.copysign(x) } else { x }, y);
    if is_near_one { power * power_near_one(offset, y) } else { power }
}

/// `(1 + t)^y` as `exp(y * ln(1 + t))`, for a `t` below 2^-20 in size, which thus has at most 33 bits.
fn power_near_one(t: f64, y: f64) -> f64 {
    // It keeps 20 bits, so that its product with `t` is exact.
    let y_high = f64::from_bits(y.to_bits() & u64::MAX << 33);
    let high = y_high * t;
    let low = (y - y_high) * t - y * t * t * (0.5 - t * (1.0 / 3.0 - 0.25 * t));
    let sum = high + low;
    let (rounded, lost) = (libm::exp(sum), low - (sum - high));
    // The correction of a small result would be subnormal, and so zero on some devices.
    let raise = if sum < 0.0 { 128 } else { 0 };
    let raised = rounded * power_of_two(raise);
    if rounded.is_finite() { (raised + raised * lost) * power_of_two(-raise) } else { rounded }
}

fn power_of_two(n: i64) -> f64 {
    f64::from_bits(((n + 1023) as u64) << 52)
}
