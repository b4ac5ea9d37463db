//! Functions beyond the methods of `f32` and `f64`, all of which work in kernels too.
//!
//! Each back end has its own: libdevice's on CUDA, and the platform's on the CPU. They can
//! differ in the last bits, except for arithmetic, `sqrt`, `mul_add`, `powi`, `%` and rounding.

pub mod fast;
#[cfg(target_arch = "nvptx64")]
mod methods;
#[cfg(feature = "half")]
mod packed;

#[cfg(feature = "half")]
pub use packed::{Bf16x2, F16x2};

use crate::{AnyBits, sys};

/// `f32` or `f64`.
pub trait Real: AnyBits + sealed::Real {}

mod sealed {
    pub trait Real: Sized {
        fn by_width(self, single: impl Fn(f32) -> f32, double: impl Fn(f64) -> f64) -> Self;
    }
}

impl Real for f32 {}
impl sealed::Real for f32 {
    #[inline(always)]
    fn by_width(self, single: impl Fn(f32) -> f32, _: impl Fn(f64) -> f64) -> Self {
        single(self)
    }
}

impl Real for f64 {}
impl sealed::Real for f64 {
    #[inline(always)]
    fn by_width(self, _: impl Fn(f32) -> f32, double: impl Fn(f64) -> f64) -> Self {
        double(self)
    }
}

/// Calls the function of one argument that C and libdevice both have under `$name`.
macro_rules! c_function {
    ($name:ident, $ty:ty) => {{
        unsafe extern "C" {
            #[cfg_attr(target_arch = "nvptx64", link_name = concat!("__nv_", stringify!($name)))]
            safe fn $name(x: $ty) -> $ty;
        }
        |x| $name(x)
    }};
}

/// The error function.
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    x.by_width(c_function!(erff, f32), c_function!(erf, f64))
}

/// `1 - erf(x)`, accurate for large `x` too.
#[inline(always)]
pub fn erfc<T: Real>(x: T) -> T {
    x.by_width(c_function!(erfcf, f32), c_function!(erfc, f64))
}

/// The gamma function.
#[inline(always)]
pub fn gamma<T: Real>(x: T) -> T {
    x.by_width(c_function!(tgammaf, f32), c_function!(tgamma, f64))
}

/// `1 / sqrt(x)`, to 2 units in the last place.
#[inline(always)]
pub fn rsqrt<T: Real>(x: T) -> T {
    #[cfg(target_arch = "nvptx64")]
    return x.by_width(c_function!(rsqrtf, f32), c_function!(rsqrt, f64));
    #[cfg(not(target_arch = "nvptx64"))]
    return x.by_width(|x| x.sqrt().recip(), |x| x.sqrt().recip());
}

/// Picks four of the eight bytes of `x` and `y`, as CUDA's `__byte_perm` does.
///
/// The bytes of `x` are numbered 0 to 3 from the least significant, and those of `y` 4 to 7. Byte `i`
/// of the result is the one that the low three bits of nibble `i` of `selector` name. The other bits of
/// `selector` are ignored. Every back end gives the same result, and CUDA has an instruction for it.
///
/// ```
/// use warpsmith_device::math::byte_perm;
///
/// assert_eq!(byte_perm(0x3322_1100, 0x7766_5544, 0x5140), 0x5511_4400);
/// ```
#[inline(always)]
pub fn byte_perm(x: u32, y: u32, selector: u32) -> u32 {
    sys::byte_perm(x, y, selector)
}
