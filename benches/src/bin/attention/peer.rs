//! Drives `python/attention_peer.py`, and makes the same inputs on our side.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use benches::Result;
use tempfile::NamedTempFile;
use warpsmith::library::bf16;
use warpsmith::prelude::*;

/// Inputs go round a pool of normal values. Its length is prime, so that few rows are alike.
const POOL: usize = 1_000_003;
/// From the start of one input in the pool to that of the next.
const SPACING: usize = 200_001;
const ENDED: &str = "the peer has ended; it needs PyTorch with CUDA, and Triton, in `python3`";

pub struct Peer {
    child: Child,
    /// Twice over, so that a round from any start is one slice.
    pool: DeviceBuffer<bf16>,
    /// Triton reads a kernel's source from its file.
    _script: NamedTempFile,
}

impl Peer {
    pub fn start(stream: &Stream) -> Result<Self> {
        let mut script = NamedTempFile::with_suffix(".py")?;
        script.write_all(include_bytes!("../../../python/attention_peer.py"))?;
        let child = Command::new("python3")
            .arg(script.path())
            .args([POOL, SPACING].map(|number| number.to_string()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let mut peer = Self { child, pool: stream.zeros(0)?, _script: script };
        let pool = Vec::from_iter(peer.numbers(POOL)?.into_iter().map(bf16::from_f32));
        peer.pool = stream.upload(&pool.repeat(2))?;
        Ok(peer)
    }

    /// The values of a case's `index`-th input.
    pub fn input(&self, on: &Stream, index: usize, len: usize) -> Result<DeviceBuffer<bf16>> {
        let (mut input, start) = (on.scratch(len)?, index * SPACING);
        for chunk in input.chunks_mut(POOL) {
            on.copy(self.pool.slice(start..start + chunk.len())?, chunk)?;
        }
        Ok(input)
    }

    /// Has it find its fastest way for a case, and gives that way's name.
    pub fn prepare(&mut self, name: &str, numbers: &[usize]) -> Result<String> {
        let numbers = Vec::from_iter(numbers.iter().map(usize::to_string));
        self.send(&format!("prepare {name} {}", numbers.join(" ")))?;
        Ok(String::from_utf8(self.read(32)?)?.trim().into())
    }

    /// The milliseconds of one replay.
    pub fn time(&mut self) -> Result<f64> {
        self.send("time")?;
        Ok(self.numbers(1)?[0].into())
    }

    pub fn numbers(&mut self, count: usize) -> Result<Vec<f32>> {
        Ok(self.read(4 * count)?.as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it)).collect())
    }

    fn send(&mut self, line: &str) -> Result<()> {
        writeln!(self.child.stdin.as_ref().context(ENDED)?, "{line}").context(ENDED)
    }

    fn read(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut reply = vec![0; len];
        self.child.stdout.as_mut().context(ENDED)?.read_exact(&mut reply).context(ENDED)?;
        Ok(reply)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // With its pipes closed, it ends.
        self.child.stdout.take();
        let _ = self.child.wait();
    }
}
