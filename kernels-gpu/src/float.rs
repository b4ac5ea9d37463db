//! The element types of matrix products and of the operations on rows.

use warpsmith_device::math::{Bf16x2, F16x2};
use warpsmith_device::{AnyBits, Wide, bf16, f16, tile};

/// `f32`, `f16` or `bf16`. The library computes on all of them in `f32`.
pub trait Float: AnyBits + sealed::Sealed + tile::Float {
    /// The same value.
    fn widen(self) -> f32;

    /// The nearest value.
    fn narrow(value: f32) -> Self;

    /// The nearest values. A GPU narrows a pair faster than it does one.
    fn narrow_pair(values: [f32; 2]) -> [Self; 2];
}

/// A [`Float`] type as a value.
#[derive(Clone, Copy)]
pub enum Format {
    F32,
    F16,
    Bf16,
}

mod sealed {
    pub trait Sealed {
        const FORMAT: super::Format;
    }
}

macro_rules! floats {
    ($($ty:ident: $format:ident, $widen:expr, $narrow:expr, $narrow_pair:expr;)*) => {$(
        impl sealed::Sealed for $ty {
            const FORMAT: Format = Format::$format;
        }

        impl Float for $ty {
            #[inline(always)]
            fn widen(self) -> f32 {
                $widen(self)
            }

            #[inline(always)]
            fn narrow(value: f32) -> Self {
                $narrow(value)
            }

            #[inline(always)]
            fn narrow_pair(values: [f32; 2]) -> [Self; 2] {
                $narrow_pair(values)
            }
        }
    )*};
}

floats! {
    f32: F32, f32::from, f32::from, core::convert::identity;
    f16: F16, f16::to_f32, f16::from_f32, |pair| F16x2::from_f32(pair).to_array();
    bf16: Bf16, bf16::to_f32, bf16::from_f32, |pair| Bf16x2::from_f32(pair).to_array();
}

/// Four elements that a wide load or store can move without testing their address.
///
/// # Safety
/// They can be read for `'a`, and are aligned to their joint size.
#[inline(always)]
pub(crate) unsafe fn aligned_run<'a, T>(first: *const T) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe {
        core::hint::assert_unchecked(first.addr().is_multiple_of(4 * size_of::<T>()));
        core::slice::from_raw_parts(first, 4)
    }
}

/// The bits of four elements. A load can stay in flight until they are widened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Run([u32; 4]);

impl Run {
    /// # Safety
    /// As for [`aligned_run`].
    #[inline(always)]
    pub(crate) unsafe fn load<T: Float>(first: *const T) -> Self {
        // SAFETY: the caller's promise, and any bits are words.
        unsafe {
            if let Format::F32 = T::FORMAT {
                let [a, b, c, d] = aligned_run(first.cast::<u32>()).load(0);
                return Self([a, b, c, d]);
            }
            let bits = first.cast::<u64>().read();
            Self([bits as u32, (bits >> 32) as u32, 0, 0])
        }
    }

    #[inline(always)]
    pub(crate) fn widen<T: Float>(self) -> [f32; 4] {
        let Self([a, b, c, d]) = self;
        let [[a, b], [c, d]] = match T::FORMAT {
            Format::F32 => {
                [[f32::from_bits(a), f32::from_bits(b)], [f32::from_bits(c), f32::from_bits(d)]]
            }
            Format::F16 => [F16x2::from_bits(a).to_f32(), F16x2::from_bits(b).to_f32()],
            Format::Bf16 => [Bf16x2::from_bits(a).to_f32(), Bf16x2::from_bits(b).to_f32()],
        };
        [a, b, c, d]
    }

    /// Narrows four values, and stores them in one access.
    ///
    /// # Safety
    /// The elements are this thread's to write, and are aligned to their joint size.
    #[inline(always)]
    pub(crate) unsafe fn store<T: Float>(first: *mut T, [a, b, c, d]: [f32; 4]) {
        let pack = |pair| match T::FORMAT {
            Format::F16 => u64::from(F16x2::from_f32(pair).to_bits()),
            _ => u64::from(Bf16x2::from_f32(pair).to_bits()),
        };
        // SAFETY: the caller's promise.
        unsafe {
            if let Format::F32 = T::FORMAT {
                core::hint::assert_unchecked(first.addr().is_multiple_of(16));
                core::slice::from_raw_parts_mut(first.cast::<f32>(), 4).store(0, [a, b, c, d]);
            } else {
                first.cast::<u64>().write(pack([a, b]) | pack([c, d]) << 32);
            }
        }
    }
}
