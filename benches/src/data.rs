//! Inputs, and comparing outputs.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

/// `len` values from a seeded generator, as in `random(len, 1, Rng::f32)`.
pub fn random<T>(len: usize, seed: u64, mut value: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| value(&mut rng)).collect()
}

/// Fails unless both sides of `case` gave the same output.
pub fn ensure_equal<T: PartialEq + Debug>(case: &str, ours: &[T], peer: &[T]) -> Result<()> {
    ensure_all(case, ours, peer, T::eq)
}

/// Fails unless the outputs differ by at most `tolerance`, relative to the larger of the peer's
/// value and 1. A NaN is close to nothing.
pub fn ensure_close(case: &str, ours: &[f32], peer: &[f32], tolerance: f32) -> Result<()> {
    ensure_all(case, ours, peer, |a, b| a == b || (a - b).abs() / b.abs().max(1.0) <= tolerance)
}

fn ensure_all<T: Debug>(
    case: &str,
    ours: &[T],
    peer: &[T],
    agree: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    ensure!(ours.len() == peer.len(), "{case}: {} outputs, the peer {}", ours.len(), peer.len());
    match ours.iter().zip(peer).position(|(a, b)| !agree(a, b)) {
        Some(i) => bail!("{case}: output {i} is {:?}, the peer's {:?}", ours[i], peer[i]),
        None => Ok(()),
    }
}
