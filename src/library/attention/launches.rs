//! The launches for inputs whose shapes fit.

use std::any::TypeId;

use warpsmith_kernels::attention::backward::{of_keys, of_queries};
use warpsmith_kernels::attention::decode::{self, join, split};
use warpsmith_kernels::attention::{ROWS, SHORT, TALL, forward};

use super::{Change, Differentiable, Element, Inputs, Tensor, TensorMut, Unchanged};
use crate::library::tuning::Workload;
use crate::library::{Optional, Tuning};
use crate::{
    Call, DeviceBuffer, DeviceSlice, DeviceSliceMut, Enqueue, Feature, Plain, Result, Shape,
    ShapedTensor,
};

/// Launches `$call` with the `SIZE` and the `QUERIES` that suit it. Narrow heads take the first of the other
/// numbers of queries that the tuning asks for, if the device has code for that.
macro_rules! by_queries {
    ($on:ident, $inputs:ident, $($other:ident if $takes:ident),*: $call:expr) => {{
        let (work, tuning) = (workload($inputs.q, $inputs.k, $inputs.settings.is_causal), Tuning::of($on));
        let (call, rows) = if !is_narrow($inputs.q) {
            (by_queries!(128, ROWS => $call), ROWS)
        } $(else if tuning.$takes(work)
            && $on.device().has_feature(&by_queries!(64, $other => $call), Feature::Warpgroup)?
        {
            (by_queries!(64, $other => $call), $other)
        })* else {
            (by_queries!(64, ROWS => $call), ROWS)
        };
        call.launch($on, tuning.attention_grid(work, rows))
    }};
    ($size:literal, $queries:ident => $call:expr) => {{
        const SIZE: usize = $size;
        const QUERIES: usize = $queries;
        $call
    }};
}

pub(super) fn forward<T: Element, F: Change<U>, U: Plain>(
    on: &impl Enqueue,
    inputs @ Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    out: TensorMut<'_, T>,
    log_sums: TensorMut<'_, f32>,
) -> Result<()> {
    let (nothing, mut out, mut logs) = (nothing(on)?, Target::new(out), Target::new(log_sums));
    let side = side.unwrap_or(nothing.as_slice());
    with_kernels::<F>(on, || {
        by_queries!(on, inputs, SHORT if takes_short_patches, TALL if takes_tall_patches: {
            let call = forward::forward::<T, F, U, SIZE, QUERIES>;
            let call = call(q, k, v, settings, change, side, out.lend(), logs.lend());
            call.overwrites("out").overwrites("log_sums")
        })
    })
}

