//! The model on a device, and the order of its kernels.

use anyhow::{Result, ensure};
use warpsmith::library::attention::Inputs;
use warpsmith::library::bf16;
use warpsmith::prelude::*;
use warpsmith::{Call, DeviceKind, Recorder, Step};

use crate::kernels::{Heads, Run, Turns, decode, prefill};
use crate::weights::Weights;
use crate::{Config, Source};

/// A model, with its memory of one text.
pub struct Model {
    stream: Stream,
    network: Network,
    /// One decode step, and its first launch, which alone is told the token and the position.
    step: (Sequence, Step),
    len: usize,
}

impl Model {
    /// Loads a model, with room for a text of `capacity` tokens.
    pub fn new(
        stream: &Stream,
        config: &Config,
        source: &mut impl Source,
        capacity: usize,
    ) -> Result<Self> {
        ensure!(capacity > 0, "a model needs room for at least one token");
        config.capacity_for(capacity - 1, 1)?;
        let mut network = Network::new(stream, config, source, capacity)?;
        let step = stream.record(|recorder| network.decode(recorder))?;
        Ok(Self { stream: stream.clone(), network, step, len: 0 })
    }

    /// Starts a new text with `prompt`.
    pub fn prefill(&mut self, prompt: &[u32]) -> Result<()> {
        self.check(0, prompt)?;
        self.network.prefill(&self.stream, &self.stream.upload(prompt)?)?;
        self.len = prompt.len();
        Ok(())
    }

    /// As [`prefill`](Self::prefill), and gives its launches, to be timed without the host's part.
    pub fn record_prefill(&mut self, prompt: &[u32]) -> Result<Sequence> {
        self.prefill(prompt)?;
        let prompt = self.stream.upload(prompt)?;
        Ok(self.stream.record(|recorder| self.network.prefill(recorder, &prompt))?.0)
    }

    /// Adds `token` to the text.
    pub fn decode(&mut self, token: u32) -> Result<()> {
        self.check(self.len, &[token])?;
        let (sequence, begin) = &mut self.step;
        sequence.update(*begin, self.network.begin(token, self.len as u32)?)?;
        sequence.replay(&self.stream)?;
        self.len += 1;
        Ok(())
    }

    /// Forgets all but the first `len` tokens. The logits stay as they are.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Waits for the scores of the token that comes next.
    pub fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.stream.download(self.network.logits.slice(..self.network.config.vocab)?)?)
    }

    fn check(&self, start: usize, tokens: &[u32]) -> Result<()> {
        let (end, capacity) = (start + tokens.len(), self.network.heads.capacity as usize);
        let (highest, vocab) = (tokens.iter().max(), self.network.config.vocab);
        let Some(&highest) = highest else { anyhow::bail!("the prompt is empty; give some text") };
        ensure!(
            end <= capacity,
            "the text is too long: it has {end} tokens, with room for {capacity}"
        );
        ensure!(
            (highest as usize) < vocab,
            "there is no token {highest} among the model's {vocab}; use the model's own tokenizer"
        );
        Ok(())
    }
}

struct Network {
    config: Config,
    heads: Heads,
    weights: Weights,
    rotations: DeviceBuffer<Turns>,
    caches: Vec<DeviceBuffer<Run>>,
    /// The residual stream of a decode step, its position, and that position's rotations.
    x: DeviceBuffer<[f32; 8]>,
    at: DeviceBuffer<u32>,
    turns: DeviceBuffer<Turns>,
    logits: DeviceBuffer<f32>,
}

