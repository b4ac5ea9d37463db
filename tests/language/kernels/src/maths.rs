use warpsmith_device::math::{Bf16x2, F16x2, fast};
use warpsmith_device::prelude::*;
use warpsmith_device::{bf16, f16};

/// Defines `$name::all`, which computes each expression; `$name::SOURCE`, their text; and
/// `$name::table`, the kernel that calls it.
macro_rules! table {
    ($name:ident: $ty:ident, |$x:ident, $y:ident| $($value:expr),* $(,)?) => {
        pub mod $name {
            use super::*;

            pub const SOURCE: &[&str] = &[$(stringify!($value)),*];

            #[inline(always)]
            pub fn all($x: $ty, $y: $ty) -> [$ty; SOURCE.len()] {
                [$($value),*]
            }

            #[kernel(max_threads = 128)]
            pub fn table(inputs: &[[$ty; 2]], out: Disjoint<[$ty; SOURCE.len()]>) {
                for (i, out) in out {
                    *out = all(inputs[i][0], inputs[i][1]);
                }
            }
        }
    };
}

macro_rules! methods {
    ($ty:ident, $exact:ident, $close:ident) => {
        table! { $exact: $ty, |x, y|
            x + y, x - y, x * y, x / y, x % y, -x, x.abs(), x.signum(), x.copysign(y), x.recip(),
            x.floor(), x.ceil(), x.trunc(), x.round(), x.round_ties_even(), x.fract(), x.sqrt(),
            x.mul_add(y, x), x.div_euclid(y), x.rem_euclid(y), x.powi(y as i32 % 9), x.powi(2),
            x.min(y) + 0.0, x.max(y) + 0.0, x.clamp(-1.0, 2.0), x.midpoint(y), x.to_degrees(),
            x.to_radians(), x.next_up(), x.next_down(), x.total_cmp(&y) as i8 as $ty,
            x.classify() as u8 as $ty, x as u8 as $ty, x as i16 as $ty, x as i32 as $ty,
            x as u32 as $ty, x as i64 as $ty, x as u64 as $ty, x as i128 as $ty, x as u128 as $ty,
            0.0 / x, x / 0.0, x * 0.0, x + 0.0, x + -x, x * <$ty>::INFINITY,
        }
        table! { $close: $ty, |x, y|
            x.powf(y), x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(),
            x.log(y), x.cbrt(), x.hypot(y), x.sin(), x.cos(), x.tan(), x.sin_cos().0,
            x.sin_cos().1, x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(),
            x.asinh(), x.acosh(), x.atanh(), math::erf(x), math::erfc(x), math::gamma(x),
            math::rsqrt(x),
        }
    };
}

methods!(f32, exact_f32, close_f32);
methods!(f64, exact_f64, close_f64);

table! { approximate: f32, |x, y|
    fast::sin(x), fast::cos(x), fast::tan(x), fast::exp(x), fast::exp2(x), fast::ln(x),
    fast::log2(x), fast::log10(x), fast::powf(x, y), fast::div(x, y), fast::sqrt(x), fast::rsqrt(x),
}

#[kernel]
pub fn remainders(singles: &[[f32; 2]], doubles: &[[f64; 2]], out: Disjoint<(f32, f64)>) {
    for (i, out) in out {
        *out = (singles[i][0] % singles[i][1], doubles[i][0] % doubles[i][1]);
    }
}

macro_rules! halves {
    ($name:ident, $half:ident, $pair:ident) => {
        #[kernel]
        pub fn $name(inputs: &[[$pair; 3]], out: Disjoint<([$pair; 7], [$half; 3])>) {
            for (i, out) in out {
                let [a, b, c] = inputs[i];
                let ([x, _], [y, _]) = (a.to_array(), b.to_array());
                let pairs = [a + b, a - b, a * b, a.mul_add(b, c), a.min(b), a.max(b), -a];
                *out = (pairs, [x + y, x * y, $half::from_f32(x.to_f32() / 3.0)]);
            }
        }
    };
}

halves!(halves_f16, f16, F16x2);
halves!(halves_bf16, bf16, Bf16x2);

#[kernel]
pub fn divide_and_root(pairs: &[[f32; 2]], out: Disjoint<[f32; 3]>) {
    for (i, out) in out {
        let [a, b] = pairs[i];
        *out = [a / b, a.sqrt(), a % b];
    }
}

/// The second selector is a constant, which the optimiser treats differently.
#[kernel]
pub fn permute_bytes(inputs: &[[u32; 3]], out: Disjoint<[u32; 2]>) {
    for (i, out) in out {
        let [x, y, selector] = inputs[i];
        *out = [math::byte_perm(x, y, selector), math::byte_perm(x, y, 0xabcd_5e83)];
    }
}

/// The error of `found` in units of the last place of an `f32`, and 0 where subnormal numbers may
/// have been flushed.
fn units_off(found: f32, exact: f64, inputs: [f32; 2]) -> f32 {
    let is_tiny =
        |x: f32| x.to_bits() << 1 != 0 && x.to_bits() << 1 < f32::MIN_POSITIVE.to_bits() << 1;
    let is_flushed = found == 0.0 && exact.abs() < 1.001 * f64::from(f32::MIN_POSITIVE);
    let size = exact.abs().clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
    let unit = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) * f64::from(f32::EPSILON);
    // Infinity stands for the first number that is too large.
    let limit = |x: f64| x.clamp(-2f64.powi(128), 2f64.powi(128));
    match (found.is_nan(), exact.is_nan()) {
        _ if is_flushed || inputs.into_iter().any(is_tiny) => 0.0,
        (false, false) => ((limit(found.into()) - limit(exact)).abs() / unit) as f32,
        (true, true) => 0.0,
        _ => f32::INFINITY,
    }
}

/// Tries each `f32` function of [`close_f32`] on every `step`-th number, against its `f64` form.
/// Each of `worst` gets the bits of the largest error, followed by those of its argument.
#[kernel(block = 128)]
pub fn sweep(step: u32, worst: &[Atomic<u64>]) {
    for index in thread::indices((u32::MAX / step) as usize + 1) {
        let bits = index as u32 * step;
        let mixed = (bits ^ bits >> 15).wrapping_mul(0x9e37_79b9);
        // The second argument is from 2^-8 to 2^8 in size.
        let (x, y) = (f32::from_bits(bits), f32::from_bits(0x3b80_0000 + (mixed & 0x87ff_ffff)));
        let pairs = close_f32::all(x, y).into_iter().zip(close_f64::all(x.into(), y.into()));
        for ((found, exact), worst) in pairs.zip(worst) {
            let error =
                u64::from(units_off(found, exact, [x, y]).to_bits()) << 32 | u64::from(bits);
            if error > worst.load(Ordering::Relaxed) {
                worst.fetch_max(error, Ordering::Relaxed);
            }
        }
    }
}
