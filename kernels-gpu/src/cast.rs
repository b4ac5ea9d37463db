//! Conversions between the float types, as closures for `map`.

use warpsmith_device::prelude::*;

use crate::Float;

/// Gives the nearest `O`.
#[closure]
pub fn cast<T: Float, O: Float>() -> impl Fn(T) -> O {
    |value| O::narrow(value.widen())
}

#[cfg(any(feature = "primitives", feature = "instances"))]
macro_rules! casts {
    ($($from:ty => $to:ty),*) => {
        instantiate!($(crate::primitives::moves::map::<$from, $to, Cast<$from, $to>>),*);
    };
}

#[cfg(feature = "primitives")]
casts!(f32 => crate::f16, crate::bf16 => crate::f16, crate::f16 => f32, crate::bf16 => f32);
// Newer GPUs round to `bf16` in one instruction.
#[cfg(feature = "instances")]
casts!(f32 => crate::bf16, crate::f16 => crate::bf16);
