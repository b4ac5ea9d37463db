//! Operations along each row of a matrix.

use warpsmith_kernels::{Float, rows};

use super::{Tuning, invalid, offer_matrix_kernels};
use crate::{DeviceSlice, DeviceSliceMut, Enqueue, Readable, Result, Shape, Shaped, Writable};

/// Softmax and norms, for `f32`, `f16` and `bf16`. They compute in `f32`.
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
        self.layer_norm_mixed(x, weight, bias, epsilon, out)
    }

    /// As [`layer_norm`](Self::layer_norm), where `x` may have another type than the rest.
    fn layer_norm_mixed<'a, 'w: 'a, T: Float, O: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        weight: impl Readable<'w, Item = O>,
        bias: impl Readable<'w, Item = O>,
        epsilon: f32,
        out: Shaped<impl Writable<'a, Item = O>>,
    ) -> Result<()> {
        let (weight, bias) = (DeviceSlice::from_readable(weight), DeviceSlice::from_readable(bias));
        let (x, out) = (x.map(DeviceSlice::from_readable), out.map(DeviceSliceMut::from_writable));
        norm(self, x, weight, Some(bias), epsilon, out)
    }

    /// Sets each row of `out` to `x / sqrt(mean(x²) + epsilon) * weight` of that row of `x`.
    fn rms_norm<'a, 'w: 'a, T: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        weight: impl Readable<'w, Item = T>,
        epsilon: f32,
        out: Shaped<impl Writable<'a, Item = T>>,
    ) -> Result<()> {
        self.rms_norm_mixed(x, weight, epsilon, out)
    }

    /// As [`rms_norm`](Self::rms_norm), where `x` may have another type than the rest.
    fn rms_norm_mixed<'a, 'w: 'a, T: Float, O: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        weight: impl Readable<'w, Item = O>,
        epsilon: f32,
        out: Shaped<impl Writable<'a, Item = O>>,
    ) -> Result<()> {
        let (x, out) = (x.map(DeviceSlice::from_readable), out.map(DeviceSliceMut::from_writable));
        norm(self, x, DeviceSlice::from_readable(weight), None, epsilon, out)
    }
}

impl<Q: Enqueue> Normalize for Q {}

/// The layer norm if there is a `bias`, and otherwise the RMS norm.
fn norm<T: Float, O: Float>(
    on: &impl Enqueue,
    x: Shaped<DeviceSlice<'_, T>>,
    weight: DeviceSlice<'_, O>,
    bias: Option<DeviceSlice<'_, O>>,
    epsilon: f32,
    out: Shaped<DeviceSliceMut<'_, O>>,
) -> Result<()> {
    offer_matrix_kernels(on);
    let (name, (rows, cols)) = (if bias.is_some() { "layer norm" } else { "RMS norm" }, x.shape());
    let (team, shape) = plan(name, Tuning::of(on), x.shape(), out.shape())?;
    let refuse = |problem: String| {
        Err(invalid(format!("cannot take the {name} of a {rows} x {cols} matrix {problem}")))
    };
    match (weight.len(), bias.map(DeviceSlice::len)) {
        (weights, Some(biases)) if [weights, biases] != [cols; 2] => {
            return refuse(format!(
                "with {weights} weights and {biases} biases; give {cols} of each"
            ));
        }
        (weights, None) if weights != cols => {
            return refuse(format!("with {weights} weights; give {cols}"));
        }
        _ => {}
    }
    let bias = bias.map_or_else(|| weight.slice(..0), Ok)?;
    // SAFETY: `plan` and the test above meet the kernel's conditions.
    unsafe { rows::norm::<T, O>(x, weight, bias, epsilon, team, out) }
        .overwrites("out")
        .launch(on, shape)
}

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
