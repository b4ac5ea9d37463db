//! The GPU's approximate `f32` functions, each a few instructions: CUDA's `__sinf` and its like.
//!
//! Their error grows with the size of the argument. The CPU computes the accurate function.

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) = $symbol:literal, $accurate:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($arg: f32),*) -> f32 {
            #[cfg(target_arch = "nvptx64")]
            {
                unsafe extern "C" {
                    #[link_name = $symbol]
                    safe fn approximate($($arg: f32),*) -> f32;
                }
                approximate($($arg),*)
            }
            #[cfg(not(target_arch = "nvptx64"))]
            $accurate
        }
    )*};
}

functions! {
    /// The sine; within 2^-21 for `x` in -π to π.
    sin(x) = "__nv_fast_sinf", x.sin();
    /// The cosine; within 2^-21 for `x` in -π to π.
    cos(x) = "__nv_fast_cosf", x.cos();
    /// The tangent, as the quotient of [`sin`] and [`cos`].
    tan(x) = "__nv_fast_tanf", x.tan();
    /// `e` to the power `x`.
    exp(x) = "__nv_fast_expf", x.exp();
    /// 2 to the power `x`; a subnormal result is 0.
    exp2(x) = "warpsmith.llvm.nvvm.ex2.approx.ftz.f32", x.exp2();
    /// The natural logarithm.
    ln(x) = "__nv_fast_logf", x.ln();
    /// The logarithm to base 2.
    log2(x) = "__nv_fast_log2f", x.log2();
    /// The logarithm to base 10.
    log10(x) = "__nv_fast_log10f", x.log10();
    /// A positive `x` to the power `y`.
    powf(x, y) = "__nv_fast_powf", x.powf(y);
    /// `x / y`, for `y` of size 2^-126 to 2^126.
    div(x, y) = "__nv_fast_fdividef", x / y;
    /// The square root; a subnormal `x` counts as 0.
    sqrt(x) = "warpsmith.llvm.nvvm.sqrt.approx.ftz.f", x.sqrt();
    /// `1 / sqrt(x)`; a subnormal `x` counts as 0.
    rsqrt(x) = "warpsmith.llvm.nvvm.rsqrt.approx.ftz.f", x.sqrt().recip();
}
