//! The library's attention as an operator, with its gradients.

use warpsmith::Result;
use warpsmith::interop::Number;
use warpsmith::interop::python::{TensorMut, TensorRef, operator};
use warpsmith::library::attention::{Element, Inputs};
use warpsmith::library::{bf16, f16};
use warpsmith::prelude::*;

/// Gives `softmax(q kᵀ / √size) v`, and the logarithm of each softmax's sum.
#[operator(T = [bf16, f16], backward = attention_backward)]
fn attention<T: Element + Number>(
    stream: &Stream,
    #[shape(batch, heads, queries, size)] q: TensorRef<T, 4>,
    #[shape(batch, key_heads, keys, size)] k: TensorRef<T, 4>,
    #[shape(batch, key_heads, keys, size)] v: TensorRef<T, 4>,
    #[default(false)] is_causal: bool,
    #[output(batch, heads, queries, size)] out: TensorMut<T, 4>,
    #[output(batch, heads, queries)] log_sums: DeviceSliceMut<f32>,
) -> Result<()> {
    stream.attention_forward(Inputs::new(q, k, v).causal(is_causal), out, log_sums)
}

#[operator(T = [bf16, f16])]
#[expect(clippy::too_many_arguments)]
fn attention_backward<T: Element + Number>(
    stream: &Stream,
    #[shape(batch, heads, queries, size)] grad_out: TensorRef<T, 4>,
    #[shape(batch, heads, queries, size)] q: TensorRef<T, 4>,
    #[shape(batch, key_heads, keys, size)] k: TensorRef<T, 4>,
    #[shape(batch, key_heads, keys, size)] v: TensorRef<T, 4>,
    is_causal: bool,
    #[shape(batch, heads, queries, size)] out: TensorRef<T, 4>,
    #[shape(batch, heads, queries)] log_sums: DeviceSlice<f32>,
    #[output(batch, heads, queries, size)] grad_q: TensorMut<T, 4>,
    #[output(batch, key_heads, keys, size)] grad_k: TensorMut<T, 4>,
    #[output(batch, key_heads, keys, size)] grad_v: TensorMut<T, 4>,
) -> Result<()> {
    let inputs = Inputs::new(q, k, v).causal(is_causal);
    stream.attention_backward(inputs, out, log_sums, grad_out, [grad_q, grad_k, grad_v])
}
