//! Trains a classifier by replaying one recorded sequence, and compares it with plain Rust.

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use kernels::logistic_regression::{descend, residuals};
use warpsmith::prelude::*;

const SAMPLES: usize = 1024;
const FEATURES: usize = 8;
const EPOCHS: usize = 200;

fn rate(epoch: usize) -> f32 {
    4.0 / (1.0 + epoch as f32 / 100.0)
}

fn score(sample: &[f32], weights: &[f32]) -> f32 {
    sample.iter().zip(weights).map(|(x, w)| x * w).sum()
}

fn train(device: &Device, samples: &[f32], labels: &[f32]) -> warpsmith::Result<Vec<f32>> {
    let stream = device.stream()?;
    let (samples, labels) = (stream.upload(samples)?, stream.upload(labels)?);
    let samples = samples.matrix(SAMPLES, FEATURES);
    let (mut weights, mut errors) = (stream.zeros(FEATURES)?, stream.zeros(SAMPLES)?);

    let (mut epoch, step) = stream.record(|recorder| {
        residuals(samples, &labels, &weights, &mut errors).launch(recorder, SAMPLES)?;
        recorder.step(descend(0.0, samples, &errors, &mut weights), Shape::new(FEATURES, 64))
    })?;
    for index in (0..EPOCHS).progress() {
        epoch.update(step, descend(rate(index), samples, &errors, &mut weights))?;
        epoch.replay(&stream)?;
        // So that the bar shows what is done, not what is queued.
        if index % 10 == 0 {
            stream.synchronize()?;
        }
    }
    stream.download(&weights)
}

fn train_in_plain_rust(samples: &[f32], labels: &[f32]) -> [f32; FEATURES] {
    let mut weights = [0.0; FEATURES];
    for epoch in 0..EPOCHS {
        let before = weights;
        for (sample, label) in samples.chunks(FEATURES).zip(labels) {
            let error = 1.0 / (1.0 + (-score(sample, &before)).exp()) - label;
            for (weight, x) in weights.iter_mut().zip(sample) {
                *weight -= rate(epoch) * error * x / SAMPLES as f32;
            }
        }
    }
    weights
}

fn main() -> Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    println!("training on {device}");

    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |len| (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect::<Vec<_>>();
    let (truth, samples) = (random(FEATURES), random(SAMPLES * FEATURES));
    let classify = |weights: &[f32]| -> Vec<f32> {
        samples.chunks(FEATURES).map(|sample| f32::from(score(sample, weights) > 0.0)).collect()
    };
    let labels = classify(&truth);

    let weights = train(&device, &samples, &labels)?;
    let right = classify(&weights).iter().zip(&labels).filter(|(a, b)| a == b).count();
    println!("weights {weights:.3?}");
    println!("{right} of {SAMPLES} samples are classified rightly");

    let reference = train_in_plain_rust(&samples, &labels);
    let agree = weights.iter().zip(reference).all(|(ours, plain)| (ours - plain).abs() < 1e-2);
    ensure!(agree, "plain Rust found {reference:.3?}");
    Ok(())
}