impl Network {
    fn new(
        stream: &Stream,
        config: &Config,
        source: &mut impl Source,
        capacity: usize,
    ) -> Result<Self> {
        let (weights, runs) = (Weights::load(stream, config, source)?, config.head_dim / 8);
        let heads = Heads {
            runs: runs as u32,
            queries: (config.heads * runs) as u32,
            keys: (config.kv_heads * runs) as u32,
            group: (config.heads / config.kv_heads) as u32,
            capacity: capacity as u32,
            scale: std::f32::consts::LOG2_E / (config.head_dim as f32).sqrt(),
        };
        let caches = (0..config.layers).map(|_| stream.zeros(2 * heads.keys as usize * capacity));
        Ok(Self {
            config: config.clone(),
            heads,
            weights,
            caches: caches.collect::<Result<_, _>>()?,
            rotations: stream.upload(config.rotations(capacity).as_chunks().0)?,
            x: stream.zeros(config.hidden / 8)?,
            at: stream.zeros(1)?,
            turns: stream.zeros(runs)?,
            logits: stream.zeros(config.vocab.next_multiple_of(2))?,
        })
    }

    fn begin(&mut self, token: u32, position: u32) -> warpsmith::Result<Call<'_>> {
        let Self { heads, weights, rotations, x, at, turns, .. } = self;
        let rotations = rotations.matrix(heads.capacity as usize, turns.len());
        Ok(decode::begin(token, position, weights.embedding.runs()?, rotations, x, at, turns))
    }

    /// Records one step, of six launches for each layer.
    fn decode(&mut self, on: &Recorder) -> warpsmith::Result<Step> {
        let Config { hidden, intermediate, heads: count, head_dim, epsilon, .. } = self.config;
        let begin = on.step(self.begin(0, 0)?, hidden.max(head_dim) / 8)?;
        let Self { heads, weights, caches, x, at, turns, logits, .. } = self;
        let (heads, at, turns, capacity) = (*heads, &*at, &*turns, heads.capacity as usize);
        let mut qkv = on.zeros((heads.queries + 2 * heads.keys) as usize)?;
        let (mut scores, mut mixed) =
            (on.zeros(count * capacity)?, on.zeros(count * head_dim / 8)?);
        let mut gated = on.zeros::<[f32; 8]>(intermediate / 8)?;

        for (layer, cache) in weights.layers.iter().zip(caches) {
            let (gain, pairs) = (&layer.attention_gain, qkv.as_mut_slice().cast()?);
            let (matrix, cells) = (layer.qkv.runs()?, cache.as_mut_slice().cast()?);
            decode::project(&*x, gain, epsilon, matrix, heads, at, turns, cells, pairs)
                .launch(on, warps(on, layer.qkv.rows / 2))?;
            let cache = cache.matrix(2 * heads.keys as usize, capacity);
            decode::score(&qkv, cache, heads, at, scores.matrix_mut(count, capacity))
                .launch(on, Shape::threads([capacity, count]).block(128))?;
            decode::attend(scores.matrix(count, capacity), cache, heads, at, &mut mixed)
                .launch(on, blocks(on, heads.queries as usize, capacity))?;
            decode::add_product(&mixed, layer.output.runs()?, x.as_mut_slice().cast()?)
                .launch(on, warps(on, hidden))?;

            let out = gated.as_mut_slice().cast()?;
            decode::gate(&*x, &layer.mlp_gain, epsilon, layer.gate_up.runs()?, out)
                .launch(on, warps(on, intermediate))?;
            decode::add_product(&gated, layer.down.runs()?, x.as_mut_slice().cast()?)
                .launch(on, warps(on, hidden))?;
        }
        finish(on, weights, epsilon, x.as_slice(), logits)?;
        Ok(begin)
    }

    fn prefill(&mut self, on: &impl Enqueue, prompt: &DeviceBuffer<u32>) -> warpsmith::Result<()> {
        let Self { config, heads, weights, rotations, caches, logits, .. } = self;
        let (heads, n, epsilon) = (*heads, prompt.len(), config.epsilon);
        // The widths are in runs.
        let (hidden, inner) = (config.hidden / 8, config.intermediate / 8);
        let (queries, width) = (heads.queries as usize, (heads.queries + 2 * heads.keys) as usize);
        let rotations = rotations.matrix(n, config.head_dim / 8);
        let rows = |width| on.scratch::<Run>(n * width);
        let (mut change, mut normed, mut qkv) = (rows(hidden)?, rows(hidden)?, rows(width)?);
        let (mut mixed, mut gate_up, mut gated) = (rows(queries)?, rows(2 * inner)?, rows(inner)?);
        let mut x = on.zeros(n * hidden)?;
        let mut add_norm = |change: &DeviceBuffer<Run>, gain, out: &mut DeviceBuffer<Run>| {
            let (x, out) = (x.matrix_mut(n, hidden), out.matrix_mut(n, hidden));
            prefill::add_norm(change.matrix(n, hidden), gain, epsilon, x, out)
                .launch(on, blocks(on, n, hidden))
        };

        prefill::embed(prompt, weights.embedding.runs()?, change.matrix_mut(n, hidden))
            .launch(on, [hidden, n])?;
        for (layer, cache) in weights.layers.iter().zip(caches) {
            add_norm(&change, &layer.attention_gain, &mut normed)?;
            layer.qkv.apply(on, &normed, &mut qkv)?;
            prefill::rotate(heads, rotations, cache, qkv.matrix_mut(n, width))
                .launch(on, [width, n])?;
            attend(on, heads, &qkv, &mut mixed)?;
            layer.output.apply(on, &mixed, &mut change)?;

            add_norm(&change, &layer.mlp_gain, &mut normed)?;
            layer.gate_up.apply(on, &normed, &mut gate_up)?;
            prefill::gate(gate_up.as_slice().cast()?, &mut gated).launch(on, n * inner)?;
            layer.down.apply(on, &gated, &mut change)?;
        }
        add_norm(&change, &weights.gain, &mut normed)?;
        finish(on, weights, epsilon, x.slice((n - 1) * hidden..)?, logits)
    }
}

