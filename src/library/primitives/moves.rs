//! Map, cast, gather, scatter and transpose.

use std::any::TypeId;

use warpsmith_kernels::cast::cast;
use warpsmith_kernels::primitives::fused::input::Input as Kind;
use warpsmith_kernels::primitives::moves::{self as kernel, PER_THREAD, TILE};
use warpsmith_kernels::{Float, Mapped};

use super::erase::{by_size, retype, retype_mut};
use super::input::{Input, Operands, fused};
use super::{offer_kernels, same_len};
use crate::library::{invalid, offer_matrix_kernels};
use crate::{
    AnyBits, Closure, DeviceSlice, DeviceSliceMut, Enqueue, Plain, Readable, Result, Shape, Shaped,
    Writable,
};

/// `u32`, `u64` or `usize`.
pub trait Index: AnyBits + Sealed {}

pub trait Sealed {
    type Unsigned: kernel::Index;
}

macro_rules! indices {
    ($($index:ty: $unsigned:ty),*) => {$(
        impl Index for $index {}
        impl Sealed for $index {
            type Unsigned = $unsigned;
        }
    )*};
}
indices!(u32: u32, u64: u64, usize: u64);

/// Operations that move each element once. To fill a buffer, see [`Enqueue::fill`].
///
/// A type whose size is its alignment, up to 8 bytes, needs nothing more. Another needs `moves<T>`
/// in [`instantiate_primitives!`](crate::library::instantiate_primitives).
///
/// ```
/// use warpsmith::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let (table, mut picked) = (stream.upload(&[0.5, 1.5, 2.5])?, stream.zeros::<f64>(2)?);
/// stream.gather(&table, &stream.upload(&[2u32, 0])?, &mut picked)?;
/// assert_eq!(stream.download(&picked)?, [2.5, 0.5]);
/// # warpsmith::Result::<()>::Ok(())
/// ```
pub trait Moves: Enqueue {
    /// Sets `output[i]` to `f(input[i])`. The [`Input`] may be several buffers, as in
    /// `stream.map((&x, &y), gpu!(|(x, y): (f32, f32)| x + y), &mut sums)`.
    ///
    /// A `#[closure]` needs `map<T, U, F>` in
    /// [`instantiate_primitives!`](crate::library::instantiate_primitives).
    fn map<'a, 'b, T: Plain, U: Plain, F: Closure<(T,), Output = U>>(
        &self,
        input: impl Input<'a, Item = T>,
        f: F,
        output: impl Writable<'b, Item = U>,
    ) -> Result<()> {
        map(self, input.operands("map")?, f, DeviceSliceMut::from_writable(output))
    }

    /// Sets `output[i]` to the value that is nearest to `input[i]`. Each is `f32`, `f16` or `bf16`.
    fn cast<'a, 'b, T: Float, O: Float>(
        &self,
        input: impl Readable<'a, Item = T>,
        output: impl Writable<'b, Item = O>,
    ) -> Result<()> {
        let (input, output) =
            (DeviceSlice::from_readable(input), DeviceSliceMut::from_writable(output));
        same_len("cast", ("input", input.len()), ("output", output.len()))?;
        if TypeId::of::<T>() == TypeId::of::<O>() {
            return self.copy(retype::<T, O>(input), output);
        }
        offer_matrix_kernels(self);
        self.map(input, cast::<T, O>(), output)
    }

