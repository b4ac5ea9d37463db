//! Operations along each row of a matrix.

use warpsmith_kernels::{Float, rows};

use super::{invalid, offer_matrix_kernels, portable_block_size};
use crate::{
    DeviceKind, DeviceSlice, Enqueue, Properties, Readable, Result, Shape, Shaped, Writable,
};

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
        let (team, shape) = plan("softmax", self.device().properties(), x.shape(), out.shape())?;
        // SAFETY: `plan` meets the kernel's conditions.
        unsafe { rows::softmax::<T>(x, team, out) }.launch(self, shape)
    }

    /// Sets each row of `out` to `(x - mean) / sqrt(variance + epsilon) * weight + bias` of that
    /// row of `x`. The variance is the mean of the squared deviations.
    fn layer_norm<'a, 'w: 'a, T: Float>(
        &self,
        x: Shaped<impl Readable<'a, Item = T>>,
        weight: impl Readable<'w, Item = T>,
        bias: impl Readable<'w, Item = T>,
        epsilon: f32,
        out: Shaped<impl Writable<'a, Item = T>>,
    ) -> Result<()> {
        offer_matrix_kernels(self);
        let (team, shape) = plan("layer norm", self.device().properties(), x.shape(), out.shape())?;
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
        unsafe { rows::layer_norm::<T>(x, weight, bias, epsilon, team, out) }.launch(self, shape)
    }
}

impl<Q: Enqueue> Normalize for Q {}

/// The threads for each row, and the launch.
fn plan(
    name: &str,
    device: &Properties,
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
    let most = match device.kind {
        DeviceKind::Cuda => 1024,
        _ => portable_block_size(device).min(device.warp_size.pow(2) as usize),
    };
    let team_for = |runs: usize| cols.div_ceil(4 * runs).clamp(1, most).next_power_of_two();
    // With too few rows to fill the device, more threads each take less of one.
    let wanted = device.multiprocessors as usize * most / 4;
    let team = wanted.div_ceil(rows.max(1)).next_power_of_two();
    let team = team.max(rows::GROUP as usize).clamp(team_for(rows::RUNS), team_for(1));
    let block = if team > device.warp_size as usize { team } else { 128 };
    let blocks = if cols == 0 { 0 } else { rows.div_ceil(block / team) };
    Ok((team as u32, Shape::new(blocks, block)))
}
