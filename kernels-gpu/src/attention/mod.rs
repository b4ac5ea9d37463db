//! Attention on tiles: forward, backward, and over a cache.
//!
//! Each tensor is `[batch, head, position, element]`. A kernel takes heads of up to `SIZE` elements,
//! since patches are clipped. It takes long steps on `sm_90a`, and elsewhere those that fit the 31 KiB
//! of shared memory that any device has.

#![forbid(unsafe_code)]

pub mod backward;
pub mod decode;
pub mod forward;
mod head;
#[doc(hidden)]
pub mod scores;
mod softmax;

#[doc(inline)]
pub use scores::{Change, Changed, Differentiable, Score, Settings, Unchanged, unchanged};
use warpsmith_device::tile::{Factor, Float};
use warpsmith_device::{bf16, f16};

/// The elements of attention's tensors: `f16` or `bf16`.
pub trait Element: Float + Factor<Sum = f32> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for f16 {}
impl Element for f16 {}
impl sealed::Sealed for bf16 {}
impl Element for bf16 {}

/// The most queries or keys in a sequence, with which their sums fit an `i32`.
pub const MOST_POSITIONS: usize = 1 << 29;

/// Spares the host's build the code for long steps.
const IS_GPU_BUILD: bool = cfg!(target_arch = "nvptx64");

/// The positions that a block takes.
pub const ROWS: usize = 128;
/// The queries that it may take instead on `sm_90a`, for heads of up to 64 elements.
pub const TALL: usize = 192;
/// The same for the forward pass of little work.
pub const SHORT: usize = 64;

/// As many as fit.
const STAGES: usize = 8;

/// Compiles kernels of attention into this crate's image.
///
/// Each entry is `forward`, `backward` or `decode`. It takes the elements' type; 64 for heads of up to
/// that size, or else 128; the closure on the scores, if there is one; and the type of that closure's
/// side input, unless it is `f32`.
///
/// ```
/// use warpsmith_device::{bf16, prelude::*};
/// use warpsmith_kernels::{attention::Score, instantiate_attention};
///
/// #[closure]
/// pub fn same_document() -> impl Fn(Score, &[u32]) -> f32 {
///     |score, of| if of[score.query] == of[score.key] { score.value } else { f32::NEG_INFINITY }
/// }
///
/// instantiate_attention!(forward<bf16, 128, SameDocument, u32>, decode<bf16, 128>);
/// ```
#[macro_export]
macro_rules! instantiate_attention {
    ($($pass:ident<$element:ty, $size:tt $(, $rest:ty)*>),* $(,)?) => {$(
        $crate::instantiate_attention!(@ $pass $size, $element $(, $rest)*);
    )*};
    (@ $pass:ident $size:tt, $element:ty) => {
        $crate::instantiate_attention!(@ $pass $size, $element, $crate::attention::Unchanged);
    };
    (@ $pass:ident $size:tt, $element:ty, $change:ty) => {
        $crate::instantiate_attention!(@ $pass $size, $element, $change, f32);
    };
    (@ forward 64, $($types:ty),*) => {
        $crate::instantiate_attention!(@@ forward::forward 64, $($types),*);
        $crate::__instantiate!($crate::attention::forward::forward::<$($types,)* 64, { $crate::attention::SHORT }>);
    };
    (@ forward $size:tt, $($types:ty),*) => {
        $crate::instantiate_attention!(@@ forward::forward $size, $($types),*);
    };
    (@ backward $size:tt, $($types:ty),*) => {
        $crate::instantiate_attention!(@@ backward::of_queries $size, $($types),*);
        $crate::__instantiate!($crate::attention::backward::of_keys::<$($types,)* $size>);
    };
    (@ decode $size:tt, $element:ty, $($types:ty),*) => {
        $crate::__instantiate!(
            $crate::attention::decode::split::<$element, $($types,)* $size>,
            $crate::attention::decode::join::<$element>,
        );
    };
    (@@ $module:ident::$kernel:ident 64, $($types:ty),*) => {
        $crate::__instantiate!(
            $crate::attention::$module::$kernel::<$($types,)* 64, { $crate::attention::ROWS }>,
            $crate::attention::$module::$kernel::<$($types,)* 64, { $crate::attention::TALL }>,
        );
    };
    (@@ $module:ident::$kernel:ident 128, $($types:ty),*) => {
        $crate::__instantiate!($crate::attention::$module::$kernel::<$($types,)* 128, { $crate::attention::ROWS }>);
    };
    (@@ $($other:tt)*) => {
        ::core::compile_error!("give 64 for heads of up to that size, and otherwise 128");
    };
}

#[cfg(feature = "attention")]
mod instances {
    use super::{bf16, f16};

    instantiate_attention!(forward<bf16, 64>, backward<bf16, 64>, decode<bf16, 64>);
    instantiate_attention!(forward<bf16, 128>, backward<bf16, 128>, decode<bf16, 128>);
    instantiate_attention!(forward<f16, 64>, backward<f16, 64>, decode<f16, 64>);
    instantiate_attention!(forward<f16, 128>, backward<f16, 128>, decode<f16, 128>);
}
