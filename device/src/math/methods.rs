//! The methods of `f32` and `f64` that `std` adds on the host. They are inherent here too, so that
//! a name resolves alike in both compilations and needs no import.

macro_rules! imported {
    ($ty:ident: $($method:ident($($arg:ident),*) = $symbol:expr;)*) => {$(
        #[rustc_allow_incoherent_impl]
        #[inline(always)]
        pub fn $method(self, $($arg: $ty),*) -> $ty {
            unsafe extern "C" {
                #[link_name = $symbol]
                safe fn imported(x: $ty, $($arg: $ty),*) -> $ty;
            }
            imported(self, $($arg),*)
        }
    )*};
}

macro_rules! methods {
    ($ty:ident, $suffix:literal) => {
        #[allow(missing_docs)]
        impl $ty {
            imported! { $ty:
                floor() = concat!("warpsmith.llvm.floor.", stringify!($ty));
                ceil() = concat!("warpsmith.llvm.ceil.", stringify!($ty));
                trunc() = concat!("warpsmith.llvm.trunc.", stringify!($ty));
                round() = concat!("warpsmith.llvm.round.", stringify!($ty));
                round_ties_even() = concat!("warpsmith.llvm.roundeven.", stringify!($ty));
                sqrt() = concat!("warpsmith.llvm.sqrt.", stringify!($ty));
                mul_add(a, b) = concat!("warpsmith.llvm.fma.", stringify!($ty));
                powf(n) = concat!("__nv_pow", $suffix);
                exp() = concat!("__nv_exp", $suffix);
                exp2() = concat!("__nv_exp2", $suffix);
                exp_m1() = concat!("__nv_expm1", $suffix);
                ln() = concat!("__nv_log", $suffix);
                ln_1p() = concat!("__nv_log1p", $suffix);
                log2() = concat!("__nv_log2", $suffix);
                log10() = concat!("__nv_log10", $suffix);
                cbrt() = concat!("__nv_cbrt", $suffix);
                hypot(other) = concat!("__nv_hypot", $suffix);
                sin() = concat!("__nv_sin", $suffix);
                cos() = concat!("__nv_cos", $suffix);
                tan() = concat!("__nv_tan", $suffix);
                asin() = concat!("__nv_asin", $suffix);
                acos() = concat!("__nv_acos", $suffix);
                atan() = concat!("__nv_atan", $suffix);
                atan2(other) = concat!("__nv_atan2", $suffix);
                sinh() = concat!("__nv_sinh", $suffix);
                cosh() = concat!("__nv_cosh", $suffix);
                tanh() = concat!("__nv_tanh", $suffix);
                asinh() = concat!("__nv_asinh", $suffix);
                acosh() = concat!("__nv_acosh", $suffix);
                atanh() = concat!("__nv_atanh", $suffix);
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn fract(self) -> $ty {
                self - self.trunc()
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn log(self, base: $ty) -> $ty {
                self.ln() / base.ln()
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn sin_cos(self) -> ($ty, $ty) {
                unsafe extern "C" {
                    #[link_name = concat!("__nv_sincos", $suffix)]
                    safe fn sin_cos(x: $ty, sin: &mut $ty, cos: &mut $ty);
                }
                let (mut sin, mut cos) = (0.0, 0.0);
                sin_cos(self, &mut sin, &mut cos);
                (sin, cos)
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn div_euclid(self, divisor: $ty) -> $ty {
                let quotient = (self / divisor).trunc();
                if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
            }

            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn rem_euclid(self, divisor: $ty) -> $ty {
                let remainder = self % divisor;
                if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
            }

            /// Squares and multiplies in the host's order, and folds for a constant exponent.
            #[rustc_allow_incoherent_impl]
            #[inline(always)]
            pub fn powi(self, n: i32) -> $ty {
                let (mut square, mut power, bits) = (self, 1.0, n.unsigned_abs());
                for bit in 0..u32::BITS - bits.leading_zeros() {
                    if bits >> bit & 1 == 1 {
                        power *= square;
                    }
                    square *= square;
                }
                if n < 0 { 1.0 / power } else { power }
            }
        }
    };
}

methods!(f32, "f");
methods!(f64, "");
