//! The checker beside the unchecked CPU, beside Numba's CUDA simulator, and beside itself on a tenth
//! of the input. It needs no GPU, and runs only where it was built.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::ensure;
use benches::{Result, Suite, ensure_close, random, wall_ms};
use fastrand::Rng;
use kernels::checker::{THREADS, TILE, matmul, reduce};
use warpsmith::ErrorKind;
use warpsmith::prelude::*;

/// Keeps count of the heap, on which the checker has its shadow memory.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's duty is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's duty is the same.
        unsafe { System.dealloc(start, layout) }
    }
}

#[derive(Clone, Copy)]
enum Problem {
    /// A matrix of `rows` by `k`, times a square one.
    Matmul {
        rows: usize,
        k: usize,
    },
    Reduce(usize),
}

impl Problem {
    fn words(self) -> Vec<String> {
        match self {
            Self::Matmul { rows, k } => vec!["matmul".into(), rows.to_string(), k.to_string()],
            Self::Reduce(len) => vec!["reduce".into(), len.to_string()],
        }
    }

    /// All inputs, end to end, and the length of the output.
    fn data(self) -> (Vec<f32>, usize) {
        match self {
            Self::Matmul { rows, k } => (random((rows + k) * k, 1, Rng::f32), rows * k),
            Self::Reduce(len) => (random(len, 2, Rng::f32), len / THREADS),
        }
    }

    fn tenfold(self) -> Self {
        match self {
            Self::Matmul { rows, k } => Self::Matmul { rows: 10 * rows, k },
            Self::Reduce(len) => Self::Reduce(10 * len),
        }
    }
}

/// A problem on a device.
struct Job {
    problem: Problem,
    stream: Stream,
    input: DeviceBuffer<f32>,
    output: DeviceBuffer<f32>,
}

impl Job {
    fn new(device: &str, problem: Problem) -> warpsmith::Result<Self> {
        let device = Device::open(device)?;
        device.load(include_kernels!("kernels"))?;
        let (stream, (data, len)) = (device.stream()?, problem.data());
        Ok(Self { problem, input: stream.upload(&data)?, output: stream.zeros(len)?, stream })
    }

    fn run(&mut self) -> warpsmith::Result<()> {
        let Self { problem, stream, input, output } = self;
        match *problem {
            Problem::Matmul { rows, k } => {
                let (a, b) = input.as_slice().split_at(rows * k)?;
                matmul(k, a, b, output).launch(stream, Shape::blocks([k / TILE, rows / TILE]))?;
            }
            Problem::Reduce(len) => reduce(&*input, output).launch(stream, len)?,
        }
        stream.synchronize()
    }

    fn output(&self) -> Result<Vec<f32>> {
        Ok(self.stream.download(&self.output)?)
    }

    /// The most heap that a launch adds.
    fn peak_bytes(&mut self) -> Result<usize> {
        let before = IN_USE.load(Relaxed);
        PEAK.store(before, Relaxed);
        self.run()?;
        Ok(PEAK.load(Relaxed) - before)
    }
}

/// The milliseconds of a launch under the simulator, and its output.
fn simulate(problem: Problem) -> Result<(f64, Vec<f32>)> {
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("../../python/simulator.py")]).args(problem.words());
    let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let input: Vec<_> = problem.data().0.into_iter().flat_map(f32::to_ne_bytes).collect();
    child.stdin.take().expect("it is piped").write_all(&input)?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the simulator failed; `python3` must have `numba`");
    let floats: Vec<_> =
        output.stdout.as_chunks().0.iter().map(|&b| f32::from_ne_bytes(b)).collect();
    Ok((floats[0].into(), floats[1..].to_vec()))
}

fn main() -> Result<()> {
    let suite = Suite::new("checker");
    let wanted = |problem: Problem, peer: &str| {
        Some(format!("{}_vs_{peer}", problem.words().join("_"))).filter(|case| suite.wants(case))
    };
    if let Err(error) = Job::new("check", Problem::Reduce(THREADS))?.run() {
        ensure!(error.kind() == ErrorKind::Image, error);
        eprintln!("checker: skipped, {error}");
        return Ok(());
    }

    for problem in [Problem::Matmul { rows: 128, k: 256 }, Problem::Reduce(1 << 17)] {
        if let Some(case) = wanted(problem, "cpu") {
            let (mut ours, mut peer) = (Job::new("check", problem)?, Job::new("cpu", problem)?);
            suite.compare(&case, "cpu", || wall_ms(|| ours.run()), || wall_ms(|| peer.run()))?;
            ensure_close(&case, &ours.output()?, &peer.output()?, 0.0)?;
        }
        if let Some(case) = wanted(problem.tenfold(), "tenth") {
            let (mut all, mut tenth) =
                (Job::new("check", problem.tenfold())?, Job::new("check", problem)?);
            suite.compare(&case, "check", || wall_ms(|| all.run()), || wall_ms(|| tenth.run()))?;
            eprintln!(
                "{case}: {} bytes of heap against {}",
                all.peak_bytes()?,
                tenth.peak_bytes()?
            );
        }
    }
    // The simulator takes seconds even for these, so it runs once.
    for problem in [Problem::Matmul { rows: 32, k: 32 }, Problem::Reduce(4 * THREADS)] {
        if let Some(case) = wanted(problem, "numba") {
            let (mut ours, (ms, simulated)) = (Job::new("check", problem)?, simulate(problem)?);
            suite.compare(&case, "numba simulator", || wall_ms(|| ours.run()), || Ok(ms))?;
            ensure_close(&case, &ours.output()?, &simulated, 1e-5)?;
        }
    }
    Ok(())
}
