//! The kernels of `logistic_regression`.

use warpsmith_device::prelude::*;

/// For each sample, a row of `samples`, the predicted probability less its label.
#[kernel]
pub fn residuals(samples: Matrix<f32>, labels: &[f32], weights: &[f32], out: Disjoint<f32>) {
    for (i, out) in out {
        let score: f32 = samples.row(i).iter().zip(weights).map(|(x, w)| x * w).sum();
        *out = 1.0 / (1.0 + (-score).exp()) - labels[i];
    }
}

/// One step of gradient descent, with a block for each weight.
#[kernel]
pub fn descend(
    rate: f32,
    samples: Matrix<f32>,
    residuals: &[f32],
    weights: Disjoint<f32, BlockChunks<1>>,
) {
    for (feature, weight) in weights {
        let mine = (thread::rank()..residuals.len()).step_by(block::size());
        let gradient = block::sum(mine.map(|i| residuals[i] * samples[(i, feature)]).sum::<f32>());
        for (_, weight) in weight {
            *weight -= rate * gradient / residuals.len() as f32;
        }
    }
}
