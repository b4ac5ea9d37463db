//! Operations along each row of a matrix.

use warpsmith_kernels::{Float, rows};

use super::{Tuning, invalid, offer_matrix_kernels};
use crate::{DeviceSlice, Enqueue, Readable, Result, Shape, Shaped, Writable};

/// Softmax and layer norm, for `f32`, `f16` and `bf16`. Both compute in `f32`.
pub trait Normalize: Enqueue {
    /// Sets each row of `out` to `exp(x) / sum(exp(x))` of that row of `x`, without overflow.
    ///
    /// An element that is `-inf` gives 0. A row that has a NaN or `+inf`, or only `-inf`, gives NaN.
    fn softmax<'a, T: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        out: Shaped<impl Writable<'a, Item = T>>,
    ) -> Result<()> {
        offer_matrix_kernels(self);
        let (team, shape) = plan("softmax", Tuning::of(self), x.shape(), out.shape())?;
        // SAFETY: `plan` meets the kernel's conditions.
        unsafe { rows::softmax::<T>(x, team, out) }.overwrites("out").launch(self, shape)
    }

    /// Sets each row of `out` to `(x - mean) / sqrt(variance + epsilon) * weight + bias` of that
    /// row of `x`. The variance is the mean of the squared deviations.
    ///
    /// The error does not grow with the mean, and a constant row gives exactly `bias` if `epsilon`
    /// is positive.
    fn layer_norm<'a, 'w: 'a, T: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        weight: impl Readable<'w, Item = T>,
        bias: impl Readable<'w, Item = T>,
        epsilon: f32,
        out: Shaped<impl Writable<'a, Item = T>>,
    ) -> Result<()> {
        offer_matrix_kernels(self);
        let (team, shape) = plan("layer norm", Tuning::of(self), x.shape(), out.shape())?;
        let (weight, bias) = (DeviceSlice::from_readable(weight), DeviceSlice::from_readable(bias));
        let (rows, cols) = x.shape();
        if [weight.len(), bias.len()] != [cols; 2] {
            return Err(invalid(format!(
                "cannot take the layer norm of a {rows} x {cols} matrix with {} weights and {} \
                 biases; give {cols} of each",
                weight.len(),
                bias.len()
            )));
        }
        // SAFETY: `plan` meets the kernel's conditions.
        unsafe { rows::layer_norm::<T>(x, weight, bias, epsilon, team, out) }
            .overwrites("out")
            .launch(self, shape)
    }
}

impl<Q: Enqueue> Normalize for Q {}

/// The threads for each row, and the launch.
fn plan(
    name: &str,
    tuning: Tuning<'_>,
    (rows, cols): (usize, usize),
    out: (usize, usize),
) -> Result<(u32, Shape)> {
    if (rows, cols) != out {
        return Err(invalid(format!(
            "cannot put the {name} of a {rows} x {cols} matrix in one of {} x {}; give both the \
             same shape",
            out.0, out.1
        )));
    }
    if cols > i32::MAX as usize {
        let problem = format!("cannot take the {name} of rows of {cols}; the limit is 2^31 - 1");
        return Err(invalid(problem));
    }
    Ok(tuning.rows(rows, cols))
}
