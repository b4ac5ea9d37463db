//! Runs one problem, and compares it with the reference.

use warpsmith::Result;
use warpsmith::ShapedTensor;
use warpsmith::library::attention::{Change, Differentiable, Element, Inputs};
use warpsmith::prelude::*;

use crate::reference::{self, Array, Expected, Rule};

/// The order of the axes in memory, and the gap after each innermost run.
pub type Layout = ([usize; 4], usize);
pub const DENSE: Layout = ([0, 1, 2, 3], 0);
/// As a projection leaves them.
pub const BY_POSITION: Layout = ([0, 2, 1, 3], 0);
pub const UNALIGNED: Layout = ([0, 1, 2, 3], 1);
pub const TRANSPOSED: Layout = ([1, 0, 3, 2], 0);

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub batch: usize,
    /// Of the queries and of the keys.
    pub heads: [usize; 2],
    pub lengths: [usize; 2],
    pub size: usize,
    pub is_causal: bool,
    pub layout: Layout,
}

pub const SMALL: Case =
    Case { batch: 1, heads: [1, 1], lengths: [3, 5], size: 64, is_causal: false, layout: DENSE };

/// The queries, keys, values and the result's gradient, on both sides.
pub struct Data<T: Element> {
    pub case: Case,
    pub host: [Array<T>; 4],
    pub device: Vec<DeviceBuffer<T>>,
}

