//! The launches for inputs whose shapes fit.

use std::any::TypeId;

use warpsmith_kernels::attention::backward::{self, of_keys, of_queries};
use warpsmith_kernels::attention::decode::{self, join, split};
use warpsmith_kernels::attention::forward::{self, rows};

use super::{Change, Differentiable, Element, Inputs, Tensor, TensorMut, Unchanged};
use crate::library::Tuning;
use crate::{
    Call, DeviceBuffer, DeviceSlice, Enqueue, Error, ErrorKind, Plain, Result, Shape, ShapedTensor,
};

pub(super) fn forward<T: Element, F: Change<U>, U: Plain>(
    on: &impl Enqueue,
    Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    out: TensorMut<'_, T>,
    log_sums: TensorMut<'_, f32>,
) -> Result<()> {
    let nothing = nothing(on)?;
    let side = side.unwrap_or(nothing.as_slice());
    macro_rules! call {
        ($size:literal) => {{
            const ROWS: usize = rows($size);
            let call = forward::forward::<T, F, U, $size, ROWS>;
            (call(q, k, v, settings, change, side, out, log_sums), ROWS)
        }};
    }
    let (call, rows) = if is_narrow(q) { call!(64) } else { call!(128) };
    launch::<F>(on, call.overwrites("out").overwrites("log_sums"), patches(on, q, rows))
}

pub(super) fn backward<T: Element, F: Differentiable<U>, U: Plain>(
    on: &impl Enqueue,
    Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    (out, log_sums): (Tensor<'_, T>, ShapedTensor<DeviceSlice<'_, f32>, 3>),
    grad_out: Tensor<'_, T>,
    [grad_q, grad_k, grad_v]: [TensorMut<'_, T>; 3],
) -> Result<()> {
    let nothing = nothing(on)?;
    let (side, [batch, heads, queries]) = (side.unwrap_or(nothing.as_slice()), log_sums.shape());
    // Whole runs of 16 bytes load fastest. The last query's neighbours are masked.
    let pitch = queries.next_multiple_of(4);
    let mut notes = on.scratch::<f32>(count([batch, heads, 2, pitch]))?;
    let strides = [heads * 2 * pitch, 2 * pitch, 1, pitch];

    let to = notes.tensor_mut([batch, heads, queries, 2]).strides(strides);
    let call = if is_narrow(q) { of_queries::<T, F, U, 64> } else { of_queries::<T, F, U, 128> };
    let call = call(q, k, v, settings, change, side, out, log_sums, grad_out, grad_q, to);
    launch::<F>(on, call.overwrites("grad_q").overwrites("notes"), patches(on, q, backward::ROWS))?;

    let notes =
        notes.tensor([batch, heads, 2, queries]).strides([strides[0], strides[1], pitch, 1]);
    let call = if is_narrow(q) { of_keys::<T, F, U, 64> } else { of_keys::<T, F, U, 128> };
    let call = call(q, k, v, settings, change, side, grad_out, notes, grad_k, grad_v);
    launch::<F>(on, call.overwrites("grad_k").overwrites("grad_v"), patches(on, k, backward::ROWS))
}

pub(super) fn decode<T: Element, F: Change<U>, U: Plain>(
    on: &impl Enqueue,
    Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    lengths: Option<DeviceSlice<'_, u32>>,
    out: TensorMut<'_, T>,
) -> Result<()> {
    let (nothing, no_lengths) = (nothing(on)?, on.scratch(0)?);
    let side = side.unwrap_or(nothing.as_slice());
    let lengths = lengths.unwrap_or(no_lengths.as_slice());
    let ([batch, heads, queries, size], [_, key_heads, keys, _]) = (q.shape(), k.shape());
    let (group, tuning) = (heads / key_heads.max(1), Tuning::of(on));
    let blocks = count([batch, queries, key_heads, group.div_ceil(decode::ROWS)]);
    let parts = tuning.cache_parts(blocks, keys);
    let [wide, narrow] = [size, 1].map(|size| [batch, queries, key_heads, parts, group, size]);
    let (mut means, mut logs) = (on.scratch(count(wide))?, on.scratch(count(narrow))?);

    let (to_means, to_logs) = (means.tensor_mut(wide), logs.tensor_mut(narrow));
    let call = if is_narrow(q) { split::<T, F, U, 64> } else { split::<T, F, U, 128> };
    let call = call(q, k, v, lengths, settings, change, side, to_means, to_logs);
    let shape = grid(on, blocks * parts).shared_bytes(tuning.decoding_bytes());
    launch::<F>(on, call.overwrites("means").overwrites("log_sums"), shape)?;
    let call = join::<T>(means.tensor(wide), logs.tensor(narrow), out).overwrites("out");
    launch::<F>(on, call, Shape::threads(count(q.shape())).block(128))
}

/// An empty buffer.
fn nothing<U: Plain>(on: &impl Enqueue) -> Result<DeviceBuffer<U>> {
    // SAFETY: it has no element to read.
    unsafe { on.uninit(0) }
}

fn is_narrow<T>(q: Tensor<'_, T>) -> bool {
    q.shape()[3] <= 64
}

fn count<const N: usize>(shape: [usize; N]) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

/// A block for each `rows` positions.
fn patches<T>(on: &impl Enqueue, tensor: Tensor<'_, T>, rows: usize) -> Shape {
    let [batch, heads, positions, _] = tensor.shape();
    grid(on, count([batch, heads, positions.div_ceil(rows)]))
}

/// So many blocks, or all that a grid may have, which then take several turns.
fn grid(on: &impl Enqueue, blocks: usize) -> Shape {
    Shape::blocks(blocks.min(on.device().properties().max_grid[0] as usize))
}

fn launch<F: 'static>(on: &impl Enqueue, call: Call<'_>, shape: Shape) -> Result<()> {
    #[cfg(feature = "attention")]
    on.device().load_lazily(crate::include_kernels!("warpsmith-attention"));
    let lacks_feature =
        !cfg!(feature = "attention") && TypeId::of::<F>() == TypeId::of::<Unchanged>();
    call.launch(on, shape).map_err(|error| match error.kind() {
        ErrorKind::Image if lacks_feature => Error::new(
            ErrorKind::Image,
            format!("{error}\nnote: the feature `attention` of `warpsmith` has this kernel"),
        ),
        _ => error,
    })
}
