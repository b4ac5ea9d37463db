//! The greatest elements of each row of a matrix.

use warpsmith_kernels::Float;
use warpsmith_kernels::top_k::{MOST, top_k};

use super::{Tuning, invalid, offer_kernels};
use crate::{
    Call, DeviceSlice, DeviceSliceMut, Enqueue, Readable, Result, Shape, Shaped, Writable,
};

/// Top-k, for `f32`, `f16` and `bf16`.
pub trait TopK: Enqueue {
    /// Sets each row of `values` to the greatest elements of that row of `x`, the greatest first, and
    /// `indices` to their columns. Both have `k` columns, which may be up to 1,024.
    ///
    /// Of equal elements, the earlier comes first. -0 is less than 0, and NaN is less than all else.
    ///
    /// ```
    /// use warpsmith::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let logits = stream.upload(&[0.5, 3.0, -1.0, 2.0f32])?;
    /// let (mut best, mut tokens) = (stream.zeros(2)?, stream.zeros(2)?);
    /// stream.top_k(logits.matrix(1, 4), best.matrix_mut(1, 2), tokens.matrix_mut(1, 2))?;
    /// assert_eq!(stream.download(&tokens)?, [1, 3]);
    /// # warpsmith::Result::<()>::Ok(())
    /// ```
    fn top_k<'a, T: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        values: Shaped<impl Writable<'a, Item = T>>,
        indices: Shaped<impl Writable<'a, Item = u32>>,
    ) -> Result<()> {
        offer_kernels(self);
        let ((rows, cols), (value_rows, k), tuning) = (x.shape(), values.shape(), Tuning::of(self));
        let cure = if value_rows != rows || indices.shape() != values.shape() {
            format!("give both results {rows} rows, and one number of columns")
        } else if k > cols.min(MOST) {
            format!("take at most {} of each row", cols.min(MOST))
        } else if cols > i32::MAX as usize {
            "a row has at most 2^31 - 1 elements".into()
        } else {
            String::new()
        };
        if !cure.is_empty() {
            let (index_rows, index_cols) = indices.shape();
            return Err(invalid(format!(
                "cannot put the greatest of a {rows} x {cols} matrix in {value_rows} x {k} values \
                 and {index_rows} x {index_cols} indices; {cure}"
            )));
        } else if rows == 0 || k == 0 {
            return Ok(());
        }

        let (x, values) =
            (x.map(DeviceSlice::from_readable), values.map(DeviceSliceMut::from_writable));
        let indices = indices.map(DeviceSliceMut::from_writable);
        let (parts, none) = (tuning.top_k_parts((rows, cols), k), self.scratch::<u32>(0)?);
        let shape = tuning.top_k_shape(rows * parts, cols / parts);
        let whole = |call: Call<'_>, shape: Shape| {
            call.overwrites("values").overwrites("indices").launch(self, shape)
        };
        if parts == 1 {
            return whole(top_k::<T>(x, &none, 1, values, indices), shape);
        }
        let (mut best, mut origins) =
            (self.scratch(rows * parts * k)?, self.scratch(rows * parts * k)?);
        let to = (best.matrix_mut(rows * parts, k), origins.matrix_mut(rows * parts, k));
        whole(top_k::<T>(x, &none, parts, to.0, to.1), shape)?;
        let call = top_k::<T>(best.matrix(rows, parts * k), &origins, 1, values, indices);
        whole(call, tuning.top_k_shape(rows, parts * k))
    }
}

impl<Q: Enqueue> TopK for Q {}
