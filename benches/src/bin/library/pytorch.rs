//! Drives `python/pytorch_peer.py`, and makes the same inputs on our side.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use benches::{Result, random};
use warpsmith::library::Float;
use warpsmith::prelude::*;

/// Inputs go round a pool of random values. Its length is prime, so no two rows are alike.
const POOL: usize = 4_194_301;

pub struct PyTorch {
    child: Child,
    pool: Vec<f32>,
}

impl PyTorch {
    pub fn start() -> Result<Self> {
        let child = Command::new("python3")
            .args(["-c", include_str!("../../../python/pytorch_peer.py"), &POOL.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let pool = random(POOL, 1, |rng| 2.0 * rng.f32() - 1.0);
        let bytes: Vec<u8> = pool.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let mut peer = Self { child, pool };
        peer.ask(&bytes, 0)?;
        Ok(peer)
    }

    /// The values of a case's `index`-th input.
    pub fn input<T: Float>(
        &self,
        on: &Stream,
        index: usize,
        len: usize,
    ) -> Result<DeviceBuffer<T>> {
        let values = self.pool.iter().cycle().skip(index).take(POOL.min(len));
        let round = on.upload(&values.map(|&value| T::narrow(value)).collect::<Vec<_>>())?;
        let mut input = on.zeros(len)?;
        for chunk in input.chunks_mut(POOL) {
            on.copy(round.slice(..chunk.len())?, chunk)?;
        }
        Ok(input)
    }

    /// Sends `command`, and reads `count` numbers.
    pub fn ask(&mut self, command: &[u8], count: usize) -> Result<Vec<f32>> {
        const ENDED: &str = "the peer has ended; it needs PyTorch with CUDA in `python3`";
        let mut reply = vec![0; 4 * count];
        self.child.stdin.as_ref().context(ENDED)?.write_all(command).context(ENDED)?;
        self.child.stdout.as_mut().context(ENDED)?.read_exact(&mut reply).context(ENDED)?;
        Ok(reply.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect())
    }
}

impl Drop for PyTorch {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.child.wait();
    }
}
