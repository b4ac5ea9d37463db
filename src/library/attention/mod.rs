//! Attention.

mod inputs;
mod launches;

pub use inputs::Inputs;
pub use warpsmith_kernels::attention::{Change, Differentiable, Element, Score, Unchanged};

use self::inputs::same_shape;
use super::invalid;
use crate::{
    DeviceSlice, DeviceSliceMut, Enqueue, Plain, Readable, Result, ShapedTensor, Writable,
};

type Tensor<'a, T> = ShapedTensor<DeviceSlice<'a, T>, 4>;
type TensorMut<'a, T> = ShapedTensor<DeviceSliceMut<'a, T>, 4>;

fn tensor<'a, B: Readable<'a>>(tensor: ShapedTensor<B, 4>) -> Tensor<'a, B::Item> {
    tensor.map(DeviceSlice::from_readable)
}

fn tensor_mut<'a, B: Writable<'a>>(tensor: ShapedTensor<B, 4>) -> TensorMut<'a, B::Item> {
    tensor.map(DeviceSliceMut::from_writable)
}

/// Attention on `f16` or `bf16`, which never stores its scores. A GPU needs the feature `attention` for
/// it, unless the scores go through a closure.
pub trait Attention: Enqueue {
    /// Sets `out`, which has the shape of the queries, to `softmax(q kᵀ * scale) v`. A query that sees
    /// no key gives zeros.
    fn attention<'o, T: Element, U: Plain>(
        &self,
        inputs: Inputs<'_, T, impl Change<U>, U>,
        out: ShapedTensor<impl Writable<'o, Item = T>, 4>,
    ) -> Result<()> {
        inputs.check(out.shape())?;
        let mut nothing = self.scratch(0)?;
        launches::forward(self, inputs, tensor_mut(out), nothing.tensor_mut([0; 4]))
    }

    /// As [`attention`](Self::attention). It also sets `log_sums` to `ln(sum(exp(score)))` for each
    /// query, as a dense `[batch, head, position]`. The backward pass needs those.
    fn attention_forward<'o, 'l, T: Element, U: Plain>(
        &self,
        inputs: Inputs<'_, T, impl Change<U>, U>,
        out: ShapedTensor<impl Writable<'o, Item = T>, 4>,
        log_sums: impl Writable<'l, Item = f32>,
    ) -> Result<()> {
        let log_sums = DeviceSliceMut::from_writable(log_sums);
        inputs.check(out.shape())?;
        let [batch, heads, queries] = inputs.check_log_sums(log_sums.len())?;
        let log_sums = log_sums.into_tensor([batch, heads, queries, 1]);
        launches::forward(self, inputs, tensor_mut(out), log_sums)
    }

    /// Sets `grads` to the gradients of the queries, the keys and the values, given that of `out`.
    /// `out` and `log_sums` are from [`attention_forward`](Self::attention_forward) on the same inputs.
    fn attention_backward<'o, 'l, 'g, 'w, T: Element, U: Plain>(
        &self,
        inputs: Inputs<'_, T, impl Differentiable<U>, U>,
        out: ShapedTensor<impl Readable<'o, Item = T>, 4>,
        log_sums: impl Readable<'l, Item = f32>,
        grad_out: ShapedTensor<impl Readable<'g, Item = T>, 4>,
        grads: [ShapedTensor<impl Writable<'w, Item = T>, 4>; 3],
    ) -> Result<()> {
        let (q, k) = (("the queries", inputs.q.shape()), ("the keys", inputs.k.shape()));
        inputs.check(out.shape())?;
        same_shape(("the result's gradient", grad_out.shape()), q)?;
        same_shape(("the queries' gradient", grads[0].shape()), q)?;
        same_shape(("the keys' gradient", grads[1].shape()), k)?;
        same_shape(("the values' gradient", grads[2].shape()), k)?;
        let log_sums = DeviceSlice::from_readable(log_sums);
        let log_sums = log_sums.tensor(inputs.check_log_sums(log_sums.len())?);
        let grads = grads.map(tensor_mut);
        launches::backward(self, inputs, (tensor(out), log_sums), tensor(grad_out), grads)
    }

    /// As [`attention`](Self::attention), for one or a few queries in each sequence, and keys and
    /// values that lie in a cache.
    ///
    /// `lengths` says how many positions of each sequence's cache are filled, those of the queries
    /// included. The device reads it, so a recorded call follows it as it changes. Without it, all are.
    fn attention_decode<'o, T: Element, U: Plain>(
        &self,
        inputs: Inputs<'_, T, impl Change<U>, U>,
        lengths: Option<DeviceSlice<'_, u32>>,
        out: ShapedTensor<impl Writable<'o, Item = T>, 4>,
    ) -> Result<()> {
        inputs.check(out.shape())?;
        let cache @ [batch, ..] = inputs.k.shape();
        if let Some(lengths) = lengths.filter(|lengths| lengths.len() != batch) {
            return Err(invalid(format!(
                "cannot take attention over a cache of {cache:?} with {} `lengths`; give {batch}, \
                 which is one for each sequence",
                lengths.len()
            )));
        }
        launches::decode(self, inputs, lengths, tensor_mut(out))
    }
}

impl<Q: Enqueue> Attention for Q {}
