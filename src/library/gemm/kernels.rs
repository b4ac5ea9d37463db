//! The kernels for each type of factor. A call is made only of those that its [`Family`] has, since the
//! builder compiles every instance that a program mentions.

use warpsmith_device::hardware::Feature;
use warpsmith_device::tile::{E4m3, E5m2};
use warpsmith_device::{AnyBits, bf16, f16};
use warpsmith_kernels::gemm::sides::{Bare, Sides};
use warpsmith_kernels::gemm::types::{Output, Sum};
use warpsmith_kernels::gemm::{Product, portable};
use warpsmith_kernels::{Float, tiled_gemm};

use super::job::{Job, Sums};
use crate::library::Optional;
use crate::library::tuning::{Instances, Tiling};
use crate::{Call, CooperativeMatrices, Enqueue, Plain, Result};

/// [`Instances`] as a type.
pub trait Family<S: Sides<E>, E: Plain> {
    const INSTANCES: Instances;

    /// The call for a job that is split into so many `parts`.
    fn call<'j, T: Multiply, O: Output<T::Sum>>(
        job: &'j mut Job<'_, T, O, S, E>,
        tiling: Tiling,
        parts: usize,
    ) -> Call<'j>;
}

macro_rules! families {
    ($($name:ident $(<$($generic:ident: $bound:path),*>)? for $sides:ty, $epilogue:ty: $call:expr;)*) => {$(
        pub enum $name {}

        impl$(<$($generic: $bound),*>)? Family<$sides, $epilogue> for $name {
            const INSTANCES: Instances = Instances::$name;

            fn call<'j, T: Multiply, O: Output<T::Sum>>(
                job: &'j mut Job<'_, T, O, $sides, $epilogue>,
                tiling: Tiling,
                parts: usize,
            ) -> Call<'j> {
                $call(job, tiling, parts)
            }
        }
    )*};
}

families! {
    Own for Bare, Product: T::bare::<Self, O>;
    Unrounded for Bare, Product: T::bare::<Self, O>;
    Fused<S: Sides<E>, E: Plain> for S, E: T::fused;
}

type Needs = Option<(Feature, CooperativeMatrices)>;

pub trait Multiply: AnyBits {
    /// What its products are added up in.
    type Sum: Sum + Output<Self::Sum>;
    /// The tiling that runs without `wgmma`, and what that needs on CUDA or on Vulkan.
    const FALLBACK: Option<(Tiling, Needs)>;
    /// The feature that has the library's own kernels for it.
    const IMAGE: Option<Optional> = None;
    /// The greatest depth at which neither a sum nor a count of steps can overflow.
    const DEEPEST: u64 = 1 << 36;

    /// [`Family::call`] for a product that has no epilogue.
    fn bare<'j, F: Family<Bare, Product>, O: Output<Self::Sum>>(
        _job: &'j mut Job<'_, Self, O, Bare, Product>,
        _tiling: Tiling,
        _parts: usize,
    ) -> Call<'j> {
        unreachable!("tensor cores would round the factors")
    }

    /// The same with one. It must not even mention the narrow tilings, which some sides do not fit.
    fn fused<'j, O: Output<Self::Sum>, S: Sides<E>, E: Plain>(
        _job: &'j mut Job<'_, Self, O, S, E>,
        _tiling: Tiling,
        _parts: usize,
    ) -> Call<'j> {
        unreachable!("tensor cores would round the factors")
    }

    fn without_tiles<O: Float, S: Sides<E>, E: Plain>(
        _on: &impl Enqueue,
        _job: Job<'_, Self, O, S, E>,
    ) -> Result<()> {
        unreachable!("its fallback needs nothing")
    }

    /// The same for its own sums.
    fn sums_without_tiles(on: &impl Enqueue, job: Sums<'_, Self>) -> Result<()>;
}

impl Multiply for f32 {
    type Sum = f32;
    const FALLBACK: Option<(Tiling, Needs)> = None;