    /// Sets `output[i]` to `input[indices[i]]`. An index out of bounds is a kernel's panic.
    fn gather<'a, 'b, 'c, T: AnyBits, I: Index>(
        &self,
        input: impl Readable<'a, Item = T>,
        indices: impl Readable<'b, Item = I>,
        output: impl Writable<'c, Item = T>,
    ) -> Result<()> {
        let (input, output) =
            (DeviceSlice::from_readable(input), DeviceSliceMut::from_writable(output));
        let indices = retype::<I, I::Unsigned>(DeviceSlice::from_readable(indices));
        same_len("gather", ("indices", indices.len()), ("output", output.len()))?;
        offer_kernels(self);
        by_size!(T as U => gather::<T, U, _>(self, input, indices, output))
    }

    /// Sets `output[indices[i]]` to `input[i]`. An index out of bounds is a kernel's panic. One
    /// that occurs twice is a race, which the checker reports.
    fn scatter<'a, 'b, 'c, T: AnyBits, I: Index>(
        &self,
        input: impl Readable<'a, Item = T>,
        indices: impl Readable<'b, Item = I>,
        output: impl Writable<'c, Item = T>,
    ) -> Result<()> {
        let (input, output) =
            (DeviceSlice::from_readable(input), DeviceSliceMut::from_writable(output));
        let indices = retype::<I, I::Unsigned>(DeviceSlice::from_readable(indices));
        same_len("scatter", ("input", input.len()), ("indices", indices.len()))?;
        offer_kernels(self);
        by_size!(T as U => scatter::<T, U, _>(self, input, indices, output))
    }

    /// Makes each row of `input` a column of `output`, as in
    /// `stream.transpose(a.matrix(2, 3), b.matrix_mut(3, 2))`. Either may have a stride.
    fn transpose<'a, 'b, T: AnyBits>(
        &self,
        input: Shaped<impl Readable<'a, Item = T>>,
        output: Shaped<impl Writable<'b, Item = T>>,
    ) -> Result<()> {
        let ((rows, cols), (output_rows, output_cols)) = (input.shape(), output.shape());
        if (output_rows, output_cols) != (cols, rows) {
            return Err(invalid(format!(
                "cannot transpose a {rows} x {cols} matrix into one of {output_rows} x \
                 {output_cols}; make the output {cols} x {rows}"
            )));
        }
        let (input, output) =
            (input.map(DeviceSlice::from_readable), output.map(DeviceSliceMut::from_writable));
        offer_kernels(self);
        // SAFETY: the output's shape has just been checked.
        unsafe { by_size!(T as U => transpose::<T, U>(self, input, output)) }
    }
}

impl<E: Enqueue> Moves for E {}

fn map<I: Kind, U: Plain, F: Closure<(I::Item,), Output = U>>(
    on: &impl Enqueue,
    input: Operands<'_, I>,
    f: F,
    output: DeviceSliceMut<'_, U>,
) -> Result<()> {
    same_len("map", ("input", input.len()), ("output", output.len()))?;
    let call = if const { I::IS_STORED } {
        kernel::map::<I::Item, U, F>(input.stored(), f, output)
    } else {
        fused!(map::<Mapped<I, F>>(input.map(f), output))
    };
    call.overwrites("output").launch(on, input.len().div_ceil(PER_THREAD))
}

fn gather<T: AnyBits, U: AnyBits, I: kernel::Index>(
    on: &impl Enqueue,
    input: DeviceSlice<'_, T>,
    indices: DeviceSlice<'_, I>,
    output: DeviceSliceMut<'_, T>,
) -> Result<()> {
    kernel::gather::<U, I>(retype::<T, U>(input), indices, retype_mut::<T, U>(output))
        .overwrites("output")
        .launch(on, indices.len().div_ceil(PER_THREAD))
}

fn scatter<T: AnyBits, U: AnyBits, I: kernel::Index>(
    on: &impl Enqueue,
    input: DeviceSlice<'_, T>,
    indices: DeviceSlice<'_, I>,
    output: DeviceSliceMut<'_, T>,
) -> Result<()> {
    kernel::scatter::<U, I>(retype::<T, U>(input), indices, retype_mut::<T, U>(output))
        .launch(on, indices.len().div_ceil(PER_THREAD).next_multiple_of(kernel::GROUP))
}

/// # Safety
/// `output` has the shape of `input`'s transpose.
unsafe fn transpose<T: AnyBits, U: AnyBits>(
    on: &impl Enqueue,
    input: Shaped<DeviceSlice<'_, T>>,
    output: Shaped<DeviceSliceMut<'_, T>>,
) -> Result<()> {
    let ((rows, cols), most_rows) = (input.shape(), on.device().properties().max_grid[1] as usize);
    let shape = Shape::blocks([cols.div_ceil(TILE), rows.div_ceil(TILE).min(most_rows)]);
    // SAFETY: the caller's promise, and the launch is in two dimensions.
    unsafe { kernel::transpose::<U>(input.map(retype::<T, U>), output.map(retype_mut::<T, U>)) }
        .overwrites("output")
        .launch(on, shape)
}
