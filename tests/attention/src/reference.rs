//! Attention and its gradients in `f64`.

use warpsmith::device::tile::Float;

/// A tensor of `[batch, head, position, element]`, on the host.
#[derive(Clone)]
pub struct Array<T> {
    pub values: Vec<T>,
    pub shape: [usize; 4],
    pub strides: [usize; 4],
}

impl<T: Copy> Array<T> {
    /// Its axes lie in memory in `order`, the slowest first. A `gap` follows each innermost run.
    pub fn filled(shape: [usize; 4], (order, gap): ([usize; 4], usize), value: T) -> Self {
        let (mut strides, mut len) = ([0; 4], 1);
        for axis in order.into_iter().rev() {
            strides[axis] = len;
            len *= shape[axis] + if axis == order[3] { gap } else { 0 };
        }
        Self { values: vec![value; len], shape, strides }
    }

    pub fn indices(&self) -> impl Iterator<Item = [usize; 4]> + use<T> {
        let [batch, heads, len, size] = self.shape;
        (0..batch * heads * len * size).map(move |i| {
            [i / size / len / heads, i / size / len % heads, i / size % len, i % size]
        })
    }

    pub fn offset(&self, [a, b, c, d]: [usize; 4]) -> usize {
        a * self.strides[0] + b * self.strides[1] + c * self.strides[2] + d * self.strides[3]
    }
}

impl<T: Float> Array<T> {
    /// The values, in row-major order.
    pub fn dense(&self) -> Vec<f64> {
        self.indices().map(|index| self.values[self.offset(index)].to_f32().into()).collect()
    }
}

/// The new score and its slope, or `None` to hide it. It takes batch, head, query and key, and the
/// product.
pub type Rule<'a> = &'a dyn Fn([usize; 4], f64) -> Option<(f64, f64)>;

pub struct Expected {
    pub out: Vec<f64>,
    pub log_sums: Vec<f64>,
    pub grads: [Vec<f64>; 3],
}

pub fn attend<T: Float>(tensors: &[Array<T>; 4], rule: Rule) -> Expected {
    let ([_, heads, queries, size], [_, key_heads, keys, _]) = (tensors[0].shape, tensors[1].shape);
    let [q, k, v, grad_out] = tensors.each_ref().map(Array::dense);
    let [mut out, mut grad_q, mut grad_k, mut grad_v] =
        [&q, &q, &k, &k].map(|like| vec![0.0; like.len()]);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let add = |to: &mut [f64], times: f64, from: &[f64]| {
        to.iter_mut().zip(from).for_each(|(to, from)| *to += times * from);
    };
    let mut log_sums = Vec::new();
    for (row, (q, grad_out)) in q.chunks(size).zip(grad_out.chunks(size)).enumerate() {
        let [batch, head, query] = [row / queries / heads, row / queries % heads, row % queries];
        let first = (batch * key_heads + head * key_heads / heads) * keys;
        let seen = Vec::from_iter((0..keys).filter_map(|key| {
            let at = (first + key) * size..(first + key + 1) * size;
            Some((at.clone(), rule([batch, head, query, key], dot(q, &k[at]))?))
        }));
        let max = seen.iter().map(|(_, (score, _))| *score).fold(f64::MIN, f64::max);
        let log_sum = max + seen.iter().map(|(_, it)| (it.0 - max).exp()).sum::<f64>().ln();
        let out = &mut out[row * size..][..size];
        for (at, (score, _)) in &seen {
            add(out, (score - log_sum).exp(), &v[at.clone()]);
        }
        let mean = dot(grad_out, out);
        for (at, (score, slope)) in seen {
            let weight = (score - log_sum).exp();
            let grad = weight * (dot(grad_out, &v[at.clone()]) - mean) * slope;
            add(&mut grad_q[row * size..][..size], grad, &k[at.clone()]);
            add(&mut grad_k[at.clone()], grad, q);
            add(&mut grad_v[at], weight, grad_out);
        }
        log_sums.push(log_sum);
    }
    Expected { out, log_sums, grads: [grad_q, grad_k, grad_v] }
}