    fn without_tiles<O: Float, S: Sides<E>, E: Plain>(
        on: &impl Enqueue,
        job: Job<'_, f32, O, S, E>,
    ) -> Result<()> {
        match super::Tuning::of(on).takes_large_tiles(job.tiles::<portable::Large>()) {
            true => job.run_portable::<portable::Large>(on),
            false => job.run_portable::<portable::Medium>(on),
        }
    }

    fn sums_without_tiles(on: &impl Enqueue, job: Sums<'_, f32>) -> Result<()> {
        Self::without_tiles(on, job)
    }
}

macro_rules! on_tiles {
    (@ $job:ident, $chosen:ident, $parts:ident, $kind:expr, $ty:ty, $sides:ty, $epilogue:ty: $($tiling:ident)*) => {{
        let (epilogue, side, (first, second, third)) = ($job.epilogue, $job.side, $job.sides);
        let (steps, skew) = $job.steps($chosen, $parts);
        let (a, b, layout, c) = $job.operands($chosen.is_turned());
        $(if const { Tiling::$tiling.is_in($kind, size_of::<$ty>()) } && $chosen == Tiling::$tiling {
            let kernel = tiled_gemm!($tiling, $ty, O, $sides, $epilogue);
            return kernel(a, b, layout, steps, skew, epilogue, side, first, second, third, c);
        })*
        unreachable!("a plan has a tiling of its family")
    }};
    ($ty:ty: $($fused:ident)*; $($other:ident)*) => {
        fn bare<'j, F: Family<Bare, Product>, O: Output<Self::Sum>>(
            job: &'j mut Job<'_, Self, O, Bare, Product>,
            tiling: Tiling,
            parts: usize,
        ) -> Call<'j> {
            on_tiles!(@ job, tiling, parts, F::INSTANCES, $ty, Bare, Product: $($fused)* $($other)*)
        }

        fn fused<'j, O: Output<Self::Sum>, S: Sides<E>, E: Plain>(
            job: &'j mut Job<'_, Self, O, S, E>,
            tiling: Tiling,
            parts: usize,
        ) -> Call<'j> {
            on_tiles!(@ job, tiling, parts, Instances::Fused, $ty, S, E: $($fused)*)
        }
    };
}

macro_rules! halves {
    ($($ty:ty: $feature:ident $matrices:ident),*) => {$(
        impl Multiply for $ty {
            type Sum = f32;
            const FALLBACK: Option<(Tiling, Needs)> = Some((Tiling::Warps, Some((Feature::$feature, CooperativeMatrices::$matrices))));

            on_tiles!($ty: Large Medium Small Warps; Wide Tiny Skinny Thin);

            fn without_tiles<O: Float, S: Sides<E>, E: Plain>(on: &impl Enqueue, job: Job<'_, Self, O, S, E>) -> Result<()> {
                job.run_portable::<portable::Small>(on)
            }

            fn sums_without_tiles(on: &impl Enqueue, job: Sums<'_, Self>) -> Result<()> {
                Self::without_tiles(on, job)
            }
        }
    )*};
}

halves!(f16: Mma F16, bf16: MmaBf16 F16AndBf16);

macro_rules! bytes {
    ($($ty:ty: $sum:ty $(, $deepest:expr)?;)*) => {$(
        impl Multiply for $ty {
            type Sum = $sum;
            const FALLBACK: Option<(Tiling, Needs)> = Some((Tiling::Anywhere, None));
            const IMAGE: Option<Optional> = Some(Optional::Quantized);
            $(const DEEPEST: u64 = $deepest;)?

            on_tiles!($ty: Medium Anywhere; Skinny);

            fn sums_without_tiles(_: &impl Enqueue, _: Sums<'_, Self>) -> Result<()> {
                unreachable!("its fallback needs nothing")
            }
        }
    )*};
}

bytes! {
    E4m3: f32;
    E5m2: f32;
    i8: i32, i32::MAX as u64 / (128 * 128);
}
