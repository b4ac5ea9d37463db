//! The GPU's code of some kernels, compiled for the host's processor.
//!
//! The CPU device runs it where the host's own build of a kernel could give other answers. It is linked
//! into the program as a [`Table`], and asks the device for all else through one function.

use core::sync::atomic::AtomicPtr;

/// Runs one thread. `position` is its index and its block's, and then the sizes of block and grid.
pub type Entry = unsafe extern "C" fn(args: *const *const u8, position: &[[u32; 3]; 4]);

/// What an [`Entry`] calls. Each argument and the result is a number's bits or an address.
pub type Serve = unsafe extern "C" fn(Request, index: u32, u64, u64, u64, u64, u64, u64) -> u64;

/// The only symbol of the code.
#[repr(C)]
pub struct Table {
    /// The same as that in the image's `Retargeted`.
    pub digest: u64,
    /// A [`Serve`], which the device sets.
    pub serve: AtomicPtr<()>,
    /// One for each kernel that is listed there.
    pub entries: *const Entry,
}

// SAFETY: `entries` points at a constant.
unsafe impl Sync for Table {}

/// What the code asks for.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Request {
    /// The [`Intrinsic`](crate::intrinsics::Intrinsic) that has this index.
    Intrinsic,
    /// The function of `f32`s that has this index in [`MATHS`].
    Single,
    /// The same for `f64`s.
    Double,
    /// In the panic handler, the `LaunchState` to report to.
    PanicState,
    /// CUDA's `vprintf`.
    Print,
    /// It has come to something that only a GPU can do, whose name is the address and length of a text.
    Refusal,
}

/// Passes the functions of libdevice that the device crate uses to `$consumer`, each as it is on the host.
#[macro_export]
macro_rules! retargeted_maths {
    ($consumer:ident) => {
        $consumer! {
            |x, y, math|
            acos: x.acos(), acosh: x.acosh(), asin: x.asin(), asinh: x.asinh(), atan: x.atan(),
            atan2: x.atan2(y), atanh: x.atanh(), cbrt: x.cbrt(), cos: x.cos(), cosh: x.cosh(),
            erf: math::erf(x), erfc: math::erfc(x), exp: x.exp(), exp2: x.exp2(), expm1: x.exp_m1(),
            fdivide: x / y, hypot: x.hypot(y), log: x.ln(), log10: x.log10(), log1p: x.ln_1p(),
            log2: x.log2(), pow: x.powf(y), rsqrt: math::rsqrt(x), sin: x.sin(), sinh: x.sinh(),
            sqrt: x.sqrt(), tan: x.tan(), tanh: x.tanh(), tgamma: math::gamma(x)
        }
    };
}

macro_rules! names {
    (|$($_names:ident),*| $($name:ident: $_value:expr),*) => { &[$(stringify!($name)),*] };
}

/// Their names.
pub const MATHS: &[&str] = retargeted_maths!(names);
