//! The tilings of the product on tensor cores, and the kernels that each kind of product has.

/// The kernel of one tiling, for the types of the factors, the result, the sides and the epilogue.
#[macro_export]
macro_rules! tiled_gemm {
    (Large, $($types:ty),*) => { $crate::tiled_gemm!(@ 128, 256, 128, 90; $($types),*) };
    (Wide, $($types:ty),*) => { $crate::tiled_gemm!(@ 128, 192, 128, 90; $($types),*) };
    (Medium, $($types:ty),*) => { $crate::tiled_gemm!(@ 128, 128, 128, 90; $($types),*) };
    (Small, $($types:ty),*) => { $crate::tiled_gemm!(@ 64, 128, 128, 90; $($types),*) };
    (Tiny, $($types:ty),*) => { $crate::tiled_gemm!(@ 64, 64, 256, 90; $($types),*) };
    (Skinny, $($types:ty),*) => { $crate::tiled_gemm!(@ 64, 32, 256, 90; $($types),*) };
    (Thin, $($types:ty),*) => { $crate::tiled_gemm!(@ 64, 8, 256, 90; $($types),*) };
    (Warps, $($types:ty),*) => { $crate::tiled_gemm!(@ 128, 128, 128, 75; $($types),*) };
    (Anywhere, $($types:ty),*) => { $crate::tiled_gemm!(@ 128, 64, 128, 0; $($types),*) };
    (@ $rows:tt, $cols:tt, $bytes:tt, $arch:tt; $factor:ty, $($types:ty),*) => {
        $crate::gemm::tiles::gemm::<
            $factor, $($types,)* $rows, $cols, { $bytes / ::core::mem::size_of::<$factor>() }, $arch,
        >
    };
}

/// Compiles the kernels for a product of this crate's choosing into its image.
///
/// It takes the factors' type (`f32`, `f16`, `bf16`, `E4m3`, `E5m2` or `i8`), the result's, and the
/// epilogue's. An epilogue that has side inputs names them in parentheses.
///
/// ```
/// use warpsmith_device::{bf16, prelude::*};
/// use warpsmith_kernels::gemm::{Entry, PerColumn, PerElement};
/// use warpsmith_kernels::instantiate_gemm;
///
/// #[closure]
/// pub fn lower_triangle() -> impl Fn(&Entry) -> f32 {
///     |entry| if entry.col() <= entry.row() { entry.product() } else { 0.0 }
/// }
///
/// #[closure]
/// pub fn residual() -> impl Fn(f32, f32, bf16) -> f32 {
///     |product, bias, input| product + bias + input.to_f32()
/// }
///
/// instantiate_gemm!(bf16 => f32, LowerTriangle);
/// instantiate_gemm!(bf16 => bf16, Residual, (PerColumn<f32>, PerElement<bf16>));
/// ```
#[macro_export]
macro_rules! instantiate_gemm {
    (f32 => $($rest:tt)*) => { $crate::__products!(@sides singles f32 => $($rest)*); };
    (i8 => $($rest:tt)*) => { $crate::__products!(@sides bytes i8 => $($rest)*); };
    (E4m3 => $($rest:tt)*) => { $crate::__products!(@sides bytes $crate::E4m3 => $($rest)*); };
    (E5m2 => $($rest:tt)*) => { $crate::__products!(@sides bytes $crate::E5m2 => $($rest)*); };
    ($half:ty => $($rest:tt)*) => { $crate::__products!(@sides halves $half => $($rest)*); };
}

/// The host's `Tiling::is_in` lists the same tilings.
#[doc(hidden)]
#[macro_export]
macro_rules! __products {
    (@sides $kind:ident $factor:ty => $out:ty, $epilogue:ty $(,)?) => {
        $crate::__products!($kind $factor, $out, $crate::gemm::sides::Entries, $epilogue);
    };
    (@sides $kind:ident $factor:ty => $out:ty, $epilogue:ty, ($($side:ty),+ $(,)?) $(,)?) => {
        $crate::__products!($kind $factor, $out, ($($side,)+), $epilogue);
    };
    (singles $factor:ty, $($rest:ty),*) => {
        $crate::__products!(@portable [Medium Large] ($factor, $($rest),*));
        $crate::__products!(@finish $factor, $($rest),*);
    };
    (halves $factor:ty, $($rest:ty),*) => {
        $crate::__products!(@portable [Small] ($factor, $($rest),*));
        $crate::__products!(@tiles [Large Medium Small Warps] ($factor, $($rest),*));
        $crate::__products!(@finish f32, $($rest),*);
    };
    (bytes $factor:ty, $($rest:ty),*) => {
        $crate::__products!(@tiles [Medium Anywhere] ($factor, $($rest),*));
        $crate::__products!(@finish <$factor as $crate::TileFactor>::Sum, $($rest),*);
    };
    (@finish $($types:ty),*) => { $crate::__instantiate!($crate::gemm::simple::finish::<$($types),*>); };
    (@$family:ident [$($tiling:ident)*] $types:tt) => { $($crate::__products!(@$family $tiling $types);)* };
    (@tiles $tiling:ident ($($types:ty),*)) => { $crate::__instantiate!($crate::tiled_gemm!($tiling, $($types),*)); };
    (@portable $tiling:ident ($($types:ty),*)) => {
        $crate::__instantiate!(unsafe $crate::gemm::portable::gemm::<$($types,)* $crate::gemm::portable::$tiling>);
    };
}

// These use nothing of newer GPUs.
#[cfg(feature = "primitives")]
mod singles {
    use warpsmith_device::instantiate;

    use crate::gemm::Product;
    use crate::gemm::sides::Bare;
    use crate::gemm::simple::{Run, direct, pack};

    __products!(singles f32, f32, Bare, Product);
    instantiate!(direct::<f32>, pack::<u8>, pack::<u16>, pack::<u32>, pack::<Run>);
}

#[cfg(feature = "instances")]
mod halves {
    use warpsmith_device::instantiate;

    use crate::gemm::Product;
    use crate::gemm::sides::Bare;
    use crate::gemm::simple::direct;
    use crate::{bf16, f16};

    macro_rules! halves {
        ($($half:ty),*) => {$(
            __products!(@tiles [Large Wide Medium Small Tiny Skinny Thin Warps] ($half, $half, Bare, Product));
            __products!(@tiles [Medium Skinny Warps] ($half, f32, Bare, Product));
            __products!(@portable [Small] ($half, $half, Bare, Product));
            __products!(@portable [Small] ($half, f32, Bare, Product));
            __products!(@finish f32, $half, Bare, Product);
            instantiate!(direct::<$half>);
        )*};
    }

    halves!(f16, bf16);
}

#[cfg(feature = "quantized")]
mod bytes {
    use crate::gemm::sides::Bare;
    use crate::gemm::{PerColumn, PerRow, Product, Scaled};
    use crate::{E4m3, E5m2, bf16, f16};

    type Scales = (PerRow<f32>, PerColumn<f32>);

    macro_rules! bytes {
        ($($factor:ty: $sum:ty),*) => {$(
            __products!(@tiles [Medium Skinny Anywhere] ($factor, $sum, Bare, Product));
            __products!(bytes $factor, f32, Scales, Scaled);
            __products!(bytes $factor, f16, Scales, Scaled);
            __products!(bytes $factor, bf16, Scales, Scaled);
        )*};
    }

    bytes!(E4m3: f32, E5m2: f32, i8: i32);
    __products!(@finish i32, i32, Bare, Product);
}
