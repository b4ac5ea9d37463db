//! NVIDIA's libdevice, without the prefix `__nv_`. On the host each function panics.

use pastey::paste;

macro_rules! function {
    ($name:ident ($($arg:ident: $ty:ty),*) $output:ty) => {
        #[doc = concat!("libdevice's `__nv_", stringify!($name), "`.")]
        ///
        /// # Safety
        /// Any pointer is valid for what the function does with it.
        #[inline(always)]
        pub unsafe fn $name($($arg: $ty),*) -> $output {
            ptx!([$($arg),*]
                unsafe extern "C" {
                    #[link_name = concat!("__nv_", stringify!($name))]
                    fn imported($($arg: $ty),*) -> $output;
                }
                // SAFETY: the caller's promise.
                unsafe { imported($($arg),*) }
            )
        }
    };
}

macro_rules! functions {
    ($($args:tt -> $output:ty: $($name:ident)*;)*) => { $($(function!($name $args $output);)*)* };
}

/// Each name with each of the four rounding modes.
macro_rules! rounded {
    ($($args:tt -> $output:ty: $($name:ident)*;)*) => {
        paste!(functions!($($args -> $output: $([<$name _rn>] [<$name _rz>] [<$name _ru>] [<$name _rd>])*;)*););
    };
}

/// The functions that `$real` has under names that end in `$suffix`.
macro_rules! real {
    ($real:ident $($suffix:ident)?) => {
        real! { @named [$($suffix)?]
            (x: $real) -> $real: sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sinpi
                cospi exp exp2 exp10 expm1 log log2 log10 log1p logb sqrt rsqrt cbrt rcbrt erf erfc
                erfinv erfcinv erfcx normcdf normcdfinv lgamma tgamma j0 j1 y0 y1 fabs ceil floor
                trunc round rint nearbyint;
            (x: $real, y: $real) -> $real: atan2 pow hypot fdim fmax fmin fmod remainder copysign
                nextafter;
            (x: $real, y: $real, z: $real) -> $real: fma;
            (x: $real, n: i32) -> $real: powi ldexp scalbn;
            (n: i32, x: $real) -> $real: jn yn;
            (x: $real) -> i32: ilogb;
            (x: $real) -> i64: llrint llround;
            (x: $real, sin: *mut $real, cos: *mut $real) -> (): sincos sincospi;
            (x: $real, y: $real, quotient: *mut i32) -> $real: remquo;
            (x: $real, whole: *mut $real) -> $real: modf;
            (x: $real, exponent: *mut i32) -> $real: frexp;
            (tag: *const core::ffi::c_char) -> $real: nan;
        }
    };
    (@named [] $($rows:tt)*) => { functions!($($rows)*); };
    (@named [$suffix:ident] $($args:tt -> $output:ty: $($name:ident)*;)*) => {
        paste!(functions!($($args -> $output: $([<$name $suffix>])*;)*););
    };
}

real!(f64);
real!(f32 f);

functions! {
    (x: f32) -> f32: fast_sinf fast_cosf fast_tanf fast_expf fast_exp10f fast_logf fast_log2f
        fast_log10f saturatef frsqrt_rn;
    (x: f32, y: f32) -> f32: fast_powf fast_fdividef;
    (x: f32, sin: *mut f32, cos: *mut f32) -> (): fast_sincosf;
    (x: f32) -> i32: finitef isinff isnanf signbitf float_as_int;
    (x: f64) -> i32: isfinited isinfd isnand signbitd double2hiint double2loint;
    (x: f32) -> u16: float2half_rn;
    (x: u16) -> f32: half2float;
    (x: i32) -> f32: int_as_float;
    (x: i32) -> f64: int2double_rn;
    (x: u32) -> f64: uint2double_rn;
    (x: f64) -> i64: double_as_longlong;
    (x: i64) -> f64: longlong_as_double;
    (high: i32, low: i32) -> f64: hiloint2double;

    (x: i32) -> i32: abs clz ffs popc;
    (x: i64) -> i64: llabs;
    (x: i64) -> i32: clzll ffsll popcll;
    (x: u32) -> u32: brev;
    (x: u64) -> u64: brevll;
    (x: i32, y: i32) -> i32: min max mul24 mulhi hadd rhadd;
    (x: u32, y: u32) -> u32: umin umax umul24 umulhi uhadd urhadd;
    (x: i64, y: i64) -> i64: llmin llmax mul64hi;
    (x: u64, y: u64) -> u64: ullmin ullmax umul64hi;
    (x: i32, y: i32, z: i32) -> i32: sad;
    (x: u32, y: u32, z: u32) -> u32: usad byte_perm;
}

rounded! {
    (x: f32) -> f32: frcp fsqrt;
    (x: f64) -> f64: drcp dsqrt;
    (x: f32, y: f32) -> f32: fadd fsub fmul fdiv;
    (x: f64, y: f64) -> f64: dadd dmul ddiv;
    (x: f32, y: f32, z: f32) -> f32: fmaf;
    (x: f64, y: f64, z: f64) -> f64: fma;

    (x: f32) -> i32: float2int;
    (x: f32) -> u32: float2uint;
    (x: f32) -> i64: float2ll;
    (x: f32) -> u64: float2ull;
    (x: f64) -> i32: double2int;
    (x: f64) -> u32: double2uint;
    (x: f64) -> i64: double2ll;
    (x: f64) -> u64: double2ull;
    (x: f64) -> f32: double2float;
    (x: i32) -> f32: int2float;
    (x: u32) -> f32: uint2float;
    (x: i64) -> f32: ll2float;
    (x: u64) -> f32: ull2float;
    (x: i64) -> f64: ll2double;
    (x: u64) -> f64: ull2double;
}