pub(super) fn backward<T: Element, F: Differentiable<U>, U: Plain>(
    on: &impl Enqueue,
    inputs @ Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    (out, logs): (Tensor<'_, T>, ShapedTensor<DeviceSlice<'_, f32>, 3>),
    grad_out: Tensor<'_, T>,
    grads: [TensorMut<'_, T>; 3],
) -> Result<()> {
    let (nothing, [mut grad_q, mut grad_k, mut grad_v]) = (nothing(on)?, grads.map(Target::new));
    let (side, [batch, heads, queries]) = (side.unwrap_or(nothing.as_slice()), logs.shape());
    // Rows that start at multiples of 16 bytes load fastest.
    let pitch = queries.next_multiple_of(4);
    let mut notes = on.scratch::<f32>(count([batch, heads, 2, pitch]))?;
    let strides = [heads * 2 * pitch, 2 * pitch, pitch, 1];

    let mut second = |notes: &DeviceBuffer<f32>, run: &dyn Fn(Call<'_>) -> Result<()>| {
        let notes = notes.tensor([batch, heads, 2, queries]).strides(strides);
        let call = if is_narrow(q) { of_keys::<T, F, U, 64> } else { of_keys::<T, F, U, 128> };
        let call =
            call(q, k, v, settings, change, side, grad_out, notes, grad_k.lend(), grad_v.lend());
        run(call.overwrites("grad_k").overwrites("grad_v"))
    };
    with_kernels::<F>(on, || {
        second(&notes, &|call| on.device().validate(&call))?;
        by_queries!(on, inputs, TALL if takes_tall_patches: {
            let notes = notes
                .tensor_mut([batch, heads, queries, 2])
                .strides([strides[0], strides[1], 1, pitch]);
            let call = of_queries::<T, F, U, SIZE, QUERIES>;
            let call =
                call(q, k, v, settings, change, side, out, logs, grad_out, grad_q.lend(), notes);
            call.overwrites("grad_q").overwrites("notes")
        })?;
        let grid = Tuning::of(on).attention_grid(workload(k, q, settings.is_causal), ROWS);
        second(&notes, &|call| call.launch(on, grid))
    })
}

pub(super) fn decode<T: Element, F: Change<U>, U: Plain>(
    on: &impl Enqueue,
    Inputs { q, k, v, settings, change, side }: Inputs<'_, T, F, U>,
    lengths: Option<DeviceSlice<'_, u32>>,
    out: TensorMut<'_, T>,
) -> Result<()> {
    let (nothing, no_lengths, mut out) = (nothing(on)?, on.scratch(0)?, Target::new(out));
    let (side, lengths) =
        (side.unwrap_or(nothing.as_slice()), lengths.unwrap_or(no_lengths.as_slice()));
    let ([batch, heads, queries, size], [_, key_heads, keys, _]) = (q.shape(), k.shape());
    let (group, groups, tuning) =
        (heads / key_heads.max(1), count([batch, queries, key_heads]), Tuning::of(on));
    let blocks = group.div_ceil(decode::ROWS);
    let parts = tuning.cache_parts(groups.saturating_mul(blocks), keys);
    let (wide, narrow) =
        ([if parts > 1 { groups * parts } else { 0 }, group, size], [groups * parts, group, 1]);
    let (mut means, mut logs) = (on.scratch(count(wide))?, on.scratch(count(narrow))?);

    with_kernels::<F>(on, || {
        let (to_means, to_logs) = (means.tensor([0; 4]), logs.tensor([0; 4]));
        on.device().validate(&join::<T>(to_means, to_logs, out.lend()))?;
        let [a, b, c, d] = out.strides;
        let to = out.memory.tensor_mut([
            if parts > 1 { 0 } else { batch },
            queries,
            key_heads,
            group,
            size,
        ]);
        let to = to.strides([a, c, b.wrapping_mul(group), b, d]);
        let (to_means, to_logs) = (means.tensor_mut(wide), logs.tensor_mut(narrow));
        let call = if is_narrow(q) { split::<T, F, U, 64> } else { split::<T, F, U, 128> };
        let call =
            call(q, k, v, lengths, parts as u32, settings, change, side, to, to_means, to_logs);
        let call = call.overwrites("out").overwrites("means").overwrites("log_sums");
        call.launch(on, tuning.decoding_grid(groups * parts, blocks))?;
        if parts == 1 {
            return Ok(());
        }
        let (means, logs) =
            (means.tensor([groups, parts, group, size]), logs.tensor([groups, parts, group, 1]));
        let grid = Shape::blocks([1, queries, (batch * heads).min(u16::MAX.into())]);
        join::<T>(means, logs, out.lend()).overwrites("out").launch(on, grid)
    })
}

/// A result that can be passed more than once.
struct Target<'a, T> {
    memory: DeviceSliceMut<'a, T>,
    shape: [usize; 4],
    strides: [usize; 4],
}

impl<'a, T: Plain> Target<'a, T> {
    fn new(tensor: TensorMut<'a, T>) -> Self {
        let (shape, strides) = (tensor.shape(), tensor.actual_strides());
        Self { memory: tensor.into_parts().0, shape, strides }
    }

    fn lend(&mut self) -> TensorMut<'_, T> {
        self.memory.tensor_mut(self.shape).strides(self.strides)
    }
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

fn workload<T>(own: Tensor<'_, T>, others: Tensor<'_, T>, is_causal: bool) -> Workload {
    let [batch, heads, own, _] = own.shape();
    Workload { heads: count([batch, heads]), own, others: others.shape()[2], is_causal }
}

/// Runs `work` with the ready-made kernels on offer, or says where they are to be had.
fn with_kernels<F: 'static>(on: &impl Enqueue, work: impl FnOnce() -> Result<()>) -> Result<()> {
    Optional::Attention.offer(on);
    let is_ready_made = TypeId::of::<F>() == TypeId::of::<Unchanged>();
    work().map_err(|error| if is_ready_made { Optional::Attention.explain(error) } else { error })
}
