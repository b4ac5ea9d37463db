//! Matrix products, with a closure fused in as the epilogue.
//!
//! Each kernel takes its factors as they are stored, and a [`Layout`] that says which way round.
//! The layout is a value, not a type: it costs one uniform branch, and saves four-fold instances.

pub mod batched;
#[doc(hidden)]
pub mod epilogue;
pub mod mma;
pub mod portable;
pub mod quantized;
pub mod tiled;
pub mod warpgroup;

#[doc(inline)]
pub use epilogue::{Entry, Epilogue, Product, ScaleAdd, product, scale_add};
use warpsmith_device::Plain;

/// Which way round the factors are stored. `k` is the axis that the product sums over.
#[derive(Clone, Copy, Plain)]
pub struct Layout {
    /// Whether `k` runs along the stored rows of `a`.
    pub a_k_major: bool,
    /// The same for `b`.
    pub b_k_major: bool,
}

/// The row and column of tile `index` among `rows` by `cols`. Tiles go in bands of 8 rows, column
/// by column and back again, so that those in flight together share their factors in the L2 cache.
#[inline(always)]
fn tile_position(index: u32, rows: u32, cols: u32) -> (u32, u32) {
    const BAND: u32 = 8;
    let band = index / BAND / cols.max(1);
    let (within, height) = (index - band * BAND * cols, (rows - band * BAND).clamp(1, BAND));
    let col = within / height;
    (band * BAND + within % height, if band.is_multiple_of(2) { col } else { cols - 1 - col })
}

/// Compiles the kernels for a product of this crate's choosing into its image.
///
/// It takes the factors' type (`f32`, `f16` or `bf16`), the result's, and the epilogue's.
///
/// ```
/// use warpsmith_device::{bf16, prelude::*};
/// use warpsmith_kernels::{gemm::Entry, instantiate_gemm};
///
/// #[closure]
/// pub fn bias_relu() -> impl Fn(&Entry) -> f32 {
///     |entry| (entry.product() + entry.side()[entry.col()]).max(0.0)
/// }
///
/// instantiate_gemm!(bf16 => bf16, BiasRelu);
/// ```
#[macro_export]
macro_rules! instantiate_gemm {
    (f32 => $out:ty, $epilogue:ty) => {
        $crate::__instantiate!(unsafe
            $crate::gemm::portable::gemm::<f32, $out, $epilogue, $crate::gemm::portable::Medium>,
            $crate::gemm::portable::gemm::<f32, $out, $epilogue, $crate::gemm::portable::Large>,
        );
    };
    ($half:ty => $out:ty, $epilogue:ty) => {
        $crate::__instantiate!(unsafe
            $crate::gemm::portable::gemm::<$half, $out, $epilogue, $crate::gemm::portable::Small>,
            $crate::gemm::mma::gemm::<$half, $out, $epilogue>,
            $crate::gemm::warpgroup::gemm::<$half, $out, $epilogue, $crate::gemm::warpgroup::Deep>,
            $crate::gemm::warpgroup::gemm::<$half, $out, $epilogue, $crate::gemm::warpgroup::Small>,
            $crate::gemm::warpgroup::gemm::<$half, $out, $epilogue, $crate::gemm::warpgroup::Medium>,
            $crate::gemm::warpgroup::gemm::<$half, $out, $epilogue, $crate::gemm::warpgroup::Wide>,
            $crate::gemm::warpgroup::gemm::<$half, $out, $epilogue, $crate::gemm::warpgroup::Large>,
        );
    };
}

// It uses nothing of newer GPUs.
#[cfg(feature = "primitives")]
instantiate_gemm!(f32 => f32, Product);

#[cfg(feature = "instances")]
mod instances {
    instantiate_gemm!(crate::f16 => crate::f16, super::Product);
    instantiate_gemm!(crate::bf16 => crate::bf16, super::Product);
}
