//! The root of the crate that gives shaders their maths, under the names that kernels call.

#![no_std]

mod double;
mod single;

use core::f32::consts::{LN_2, LOG2_E, LOG10_2};

/// Each is one instruction of a shader, or what the compiler makes of an operator.
mod hardware {
    unsafe extern "C" {
        /// `a * b + c`, fused or not.
        #[link_name = "warpsmith.llvm.fmuladd.f32"]
        pub safe fn mad(a: f32, b: f32, c: f32) -> f32;
        /// To 2.5 units in the last place, for a divisor that is neither tiny nor huge.
        #[link_name = "warpsmith.llvm.nvvm.div.approx.f"]
        pub safe fn rough_quotient(a: f32, b: f32) -> f32;
        #[link_name = "warpsmith.llvm.sqrt.f32"]
        pub safe fn sqrt(x: f32) -> f32;
        #[link_name = "warpsmith.llvm.nvvm.rsqrt.approx.f"]
        pub safe fn rsqrt(x: f32) -> f32;
        #[link_name = "warpsmith.llvm.nvvm.ex2.approx.f32"]
        pub safe fn exp2(x: f32) -> f32;
        #[link_name = "warpsmith.llvm.nvvm.lg2.approx.f"]
        pub safe fn log2(x: f32) -> f32;
        #[link_name = "warpsmith.llvm.nvvm.sin.approx.f"]
        pub safe fn sin(x: f32) -> f32;
        #[link_name = "warpsmith.llvm.nvvm.cos.approx.f"]
        pub safe fn cos(x: f32) -> f32;
    }
}

macro_rules! export {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(export_name = concat!("__nv_", stringify!($name)))]
        #[unsafe(link_section = ".warpsmith.keep")]
        extern "C" fn $name($($arg: $ty),*) -> $result {
            $body
        }
    )*};
}

macro_rules! from_libm {
    ($args:tt -> $result:ty: $($name:ident)*) => { $(from_libm!($name $args $result);)* };
    ($name:ident ($($arg:ident: $ty:ty),*) $result:ty) => {
        export! { $name($($arg: $ty),*) -> $result = libm::$name($($arg),*); }
    };
}

from_libm! { (x: f64) -> f64:
    acos acosh asin asinh atan atanh cbrt cosh erf erfc exp exp10 exp2 expm1 j0 j1 lgamma log
    log10 log1p log2 sinh tanh tgamma y0 y1
}
from_libm! { (x: f32) -> f32:
    acosf acoshf asinhf atanf atanhf coshf erff erfcf expm1f j0f j1f lgammaf log10f log1pf sinhf y0f
    y1f
}
from_libm! { (x: f64, y: f64) -> f64: atan2 hypot remainder }
from_libm! { (x: f32, y: f32) -> f32: atan2f remainderf }
from_libm! { (x: f64, n: i32) -> f64: ldexp scalbn }
from_libm! { (x: f32, n: i32) -> f32: ldexpf scalbnf }
from_libm! { (n: i32, x: f64) -> f64: jn yn }
from_libm! { (n: i32, x: f32) -> f32: jnf ynf }

export! {
    asinf(x: f32) -> f32 = single::asin(x);
    cbrtf(x: f32) -> f32 = single::cbrt(x);
    cosf(x: f32) -> f32 = single::cos(x);
    expf(x: f32) -> f32 = single::exp(x);
    exp2f(x: f32) -> f32 = single::exp2(x);
    exp10f(x: f32) -> f32 = single::exp10(x);
    hypotf(x: f32, y: f32) -> f32 = single::hypot(x, y);
    logf(x: f32) -> f32 = single::log(x);
    log2f(x: f32) -> f32 = single::log2(x);
    powf(x: f32, y: f32) -> f32 = single::pow(x, y, libm::powf);
    sinf(x: f32) -> f32 = single::sin(x);
    tanf(x: f32) -> f32 = single::tan(x);
    tanhf(x: f32) -> f32 = single::tanh(x);
    tgammaf(x: f32) -> f32 = single::tgamma(x);
    sincosf(x: f32, sin: &mut f32, cos: &mut f32) -> () = (*sin, *cos) = single::sincos(x);
    sincos(x: f64, sin: &mut f64, cos: &mut f64) -> () = (*sin, *cos) = double::sincos(x);
    sin(x: f64) -> f64 = double::sincos(x).0;
    cos(x: f64) -> f64 = double::sincos(x).1;
    pow(x: f64, y: f64) -> f64 = double::pow(x, y);
    tan(x: f64) -> f64 = double::tan(x);
    rsqrtf(x: f32) -> f32 = hardware::rsqrt(x);
    rsqrt(x: f64) -> f64 = 1.0 / libm::sqrt(x);

    fast_sinf(x: f32) -> f32 = hardware::sin(x);
    fast_cosf(x: f32) -> f32 = hardware::cos(x);
    fast_tanf(x: f32) -> f32 = hardware::rough_quotient(hardware::sin(x), hardware::cos(x));
    fast_expf(x: f32) -> f32 = hardware::exp2(x * LOG2_E);
    fast_logf(x: f32) -> f32 = hardware::log2(x) * LN_2;
    fast_log2f(x: f32) -> f32 = hardware::log2(x);
    fast_log10f(x: f32) -> f32 = hardware::log2(x) * LOG10_2;
    fast_powf(x: f32, y: f32) -> f32 = hardware::exp2(y * hardware::log2(x));
    fast_fdividef(x: f32, y: f32) -> f32 = hardware::rough_quotient(x, y);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: no function here panics on any argument; `libm` tests that of its own.
    unsafe { core::hint::unreachable_unchecked() }
}