/// Attention over a whole prompt.
fn attend(
    on: &impl Enqueue,
    heads: Heads,
    qkv: &DeviceBuffer<Run>,
    out: &mut DeviceBuffer<Run>,
) -> warpsmith::Result<()> {
    let (size, tokens) = (8 * heads.runs as usize, out.len() / heads.queries as usize);
    let (width, [queries, keys]) =
        (8 * qkv.len() / tokens, [heads.queries, heads.keys].map(|runs| 8 * runs as usize));
    let qkv = qkv.as_slice().cast::<bf16>()?;
    let part = |start: usize, len: usize| -> warpsmith::Result<_> {
        let tensor = qkv.slice(start..)?.tensor([1, len / size, tokens, size]);
        Ok(tensor.strides([0, size, width, 1]))
    };
    let inputs = Inputs::new(part(0, queries)?, part(queries, keys)?, part(queries + keys, keys)?);
    let out = out.as_mut_slice().cast()?.into_tensor([1, queries / size, tokens, size]);
    on.attention(inputs.causal(true), out.strides([tokens * queries, size, queries, 1]))
}

/// Makes the logits from the last token's `x`.
fn finish(
    on: &impl Enqueue,
    weights: &Weights,
    epsilon: f32,
    x: DeviceSlice<[f32; 8]>,
    logits: &mut DeviceBuffer<f32>,
) -> warpsmith::Result<()> {
    let head = weights.head.as_ref().unwrap_or(&weights.embedding);
    decode::logits(x, &weights.gain, epsilon, head.runs()?, logits.as_mut_slice().cast()?)
        .launch(on, warps(on, head.rows / 2))
}

/// A launch with `count` warps.
fn warps(on: &impl Enqueue, count: usize) -> Shape {
    on_cpu(on, count).unwrap_or(Shape::threads(32 * count).block(64))
}

/// A launch with `count` blocks, whose threads share so many `items`.
fn blocks(on: &impl Enqueue, count: usize, items: usize) -> Shape {
    on_cpu(on, count).unwrap_or(Shape::new(count, items.next_multiple_of(32).min(256)))
}

/// On the CPU a block's threads take turns on one core, so a few blocks of one thread are fastest.
/// Each then takes many pieces.
fn on_cpu(on: &impl Enqueue, count: usize) -> Option<Shape> {
    (on.device().kind() == DeviceKind::Cpu).then(|| Shape::new(count.min(64), 1))
}
