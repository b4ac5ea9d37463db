use pastey::paste;

use crate::float::sealed::Float;
use crate::intrinsics;

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($arg:ident)?) -> $output:ty = $function:ident($($order:tt)*);)*) => {
        /// The functions of `f32` and `f64` that only the GPU has. On the host they panic.
        pub trait FloatExt: Float {
            $($(#[$doc])* fn $name(self, $($arg: i32)?) -> $output;)*

            /// The nearest value from 0 to 1; 0 for NaN.
            fn saturate(self) -> Self;
            /// The sine and the cosine of π times the value.
            fn sincospi(self) -> (Self, Self);
            /// A fraction from 0.5 up to 1, and the power of two by which to scale it.
            fn frexp(self) -> (Self, i32);
        }

        paste! {
            methods!(@for f32, sincospif, frexpf: $($name($($arg)?) -> $output = [<$function f>]($($order)*);)*);
        }
        methods!(@for f64, sincospi, frexp: $($name($($arg)?) -> $output = $function($($order)*);)*);
    };
    (@for $float:ident, $sincospi:ident, $frexp:ident:
        $($name:ident($($arg:ident)?) -> $output:ty = $function:ident($($before:ident,)? _ $(, $after:ident)?);)*
    ) => {
        impl FloatExt for $float {
            $(
                #[inline(always)]
                fn $name(self, $($arg: i32)?) -> $output {
                    // SAFETY: it takes only numbers.
                    unsafe { intrinsics::$function($($before,)? self $(, $after)?) }
                }
            )*

            #[inline(always)]
            fn saturate(self) -> Self {
                if self > 0.0 { self.min(1.0) } else { 0.0 }
            }

            #[inline(always)]
            fn sincospi(self) -> (Self, Self) {
                let (mut sin, mut cos) = (0.0, 0.0);
                // SAFETY: both places can be written.
                unsafe { intrinsics::$sincospi(self, &raw mut sin, &raw mut cos) };
                (sin, cos)
            }

            #[inline(always)]
            fn frexp(self) -> (Self, i32) {
                let mut exponent = 0;
                // SAFETY: the place can be written.
                (unsafe { intrinsics::$frexp(self, &raw mut exponent) }, exponent)
            }
        }
    };
}

methods! {
    /// The sine of π times the value.
    sinpi() -> Self = sinpi(_);
    /// The cosine of π times the value.
    cospi() -> Self = cospi(_);
    /// One over the cube root.
    rcbrt() -> Self = rcbrt(_);
    /// The natural logarithm of one more than the value.
    log1p() -> Self = log1p(_);
    /// The gamma function.
    gamma() -> Self = tgamma(_);
    /// The natural logarithm of the gamma function's size.
    log_gamma() -> Self = lgamma(_);
    /// The standard normal distribution function.
    norm_cdf() -> Self = normcdf(_);
    /// Its inverse.
    inv_norm_cdf() -> Self = normcdfinv(_);
    /// The Bessel function of the first kind and order 0.
    j0() -> Self = j0(_);
    /// The Bessel function of the first kind and order 1.
    j1() -> Self = j1(_);
    /// The Bessel function of the first kind and this order.
    jn(order) -> Self = jn(order, _);
    /// The Bessel function of the second kind and order 0.
    y0() -> Self = y0(_);
    /// The Bessel function of the second kind and order 1.
    y1() -> Self = y1(_);
    /// The Bessel function of the second kind and this order.
    yn(order) -> Self = yn(order, _);
    /// The error function.
    error_function() -> Self = erf(_);
    /// One less the error function.
    complementary_error_function() -> Self = erfc(_);
    /// The inverse of that.
    inv_complementary_error_function() -> Self = erfcinv(_);
    /// That, times `e` to the value's square.
    scaled_complementary_error_function() -> Self = erfcx(_);
    /// The value times two to the power `exp`.
    ldexp(exp) -> Self = ldexp(_, exp);
    /// The same as `ldexp`.
    scale_by_n(exp) -> Self = scalbn(_, exp);
    /// The exponent, without its bias.
    unbiased_exp() -> i32 = ilogb(_);
}
