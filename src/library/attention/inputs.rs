//! What attention is taken of, and the checks of its shapes.

use warpsmith_kernels::attention::{Change, MOST_POSITIONS, Settings, Unchanged, unchanged};

use super::{Tensor, tensor};
use crate::library::invalid;
use crate::{DeviceSlice, Plain, Readable, Result, ShapedTensor};

/// The queries, keys and values of attention, and how their scores come about.
#[derive(Clone, Copy)]
#[must_use]
pub struct Inputs<'a, T, F = Unchanged, U = f32> {
    pub(super) q: Tensor<'a, T>,
    pub(super) k: Tensor<'a, T>,
    pub(super) v: Tensor<'a, T>,
    pub(super) settings: Settings,
    pub(super) change: F,
    pub(super) side: Option<DeviceSlice<'a, U>>,
}

impl<'a, T: Plain> Inputs<'a, T> {
    /// Each tensor is `[batch, head, position, element]`, with any strides. `k` and `v` have one shape,
    /// and each of their heads serves as many neighbouring heads of `q`.
    pub fn new<'q: 'a, 'k: 'a, 'v: 'a>(
        q: ShapedTensor<impl Readable<'q, Item = T>, 4>,
        k: ShapedTensor<impl Readable<'k, Item = T>, 4>,
        v: ShapedTensor<impl Readable<'v, Item = T>, 4>,
    ) -> Self {
        let settings = Settings { scale: (q.shape()[3] as f32).sqrt().recip(), is_causal: false };
        Self { q: tensor(q), k: tensor(k), v: tensor(v), settings, change: unchanged(), side: None }
    }

    /// Puts each score through `change`, a closure of a [`Score`](super::Score) and the `side` buffer.
    /// A new score of `-inf` hides that key.
    pub fn change_scores<F: Change<U>, U>(
        self,
        change: F,
        side: Option<DeviceSlice<'a, U>>,
    ) -> Inputs<'a, T, F, U> {
        let Self { q, k, v, settings, .. } = self;
        Inputs { q, k, v, settings, change, side }
    }
}

impl<T, F, U> Inputs<'_, T, F, U> {
    /// If it is, the last query sees all the keys, and each one before it one fewer.
    pub fn causal(self, is_causal: bool) -> Self {
        Self { settings: Settings { is_causal, ..self.settings }, ..self }
    }

    /// Multiplies the products of queries and keys by this positive number, in place of one over the
    /// root of a head's size.
    pub fn scale(self, scale: f32) -> Self {
        Self { settings: Settings { scale, ..self.settings }, ..self }
    }

    /// Refuses inputs that do not fit one another, or a result of the shape `out`.
    pub(super) fn check(&self, out: [usize; 4]) -> Result<()> {
        let (q, k, scale) = (self.q.shape(), self.k.shape(), self.settings.scale);
        let cure = if (q[0], q[3]) != (k[0], k[3]) {
            "give both the same batch and the same size of head".into()
        } else if !q[1].is_multiple_of(k[1]) {
            "give the queries a multiple of the keys' heads".into()
        } else if !(1..=128).contains(&q[3]) {
            "a head has 1 to 128 elements".into()
        } else if q[1].max(q[2]).max(k[2]) > MOST_POSITIONS {
            format!("the limit is {MOST_POSITIONS} heads or positions")
        } else if !(scale.is_normal() && scale > 0.0) {
            format!("the scale is {scale}, and must be positive and finite")
        } else {
            same_shape(("the values", self.v.shape()), ("the keys", k))?;
            return same_shape(("the result", out), ("the queries", q));
        };
        Err(invalid(format!(
            "cannot take the attention of queries of {q:?} to keys of {k:?}, as [batch, head, \
             position, element]; {cure}"
        )))
    }

    /// Refuses a buffer of `len` unless it has an element for each query, and gives the shape of those.
    pub(super) fn check_log_sums(&self, len: usize) -> Result<[usize; 3]> {
        let shape @ [batch, heads, queries, _] = self.q.shape();
        match batch.saturating_mul(heads).saturating_mul(queries) {
            count if count == len => Ok([batch, heads, queries]),
            count => Err(invalid(format!(
                "cannot take the attention of queries of {shape:?} with {len} `log_sums`; give \
                 {count}, which is one for each query"
            ))),
        }
    }
}

pub(super) fn same_shape(
    (name, shape): (&str, [usize; 4]),
    (other, wanted): (&str, [usize; 4]),
) -> Result<()> {
    if shape == wanted {
        return Ok(());
    }
    Err(invalid(format!(
        "cannot take attention with {shape:?} for {name} and {wanted:?} for {other}; give both the \
         same shape"
    )))
}
