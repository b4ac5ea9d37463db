//! The types that tensor cores multiply, and the `mma.sync` for each.

use core::mem::transmute;

use half::{bf16, f16};
use warpsmith_image::abi::code;

use crate::hardware::{EMULATED, mma};
use crate::math::{F16x2, byte_perm};
use crate::sys;
use crate::tile::{E4m3, E5m2, Element, Float, Tf32};

/// An element that tensor cores multiply: `f16`, `bf16`, [`Tf32`], [`E4m3`], [`E5m2`] or `i8`. It is
/// sealed.
#[diagnostic::on_unimplemented(
    message = "tensor cores cannot multiply `{Self}`",
    note = "they take `f16`, `bf16`, `Tf32`, `E4m3`, `E5m2` and `i8`; `cast` a tile to one of those, or take `.tf32()` of a patch of `f32`"
)]
pub trait Factor: Element + super::warpgroup::Instructions {
    /// What its products are added up in.
    type Sum: Element;
    /// The first `tile_arch` whose tensor cores take it.
    #[doc(hidden)]
    const OLDEST_ARCH: u32;
    /// Whether `wgmma` keeps only about 14 bits of its sums.
    #[doc(hidden)]
    const IS_SUMMED_COARSELY: bool = false;

    /// Whether this warp can multiply it by Vulkan's cooperative matrices.
    #[doc(hidden)]
    #[inline(always)]
    fn has_matrices() -> bool {
        false
    }

    #[doc(hidden)]
    fn multiply_add(sum: Self::Sum, a: Self, b: Self) -> Self::Sum;

    /// One step of 16 rows by 8 columns, with the words as for [`mma::multiply_add`].
    ///
    /// # Safety
    /// All 32 lanes call it together, where the architecture is no older than `OLDEST_ARCH`, or where it
    /// [`has_matrices`](Self::has_matrices).
    #[doc(hidden)]
    unsafe fn mma(sums: &mut [Self::Sum; 4], a: [u32; 4], b: [u32; 2]);
}

macro_rules! floats {
    ($($ty:ty, $arch:literal, $mma:expr $(, $format:expr)?;)*) => {$(
        impl Factor for $ty {
            type Sum = f32;
            const OLDEST_ARCH: u32 = $arch;
            const IS_SUMMED_COARSELY: bool = size_of::<Self>() == 1;

            $(#[inline(always)]
            fn has_matrices() -> bool {
                sys::tile_arch() == 0 && sys::has_matrices($format)
            })?

            #[inline(always)]
            fn multiply_add(sum: f32, a: Self, b: Self) -> f32 {
                sum + Float::to_f32(a) * Float::to_f32(b)
            }

            #[inline(always)]
            unsafe fn mma(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
                $(if !EMULATED && sys::tile_arch() == 0 {
                    // SAFETY: the caller's promise. All these types are plain words.
                    return unsafe {
                        let (old, a) = (transmute::<[f32; 4], u128>(*sums), transmute::<[u32; 4], u128>(a));
                        let new = sys::matrix_product($format, old, a, transmute::<[u32; 2], u64>(b));
                        *sums = transmute::<u128, [f32; 4]>(new);
                    };
                })?
                // SAFETY: the caller's promise.
                unsafe { $mma(sums, a, b) }
            }
        }
    )*};
}

floats! {
    f16, 75, mma::multiply_add::<f16>, code::F16;
    bf16, 80, mma::multiply_add::<bf16>, code::BF16;
    Tf32, 80, mma_tf32;
    E4m3, 75, mma_fp8::<true>;
    E5m2, 75, mma_fp8::<false>;
}

/// A whole step as one instruction of `sm_80`.
#[cfg(target_arch = "nvptx64")]
macro_rules! step {
    ($form:literal, $sums:ident, $a:ident, $b:ident) => {
        core::arch::asm!(
            concat!(
                "mma.sync.aligned.", $form,
                " {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"
            ),
            inout(reg32) $sums[0], inout(reg32) $sums[1], inout(reg32) $sums[2], inout(reg32) $sums[3],
            in(reg32) $a[0], in(reg32) $a[1], in(reg32) $a[2], in(reg32) $a[3],
            in(reg32) $b[0], in(reg32) $b[1],
            options(nomem),
        )
    };
}

/// # Safety
/// As for [`Factor::mma`].
#[inline(always)]
unsafe fn mma_tf32(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
    if EMULATED {
        let add = |sum, a, b| Tf32::multiply_add(sum, Tf32::from_bits(a), Tf32::from_bits(b));
        mma::emulate(sums, a, b, add);
    }
    // SAFETY: the caller's promise.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        step!("m16n8k8.row.col.f32.tf32.tf32.f32", sums, a, b);
    }
}

/// Two steps in `f16`, which holds every value. Both sides reorder the depth alike.
///
/// # Safety
/// As for [`Factor::mma`].
#[inline(always)]
unsafe fn mma_fp8<const IS_E4M3: bool>(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
    let widen = |word: u32, selector: u32| {
        let high_bytes = byte_perm(word, 0, selector);
        if !IS_E4M3 {
            return high_bytes;
        }
        // Shifted, the fields line up but for the bias. Only NaN carries into the top of the exponent.
        let sizes = (high_bytes & 0x7f00_7f00) >> 1;
        let bits = sizes | (sizes + 0x0080_0080) & 0x4000_4000 | high_bytes & 0x8000_8000;
        (F16x2::from_bits(bits) * F16x2::from_bits(0x5c00_5c00)).to_bits()
    };
    crate::tile::each(2, |half| {
        let (low, high) = (|word| widen(word, 0x1404), |word| widen(word, 0x3424));
        let (upper, lower, b) = (a[2 * half], a[2 * half + 1], b[half]);
        let a = [low(upper), low(lower), high(upper), high(lower)];
        // SAFETY: the caller's promise.
        unsafe { mma::multiply_add::<f16>(sums, a, [low(b), high(b)]) };
    });
}

impl Factor for i8 {
    type Sum = i32;
    const OLDEST_ARCH: u32 = 75;

    #[inline(always)]
    fn multiply_add(sum: i32, a: i8, b: i8) -> i32 {
        sum.wrapping_add(i32::from(a) * i32::from(b))
    }

    #[inline(always)]
    unsafe fn mma(sums: &mut [i32; 4], a: [u32; 4], b: [u32; 2]) {
        if EMULATED {
            mma::emulate(sums, a, b, |sum, a, b| {
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                pairs.fold(sum, |sum, (a, b)| Self::multiply_add(sum, a as i8, b as i8))
            });
        } else if sys::tile_arch() >= 80 {
            // SAFETY: the caller's promise.
            #[cfg(target_arch = "nvptx64")]
            unsafe {
                step!("m16n8k32.row.col.s32.s8.s8.s32", sums, a, b);
            }
        } else {
            // SAFETY: the caller's promise. `sm_75` takes 8 rows and half a step at a time.
            #[cfg(target_arch = "nvptx64")]
            crate::tile::each(4, |word| unsafe {
                core::arch::asm!(
                    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};",
                    inout(reg32) sums[word % 2 * 2],
                    inout(reg32) sums[word % 2 * 2 + 1],
                    in(reg32) a[word],
                    in(reg32) b[word / 2],
                    options(nomem),
                );
            });
        }
    }
}
