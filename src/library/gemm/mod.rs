//! Matrix products.

mod job;
mod kernels;
mod operands;
mod sides;

use std::any::{Any, TypeId};

pub use operands::{Factor, Target, transposed};
pub use sides::{SideInput, SideInputs, per_column, per_element, per_row};
pub use warpsmith_device::tile::{E4m3, E5m2};
use warpsmith_device::{bf16, f16};
use warpsmith_kernels::Float;
use warpsmith_kernels::gemm::sides::Entries;
pub use warpsmith_kernels::gemm::{Entry, Epilogue, Product, ScaleAdd, product, scale_add};
use warpsmith_kernels::gemm::{scaled, simple};

use self::job::Job;
use self::kernels::{Fused, Multiply, Own, Unrounded};
use self::operands::{Batch, Input, Output};
use self::sides::spare;
use super::{Tuning, invalid, offer_matrix_kernels};
use crate::{AnyBits, DeviceSlice, Enqueue, Plain, Readable, Result};

/// Matrix products. Matrices are row-major, and sums are kept in `f32`, or in `i32` for `i8`.
///
/// A tensor of three axes is a batch of matrices, with any strides. A factor of one matrix serves every batch.
pub trait Gemm: Enqueue {
    /// Sets `c` to `a * b`. Either factor may be [`transposed`].
    ///
    /// ```
    /// use warpsmith::library::gemm::transposed;
    /// use warpsmith::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = stream.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
    /// let mut c = stream.zeros(4)?;
    /// stream.gemm(a.matrix(2, 3), transposed(a.matrix(2, 3)), c.matrix_mut(2, 2))?;
    /// assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
    /// # warpsmith::Result::<()>::Ok(())
    /// ```
    fn gemm<'a, 'b, 'c, T: Element>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: impl Into<Target<'c, T>>,
    ) -> Result<()> {
        let (Target(c), nothing) = (c.into(), self.zeros(0)?);
        same_type(self, factors(self, a.into(), b.into(), &c)?, c, nothing.as_slice())
    }

    /// The same, with a result of another type than the factors.
    fn gemm_mixed<'a, 'b, 'c, T: Element, O: Float>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: impl Into<Target<'c, O>>,
    ) -> Result<()> {
        let (Target(c), nothing) = (c.into(), self.zeros(0)?);
        let (factors, nothing) = (factors(self, a.into(), b.into(), &c)?, nothing.as_slice());
        if is::<O, T>() {
            same_type(self, factors, retyped(c)?, nothing)
        } else if is::<O, f32>() {
            Job::bare(factors, retyped(c)?, nothing)
                .run::<Unrounded, _>(self, T::sums_without_tiles)
        } else {
            Job::bare(factors, c, nothing).run_in_two_passes(self)
        }
    }

    /// Sets each element of `c` to `epilogue(product, first, ..)`, with the value that each of up to three
    /// `sides` has for that element. They come from [`per_row`], [`per_column`] and [`per_element`].
    ///
    /// With a `#[closure]`, a kernel crate must have named these types in
    /// [`instantiate_gemm!`](warpsmith_kernels::instantiate_gemm).
    fn gemm_fused<'a, 'b, 'c, 's, T: Multiplicand, O: Float, S: SideInputs<'s, E>, E: Plain>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: impl Into<Target<'c, O>>,
        sides: S,
        epilogue: E,
    ) -> Result<()> {
        let (Target(c), nothing) = (c.into(), self.zeros(0)?);
        let (factors, side) = (factors(self, a.into(), b.into(), &c)?, nothing.as_slice());
        let sides = sides.tensors(c.shape, side)?;
        let job = Job::<T, O, S::Sides, E> { factors, c, epilogue, side, sides };
        explained::<T>(job.run::<Fused, _>(self, T::without_tiles))
    }

    /// Sets each element of `c` to `epilogue` of its [`Entry`] in `a * b`. The epilogue can read any element of
    /// `side`, and what `c` held before.
    ///
    /// With a `#[closure]`, a kernel crate must have named these types in
    /// [`instantiate_gemm!`](warpsmith_kernels::instantiate_gemm).
    fn gemm_with<'a, 'b, 'c, T: Element, O: Float>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: impl Into<Target<'c, O>>,
        epilogue: impl Epilogue,
        side: Option<DeviceSlice<'_, f32>>,
    ) -> Result<()> {
        if epilogue.type_id() == TypeId::of::<Product>() {
            return self.gemm_mixed(a, b, c);
        }
        let (Target(c), nothing) = (c.into(), self.zeros(0)?);
        let (factors, none) = (factors(self, a.into(), b.into(), &c)?, spare(nothing.as_slice()));
        let (side, sides) = (side.unwrap_or(nothing.as_slice()), (none, none, none));
        Job::<T, O, Entries, _> { factors, c, epilogue, side, sides }
            .run::<Fused, _>(self, T::without_tiles)
    }

    /// Sets each element of `c` to that of `a * b`, times the scales of its row and its column. Either
    /// kind of scale may be one value for all. It needs the feature `quantized`.
    fn gemm_scaled<'a, 'b, 'c, 's, T: Quantized, O: Float>(
        &self,
        a: impl Into<Factor<'a, T>>,
        b: impl Into<Factor<'b, T>>,
        c: impl Into<Target<'c, O>>,
        row_scales: impl Readable<'s, Item = f32>,
        column_scales: impl Readable<'s, Item = f32>,
    ) -> Result<()> {
        let scales = (per_row(row_scales), per_column(column_scales));
        self.gemm_fused(a, b, c, scales, scaled())
    }

    /// Sets `c` to exactly `a * b`, for a depth of up to 131,071. It needs the feature `quantized`.
    fn gemm_integers<'a, 'b, 'c>(
        &self,
        a: impl Into<Factor<'a, i8>>,
        b: impl Into<Factor<'b, i8>>,
        c: impl Into<Target<'c, i32>>,
    ) -> Result<()> {
        let (Target(c), nothing) = (c.into(), self.zeros(0)?);
        let job = Job::bare(factors(self, a.into(), b.into(), &c)?, c, nothing.as_slice());
        explained::<i8>(job.run::<Unrounded, _>(self, i8::sums_without_tiles))
    }
}

