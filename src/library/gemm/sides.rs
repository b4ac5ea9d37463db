//! What an epilogue reads beside the product.

use warpsmith_device::tile::Element;
use warpsmith_kernels::gemm::sides::{PerColumn, PerElement, PerRow, Side, Sides};

use super::Factor;
use super::operands::Input;
use crate::library::invalid;
use crate::{DeviceSlice, Plain, Readable, Result, ShapedTensor};

/// An input of [`gemm_fused`](super::Gemm::gemm_fused)'s epilogue, from [`per_row`], [`per_column`] or
/// [`per_element`].
pub struct SideInput<'a, S: Side>(Values<'a, S::Element>);

enum Values<'a, T> {
    /// With the name of the axis that it runs along.
    Vector(DeviceSlice<'a, T>, &'static str),
    Matrices(Input<'a, T>),
}

/// A value for each row of the result, of one batch or of all; or one value for them all.
pub fn per_row<'a, B: Readable<'a, Item: Element>>(values: B) -> SideInput<'a, PerRow<B::Item>> {
    SideInput(Values::Vector(DeviceSlice::from_readable(values), "row"))
}

/// A value for each column of the result, of one batch or of all; or one value for them all.
pub fn per_column<'a, B: Readable<'a, Item: Element>>(
    values: B,
) -> SideInput<'a, PerColumn<B::Item>> {
    SideInput(Values::Vector(DeviceSlice::from_readable(values), "column"))
}

/// A value for each element of the result, of one batch or of all.
pub fn per_element<'a, T: Element>(
    matrix: impl Into<Factor<'a, T>>,
) -> SideInput<'a, PerElement<T>> {
    SideInput(Values::Matrices(matrix.into().0))
}

/// The argument for a side's tensor.
type Tensor<'a, S> = ShapedTensor<DeviceSlice<'a, <S as Side>::Element>, 3>;

/// The arguments for all of them.
pub type Tensors<'a, S, E> = (
    Tensor<'a, <S as Sides<E>>::A>,
    Tensor<'a, <S as Sides<E>>::B>,
    Tensor<'a, <S as Sides<E>>::C>,
);

pub(super) fn spare(any: DeviceSlice<'_, f32>) -> Tensor<'_, ()> {
    any.tensor([0; 3])
}

impl<'a, S: Side> SideInput<'a, S> {
    /// Its tensor, for a `result` of this shape.
    fn tensor(&self, result @ [batches, rows, cols]: [usize; 3]) -> Result<Tensor<'a, S>> {
        let problem = match self.0 {
            Values::Vector(values, axis) => {
                let [_, _, len] = S::index(result);
                let tensor = values.tensor([batches, 1, len]);
                match values.len() {
                    given if given == len => return Ok(tensor.strides([0, 0, 1])),
                    given if Some(given) == batches.checked_mul(len) => {
                        return Ok(tensor.strides([len, 0, 1]));
                    }
                    1 => return Ok(tensor.strides([0; 3])),
                    given => {
                        let each = if batches > 1 { " for each batch or for all" } else { "" };
                        format!("{given} values for its {axis}s; give {len}{each}, or a single one")
                    }
                }
            }
            Values::Matrices(values) => match values.shape {
                [count, ..]
                    if values.shape[1..] == result[1..] && [1, batches].contains(&count) =>
                {
                    return Ok(values.spread(batches).tensor());
                }
                given => format!(
                    "a side input of {}; give it the shape of the result, or of one of its matrices",
                    super::shape_text(given)
                ),
            },
        };
        let result = super::shape_text([batches, rows, cols]);
        Err(invalid(format!("cannot finish a product of {result} with {problem}")))
    }
}

/// One [`SideInput`], or a tuple of two or three, whose values the epilogue `E` takes after the product.
pub trait SideInputs<'a, E: Plain> {
    #[doc(hidden)]
    type Sides: Sides<E>;

    #[doc(hidden)]
    fn tensors<'b>(
        &self,
        result: [usize; 3],
        any: DeviceSlice<'b, f32>,
    ) -> Result<Tensors<'b, Self::Sides, E>>
    where
        'a: 'b;
}

macro_rules! side_inputs {
    ($($inputs:ty as [$($side:ident),*] $b:ty, $c:ty: |$it:ident, $result:ident, $any:ident| $tensors:expr;)*) => {$(
        impl<'a, E: Plain, $($side: Side),*> SideInputs<'a, E> for $inputs
        where
            ($($side,)*): Sides<E, A = A, B = $b, C = $c>,
        {
            type Sides = ($($side,)*);

            fn tensors<'b>(&self, $result: [usize; 3], $any: DeviceSlice<'b, f32>) -> Result<Tensors<'b, Self::Sides, E>>
            where
                'a: 'b,
            {
                let $it = self;
                Ok($tensors)
            }
        }
    )*};
}

side_inputs! {
    SideInput<'a, A> as [A] (), ():
        |it, result, any| (it.tensor(result)?, spare(any), spare(any));
    (SideInput<'a, A>, SideInput<'a, B>) as [A, B] B, ():
        |it, result, any| (it.0.tensor(result)?, it.1.tensor(result)?, spare(any));
    (SideInput<'a, A>, SideInput<'a, B>, SideInput<'a, C>) as [A, B, C] B, C:
        |it, result, _any| (it.0.tensor(result)?, it.1.tensor(result)?, it.2.tensor(result)?);
}
