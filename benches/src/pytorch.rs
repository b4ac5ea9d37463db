//! Drives `python/pytorch_peer.py`, and makes the same inputs on our side.
//!
//! Both sides replay a graph of several calls, so that neither pays for its host code.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use warpsmith::library::Float;
use warpsmith::prelude::*;
use warpsmith::{Plain, Recorder};

use crate::{Result, Suite, device_ms, ensure_close, random};

/// Inputs go round a pool of random values. Its length is prime, so no two rows are alike.
const POOL: usize = 4_194_301;
/// The most outputs that are compared; those of a larger result are spread evenly over it.
const COMPARED: usize = 1 << 20;

/// A suite's cases that have PyTorch for a peer, which starts with the first of them.
pub struct Bench<'a> {
    suite: &'a Suite,
    stream: &'a Stream,
    peer: Option<PyTorch>,
}

/// One row of a suite.
pub struct Case<'a> {
    /// The row's name.
    pub name: String,
    /// What the row calls the peer.
    pub peer_name: &'a str,
    /// The peer's operation and element type.
    pub operation: [&'a str; 2],
    /// The operation's sizes.
    pub sizes: &'a [usize],
    /// The calls in one graph.
    pub calls: usize,
    /// What the outputs are multiplied by, to be of size 1 or more.
    pub scale: f32,
    /// How close they then are.
    pub tolerance: f32,
}

impl<'a> Bench<'a> {
    /// Starts nothing yet.
    pub fn new(suite: &'a Suite, stream: &'a Stream) -> Self {
        Self { suite, stream, peer: None }
    }

    /// Whether the case of this name is to run.
    pub fn wants(&self, name: &str) -> bool {
        self.suite.wants(name)
    }

    /// The values of a case's `index`-th input.
    pub fn input<T: Float>(&mut self, index: usize, len: usize) -> Result<DeviceBuffer<T>> {
        self.input_as(index, len, T::narrow)
    }

    /// The same for any type.
    pub fn input_as<T: Plain>(
        &mut self,
        index: usize,
        len: usize,
        convert: fn(f32) -> T,
    ) -> Result<DeviceBuffer<T>> {
        let on = self.stream;
        let values = self.peer()?.pool.iter().cycle().skip(index).take(POOL.min(len));
        let round = on.upload(&values.copied().map(convert).collect::<Vec<_>>())?;
        let mut input = on.filled(len, convert(0.0))?;
        for chunk in input.chunks_mut(POOL) {
            on.copy(round.slice(..chunk.len())?, chunk)?;
        }
        Ok(input)
    }

    /// An output, in which an element that is not written shows.
    pub fn output<T: Float>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        Ok(self.stream.filled(len, T::narrow(f32::NAN))?)
    }

    /// Checks what one call of `ours` leaves in `out` against the peer, and then times both.
    pub fn compare<T: Float>(
        &mut self,
        Case { name, peer_name, operation, sizes, calls, scale, tolerance }: Case,
        mut out: DeviceBuffer<T>,
        ours: impl Fn(&Recorder, &mut DeviceBuffer<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let (suite, stream, len) = (self.suite, self.stream, out.len());
        let (mut graph, ()) =
            stream.record(|on| (0..calls).try_for_each(|_| ours(on, &mut out)))?;
        stream.record(|on| ours(on, &mut out))?.0.replay(stream)?;

        let step = (len / COMPARED) | 1;
        let count = len.div_ceil(step);
        let mut sample = stream.zeros(count)?;
        stream.copy_2d(out.matrix(count, 1).stride(step), sample.matrix_mut(count, 1))?;
        let found: Vec<_> = stream.download(&sample)?.iter().map(|x| x.widen() * scale).collect();
        let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
        let command =
            format!("prepare {} {calls} {step} {}\n", operation.join(" "), sizes.join(" "));
        let peer = self.peer()?;
        let expected: Vec<_> =
            peer.ask(command.as_bytes(), count)?.iter().map(|x| x * scale).collect();
        ensure_close(&name, &found, &expected, tolerance)?;

        // As in the peer, a first replay wakes the device and hides the launch of the timed one.
        let ours = || {
            graph.replay(stream)?;
            Ok(device_ms(stream, || graph.replay(stream))? / calls as f64)
        };
        let theirs = || Ok(f64::from(peer.ask(b"time\n", 1)?[0]) / calls as f64);
        suite.compare(&name, peer_name, ours, theirs)
    }

    fn peer(&mut self) -> Result<&mut PyTorch> {
        let peer = self.peer.take().map_or_else(PyTorch::start, Ok)?;
        Ok(self.peer.insert(peer))
    }
}

struct PyTorch {
    child: Child,
    pool: Vec<f32>,
}

impl PyTorch {
    fn start() -> Result<Self> {
        let child = Command::new("python3")
            .args(["-c", include_str!("../python/pytorch_peer.py"), &POOL.to_string()])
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

    /// Sends `command`, and reads `count` numbers.
    fn ask(&mut self, command: &[u8], count: usize) -> Result<Vec<f32>> {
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
