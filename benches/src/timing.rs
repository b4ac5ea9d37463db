//! Interleaved timing.

use std::env;
use std::time::{Duration, Instant};

use anyhow::Result;
use warpsmith::Stream;

const WARM_UP_ROUNDS: usize = 3;
const ROUNDS: usize = 21;

/// One benchmark program. Its first argument, if any, is part of the names of the cases to run.
pub struct Suite {
    name: &'static str,
    filter: String,
    rounds: usize,
}

impl Suite {
    /// The suite called `name` in the first column.
    pub fn new(name: &'static str) -> Self {
        Self { name, filter: env::args().nth(1).unwrap_or_default(), rounds: ROUNDS }
    }

    /// The same with ten times the runs, for short times on the host, which other programs disturb.
    pub fn with_more_rounds(&self) -> Self {
        Self { name: self.name, filter: self.filter.clone(), rounds: 10 * ROUNDS + 1 }
    }

    /// Whether `case` is to be run. Ask before making its data.
    pub fn wants(&self, case: &str) -> bool {
        case.contains(&self.filter)
    }

    /// Runs both sides equally often, turn about, and prints their median times. Each closure
    /// does its work once and returns the milliseconds that it took.
    pub fn compare(
        &self,
        case: &str,
        peer_name: &str,
        ours: impl FnMut() -> Result<f64>,
        peer: impl FnMut() -> Result<f64>,
    ) -> Result<()> {
        let [ours, peer] = medians(self.rounds, ours, peer)?;
        println!("{},{case},{ours:.5},{peer_name},{peer:.5},{:.3}", self.name, ours / peer);
        Ok(())
    }

    /// As [`compare`](Self::compare), after half a second of both sides. A Vulkan driver slows the
    /// GPU's clock while the host makes a case's data, and this brings it back.
    pub fn wake_and_compare(
        &self,
        case: &str,
        peer_name: &str,
        mut ours: impl FnMut() -> Result<f64>,
        mut peer: impl FnMut() -> Result<f64>,
    ) -> Result<()> {
        wake(Duration::from_millis(500), &mut ours, &mut peer)?;
        self.compare(case, peer_name, ours, peer)
    }
}

/// Runs both sides, turn about, for `time`.
pub(crate) fn wake(
    time: Duration,
    mut ours: impl FnMut() -> Result<f64>,
    mut peer: impl FnMut() -> Result<f64>,
) -> Result<()> {
    let woken = Instant::now();
    while woken.elapsed() < time {
        ours()?;
        peer()?;
    }
    Ok(())
}

fn medians(
    rounds: usize,
    mut ours: impl FnMut() -> Result<f64>,
    mut peer: impl FnMut() -> Result<f64>,
) -> Result<[f64; 2]> {
    let sides: [&mut dyn FnMut() -> Result<f64>; 2] = [&mut ours, &mut peer];
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..WARM_UP_ROUNDS + rounds {
        // Each goes first in turn, so that neither always finds the caches as the other left them.
        for side in [round % 2, 1 - round % 2] {
            times[side].push(sides[side]()?);
        }
    }
    Ok(times.map(|mut times| {
        *times[WARM_UP_ROUNDS..].select_nth_unstable_by(rounds / 2, f64::total_cmp).1
    }))
}

/// The milliseconds that the device spends on what `work` queues on `stream`.
pub fn device_ms<E: Into<anyhow::Error>>(
    stream: &Stream,
    work: impl FnOnce() -> Result<(), E>,
) -> Result<f64> {
    let start = stream.event()?;
    work().map_err(Into::into)?;
    let end = stream.event()?;
    stream.synchronize()?;
    Ok(end.elapsed_since(&start)?.as_secs_f64() * 1e3)
}

/// As [`device_ms`], for the second of two runs. The first keeps the device busy while the host queues
/// the second, so that the time is the kernels' own.
pub fn steady_ms<E: Into<anyhow::Error>>(
    stream: &Stream,
    mut work: impl FnMut() -> Result<(), E>,
) -> Result<f64> {
    work().map_err(Into::into)?;
    device_ms(stream, work)
}

/// The milliseconds that `work` takes by the host's clock.
pub fn wall_ms<E: Into<anyhow::Error>>(work: impl FnOnce() -> Result<(), E>) -> Result<f64> {
    let start = Instant::now();
    work().map_err(Into::into)?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warm_up_and_outliers_do_not_count() {
        let mut ours = [9e9; WARM_UP_ROUNDS].into_iter().chain((1..=21).rev().map(f64::from));
        let mut peer = [0.0; 9].into_iter().chain([4.0; 99]);
        let found = medians(ROUNDS, || Ok(ours.next().unwrap()), || Ok(peer.next().unwrap()));
        assert_eq!(found.unwrap(), [11.0, 4.0]);
    }
}
