//! `std`'s float methods as a trait. With Warpsmith they need no import.

// On the host, this is what gives the floats their methods.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub(crate) mod sealed {
    pub trait Float: Copy + PartialOrd {}
    impl Float for f32 {}
    impl Float for f64 {}
}

macro_rules! methods {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $output:ty;)*) => {
        /// `f32` or `f64`.
        pub trait GpuFloat: sealed::Float {$(
            #[doc = concat!("As `f64::", stringify!($name), "`.")]
            fn $name(self, $($arg: $ty),*) -> $output;
        )*}

        impl GpuFloat for f32 {
            $(methods!(@forward f32, $name($($arg: $ty),*) -> $output);)*
        }

        impl GpuFloat for f64 {
            $(methods!(@forward f64, $name($($arg: $ty),*) -> $output);)*
        }
    };
    (@forward $float:ident, $name:ident($($arg:ident: $ty:ty),*) -> $output:ty) => {
        #[inline(always)]
        #[deny(unconditional_recursion)]
        fn $name(self, $($arg: $ty),*) -> $output {
            $float::$name(self, $($arg),*)
        }
    };
    (unary: $($unary:ident)*; binary: $($binary:ident)*; $($rest:tt)*) => {
        methods!($($unary() -> Self;)* $($binary(other: Self) -> Self;)* $($rest)*);
    };
}

methods! {
    unary: floor ceil round trunc fract abs signum sqrt cbrt exp exp2 exp_m1 ln ln_1p log2 log10
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh;
    binary: copysign div_euclid rem_euclid powf hypot log atan2;
    mul_add(a: Self, b: Self) -> Self;
    powi(n: i32) -> Self;
    sin_cos() -> (Self, Self);
}