impl<Q: Enqueue> Gemm for Q {}

/// The type of a factor's elements: an [`Element`], or a [`Quantized`] one.
pub trait Multiplicand: Multiply {}

/// The type of a factor's elements that can be the result's too: `f32`, `f16` or `bf16`.
pub trait Element: Float + Multiplicand + Multiply<Sum = f32> {}

/// The type of a factor's elements that has 8 bits: [`E4m3`], [`E5m2`] or `i8`.
pub trait Quantized: Multiplicand {}

impl<T: Multiply> Multiplicand for T {}

impl Element for f32 {}
impl Element for f16 {}
impl Element for bf16 {}

impl Quantized for E4m3 {}
impl Quantized for E5m2 {}
impl Quantized for i8 {}

fn is<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// For two names of one type.
fn retyped<O: AnyBits, U: AnyBits>(c: Output<'_, O>) -> Result<Output<'_, U>> {
    let tensor = c.tensor();
    let (shape, strides) = (tensor.shape(), tensor.actual_strides());
    Ok(Batch::new(tensor.into_parts().0.cast()?.into_tensor(shape).strides(strides)))
}

/// Adds where the kernels for `T` are to be had, if they are missing.
fn explained<T: Multiply>(result: Result<()>) -> Result<()> {
    result.map_err(|error| match T::IMAGE {
        Some(image) => image.explain(error),
        None => error,
    })
}

fn same_type<T: Element>(
    on: &impl Enqueue,
    factors @ [a, b]: [Input<'_, T>; 2],
    mut c: Output<'_, T>,
    nothing: DeviceSlice<'_, f32>,
) -> Result<()> {
    let shape @ [batches, ..] = c.shape;
    if Tuning::of(on).takes_threads_for_elements(shape, a.shape[2]) {
        let (a, b) = (a.spread(batches).tensor(), b.transposed().spread(batches).tensor());
        let call = simple::direct::<T>(a, b, c.tensor());
        return call.overwrites("c").launch(on, Tuning::of(on).for_elements(shape));
    }
    Job::bare(factors, c.lend(), nothing).run::<Own, _>(on, T::without_tiles)
}

fn shape_text([batches, rows, cols]: [usize; 3]) -> String {
    if batches == 1 { format!("{rows} x {cols}") } else { format!("{batches} x {rows} x {cols}") }
}

/// Gives each factor with the depth as its last axis, if their shapes fit `c = a * b`.
fn factors<'a, T: Multiply, O>(
    on: &impl Enqueue,
    Factor(a): Factor<'a, T>,
    Factor(b): Factor<'a, T>,
    c: &Output<'_, O>,
) -> Result<[Input<'a, T>; 2]> {
    offer_matrix_kernels(on);
    T::IMAGE.into_iter().for_each(|image| image.offer(on));
    let ([_, m, k], [_, depth, n], [batches, rows, cols]) = (a.shape, b.shape, c.shape);
    Err(invalid(if k != depth {
        format!(
            "cannot multiply a {m} x {k} matrix by a {depth} x {n} one; the first needs as many \
             columns as the second has rows, so one may have to be `transposed`"
        )
    } else if (rows, cols) != (m, n) {
        format!(
            "cannot put the product of a {m} x {k} and a {k} x {n} matrix in one of {rows} x \
             {cols}; make that {m} x {n}"
        )
    } else if [a, b].iter().any(|factor| ![1, batches].contains(&factor.shape[0])) {
        format!(
            "cannot multiply tensors of {:?} and {:?} into one of {:?}; give each factor a matrix \
             for each batch of the result, or one for all",
            a.shape, b.shape, c.shape
        )
    } else if let Some(stride) = c.stride_of_overlap() {
        format!(
            "cannot put a product in rows of {cols} elements with a stride of {stride}, since they \
             overlap; make the stride at least {cols}"
        )
    } else if k as u64 > T::DEEPEST {
        format!(
            "cannot multiply a {m} x {k} matrix of `{}`, since a sum of more than {} products may \
             overflow; multiply parts of the depth, and add those",
            std::any::type_name::<T>(),
            T::DEEPEST
        )
    } else {
        return Ok([a, b.transposed()]);
    }))
}