impl<T: Element> Data<T> {
    /// What lies between the elements is NaN.
    pub fn new(stream: &Stream, case: Case) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed((case.lengths[0] + 1000 * case.lengths[1]) as u64);
        let host = [(0, 3.0), (1, 2.0), (1, 1.0), (0, 1.0)].map(|(side, range)| {
            let shape = [case.batch, case.heads[side], case.lengths[side], case.size];
            let mut array = Array::filled(shape, case.layout, T::from_f32(f32::NAN));
            for index in array.indices() {
                let offset = array.offset(index);
                array.values[offset] = T::from_f32(range * (2.0 * rng.f32() - 1.0));
            }
            array
        });
        let device = host.iter().map(|it| stream.upload(&it.values)).collect::<Result<_>>()?;
        Ok(Self { case, host, device })
    }

    /// `buffer` in the shape and the layout of the `like`-th tensor.
    pub fn view<B>(&self, like: usize, buffer: B) -> ShapedTensor<B, 4> {
        ShapedTensor::new(buffer, self.host[like].shape).strides(self.host[like].strides)
    }

    pub fn inputs(&self) -> Inputs<'_, T> {
        let [q, k, v] = [0, 1, 2].map(|i| self.view(i, &self.device[i]));
        Inputs::new(q, k, v).causal(self.case.is_causal)
    }

    pub fn poison(&self, stream: &Stream, like: usize) -> Result<DeviceBuffer<T>> {
        stream.filled(self.host[like].values.len(), T::from_f32(f32::NAN))
    }

    /// The reference, where each sequence has so many `keys`.
    pub fn expected(&self, keys: impl Fn(usize) -> usize, rule: Rule) -> Expected {
        let Case { is_causal, lengths: [queries, _], .. } = self.case;
        reference::attend(&self.host, &|at @ [batch, _, query, key], product| {
            let is_seen = key < keys(batch) && (!is_causal || key + queries <= query + keys(batch));
            rule(at, product).filter(|_| is_seen)
        })
    }

    /// Fails unless `found` is within a few roundings of `wanted`, and its gaps are as they were.
    pub fn compare(&self, name: &str, like: usize, found: Vec<T>, wanted: &[f64]) {
        let written = found.iter().filter(|x| !x.to_f32().is_nan()).count();
        assert_eq!(written, wanted.len(), "{name} of {:?}", self.case);
        let (shape, strides) = (self.host[like].shape, self.host[like].strides);
        let found = Array { values: found, shape, strides }.dense();
        let step = if T::from_f32(1.0 + 1.0 / 1024.0).to_f32() == 1.0 { 256.0 } else { 2048.0 };
        let errors = Vec::from_iter(found.iter().zip(wanted).map(|(a, b)| (a - b).abs() * step));
        let norm = |values: &[f64]| values.iter().map(|x| x * x).sum::<f64>().sqrt();
        let most = |values: &[f64]| values.iter().fold(0.0, |most, x| x.abs().max(most));
        // The floor is for gradients that cancel to nothing, as those of a lone key's score do.
        let errors = [norm(&errors) / (norm(wanted) + 0.1), most(&errors) / (most(wanted) + 0.1)];
        assert!(errors[0] <= 1.5 && errors[1] <= 3.0, "{name} of {:?}: {errors:?}", self.case);
    }

    /// Runs both passes, and gives the bits of their results.
    pub fn check<U: Plain>(
        &self,
        stream: &Stream,
        inputs: Inputs<'_, T, impl Differentiable<U>, U>,
        rule: Rule,
    ) -> Result<Vec<u32>> {
        let expected = self.expected(|_| self.case.lengths[1], rule);
        let (mut out, mut logs) =
            (self.poison(stream, 0)?, stream.filled(expected.log_sums.len(), f32::NAN)?);
        stream.attention_forward(inputs, self.view(0, &mut out), &mut logs)?;
        let mut grads = [self.poison(stream, 0)?, self.poison(stream, 1)?, self.poison(stream, 2)?];
        let ([q, k, v], grad_out) = (&mut grads, self.view(3, &self.device[3]));
        let to = [self.view(0, q), self.view(1, k), self.view(2, v)];
        stream.attention_backward(inputs, self.view(0, &out), &logs, grad_out, to)?;

        let mut bits = Vec::new();
        let results =
            [("out", 0, &out, &expected.out)]
                .into_iter()
                .chain((0..3).map(|i| {
                    (["grad_q", "grad_k", "grad_v"][i], i, &grads[i], &expected.grads[i])
                }));
        for (name, like, found, wanted) in results {
            let found = stream.download(found)?;
            bits.extend(found.iter().map(|x| x.to_f32().to_bits()));
            self.compare(name, like, found, wanted);
        }
        for (found, wanted) in stream.download(&logs)?.into_iter().zip(expected.log_sums) {
            let is_close = f64::from(found) == wanted || (f64::from(found) - wanted).abs() < 1e-3;
            assert!(is_close, "a log-sum of {:?} is {found}, not {wanted}", self.case);
        }
        Ok(bits)
    }

    /// Makes NaN of what lies beyond `lengths` in the device's cache.
    pub fn spoil_cache(&mut self, stream: &Stream, lengths: &[u32]) -> Result<()> {
        for i in [1, 2] {
            let mut array = self.host[i].clone();
            for index in array.indices().filter(|it| it[2] >= lengths[it[0]] as usize) {
                let offset = array.offset(index);
                array.values[offset] = T::from_f32(f32::NAN);
            }
            self.device[i] = stream.upload(&array.values)?;
        }
        Ok(())
    }

    pub fn check_decoding<U: Plain>(
        &self,
        stream: &Stream,
        inputs: Inputs<'_, T, impl Change<U>, U>,
        lengths: &[u32],
        rule: Rule,
    ) -> Result<()> {
        let (on_device, mut out) = (stream.upload(lengths)?, self.poison(stream, 0)?);
        stream.attention_decode(inputs, Some(on_device.as_slice()), self.view(0, &mut out))?;
        let wanted = self.expected(|batch| lengths[batch] as usize, rule).out;
        self.compare("out", 0, stream.download(&out)?, &wanted);
        Ok(())
    }
}

/// The usual scale, and no more.
pub fn plain(size: usize) -> impl Fn([usize; 4], f64) -> Option<(f64, f64)> {
    let scale = (size as f64).sqrt().recip();
    move |_, product| Some((product * scale, scale))
}

pub fn check<T: Element>(stream: &Stream, case: Case) -> Result<Vec<u32>> {
    let data = Data::<T>::new(stream, case)?;
    data.check(stream, data.inputs(), &plain(case.size))
}

pub fn check_decoding<T: Element>(stream: &Stream, case: Case, lengths: &[u32]) -> Result<()> {
    let mut data = Data::<T>::new(stream, case)?;
    data.spoil_cache(stream, lengths)?;
    data.check_decoding(stream, data.inputs(), lengths, &plain(case.size))
}
