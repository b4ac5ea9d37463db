//! GEMM beside cuBLAS, and softmax and layer norm beside PyTorch.
//!
//! Both sides replay a graph of several calls, so that neither pays for its host code.

use benches::{Result, Suite, device_ms, ensure_close};
use warpsmith::Recorder;
use warpsmith::library::gemm::Element;
use warpsmith::library::prelude::*;
use warpsmith::library::{Float, bf16};
use warpsmith::prelude::*;

use crate::pytorch::PyTorch;

const PRODUCTS: [[usize; 3]; 4] = [[1024; 3], [4096; 3], [8192; 3], [3000, 5000, 2008]];
const ROWS: [[usize; 2]; 4] = [[1 << 10; 2], [1 << 12; 2], [1 << 14; 2], [1021, 50257]];
/// The most outputs that are compared; those of a larger result are spread evenly over it.
const COMPARED: usize = 1 << 20;

pub fn run(suite: &Suite, stream: &Stream) -> Result<()> {
    let mut bench = Bench { suite, stream, peer: None };
    for sizes in PRODUCTS {
        bench.gemm::<f32>("sgemm", "float32", sizes, 1e-3)?;
    }
    for sizes in PRODUCTS {
        bench.gemm::<bf16>("bf16_gemm", "bfloat16", sizes, 1e-2)?;
    }
    ROWS.into_iter().try_for_each(|sizes| bench.softmax(sizes))?;
    ROWS.into_iter().try_for_each(|sizes| bench.layer_norm(sizes))
}

struct Bench<'a> {
    suite: &'a Suite,
    stream: &'a Stream,
    peer: Option<PyTorch>,
}

struct Case<'a> {
    name: String,
    peer_name: &'a str,
    /// The peer's operation and element type.
    operation: [&'a str; 2],
    sizes: &'a [usize],
    /// The calls in one graph.
    calls: usize,
    /// What the outputs are multiplied by, to be of size 1 or more, and how close they then are.
    scale: f32,
    tolerance: f32,
}

impl<'a> Case<'a> {
    fn rows(operation: &'a str, sizes: &'a [usize; 2], scale: f32) -> Self {
        Self {
            name: format!("{operation}_{}x{}", sizes[0], sizes[1]),
            peer_name: "PyTorch",
            operation: [operation, "float32"],
            sizes,
            calls: ((1 << 27) / (sizes[0] * sizes[1])).clamp(1, 32),
            scale,
            tolerance: 1e-4,
        }
    }
}

impl Bench<'_> {
    fn gemm<T: Element>(
        &mut self,
        kernel: &str,
        dtype: &str,
        sizes @ [m, n, k]: [usize; 3],
        tolerance: f32,
    ) -> Result<()> {
        let (name, operation) = (format!("{kernel}_{m}x{n}x{k}"), ["gemm", dtype]);
        if !self.suite.wants(&name) {
            return Ok(());
        }
        let calls = ((1 << 40) / size_of::<T>().pow(2) / (m * n * k)).clamp(1, 32);
        let (a, b) = (self.input::<T>(0, m * k)?, self.input::<T>(1, k * n)?);
        let (sizes, peer_name) = (&sizes, "cuBLAS");
        let case = Case { name, peer_name, operation, sizes, calls, scale: 1.0, tolerance };
        self.compare(case, |on, c| on.gemm(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)))
    }

    fn softmax(&mut self, sizes @ [rows, cols]: [usize; 2]) -> Result<()> {
        let case = Case::rows("softmax", &sizes, cols as f32);
        if !self.suite.wants(&case.name) {
            return Ok(());
        }
        let x = self.input::<f32>(0, rows * cols)?;
        self.compare(case, |on, out| on.softmax(x.matrix(rows, cols), out.matrix_mut(rows, cols)))
    }

    fn layer_norm(&mut self, sizes @ [rows, cols]: [usize; 2]) -> Result<()> {
        let case = Case::rows("layer_norm", &sizes, 1.0);
        if !self.suite.wants(&case.name) {
            return Ok(());
        }
        let x = self.input::<f32>(0, rows * cols)?;
        let (weight, bias) = (self.input(1, cols)?, self.input(2, cols)?);
        self.compare(case, |on, out| {
            on.layer_norm(x.matrix(rows, cols), &weight, &bias, 1e-5, out.matrix_mut(rows, cols))
        })
    }

    fn input<T: Float>(&mut self, index: usize, len: usize) -> Result<DeviceBuffer<T>> {
        let stream = self.stream;
        self.peer()?.input(stream, index, len)
    }

    fn peer(&mut self) -> Result<&mut PyTorch> {
        let peer = self.peer.take().map_or_else(PyTorch::start, Ok)?;
        Ok(self.peer.insert(peer))
    }

    fn compare<T: Float>(
        &mut self,
        Case { name, peer_name, operation, sizes, calls, scale, tolerance }: Case,
        ours: impl Fn(&Recorder, &mut DeviceBuffer<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let (suite, stream, len) = (self.suite, self.stream, sizes[0] * sizes[1]);
        let mut out = stream.filled(len, T::narrow(f32::NAN))?;
        let (mut graph, ()) =
            stream.record(|on| (0..calls).try_for_each(|_| ours(on, &mut out)))?;
        graph.replay(stream)?;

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
}
