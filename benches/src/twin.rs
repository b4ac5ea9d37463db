//! Runs a kernel beside its twin in `cuda/twins.cu`.

use std::ffi::c_void;

use anyhow::{Result, ensure};
use fastrand::Rng;
use warpsmith::Plain;
use warpsmith::prelude::*;

use crate::{Peers, Suite, device_ms, ensure_close, random};

type Launcher = unsafe extern "C" fn(*mut c_void, *const [u32; 4], *const *const u64) -> i32;

/// The device, with both sides loaded.
pub struct Twins {
    /// Where the rows go.
    pub suite: Suite,
    /// The stream that both sides run on.
    pub stream: Stream,
    peers: Peers,
}

/// One launch, which both sides make alike.
pub struct Twin<'a> {
    /// The twin's name in CUDA C++.
    pub name: &'a str,
    /// The threads along `x` and `y`.
    pub threads: [usize; 2],
    /// The block's size along each.
    pub block: [usize; 2],
    /// The twin's arguments before its output, each in the low bytes of a word.
    pub args: &'a [u64],
}

impl Twins {
    /// Opens the device for the suite `name`.
    pub fn open(name: &'static str) -> Result<Self> {
        let device = Device::best()?;
        device.load(include_kernels!("kernels"))?;
        eprintln!("{name}: on {device}");
        Ok(Self { suite: Suite::new(name), stream: device.stream()?, peers: Peers::load(name)? })
    }

    /// A buffer of floats from 0 to 1.
    pub fn floats(&self, len: usize, seed: u64) -> Result<DeviceBuffer<f32>> {
        Ok(self.stream.upload(&random(len, seed, Rng::f32))?)
    }

    /// Times both sides, each on its own copy of `output`, and gives ours and theirs back.
    ///
    /// # Safety
    /// `twin.args` suit the twin, and name buffers of this stream that are large enough for it.
    pub unsafe fn race<T: Plain>(
        &self,
        case: &str,
        twin: Twin,
        output: &[T],
        launch: impl Fn(&mut DeviceBuffer<T>, Shape) -> warpsmith::Result<()>,
    ) -> Result<[Vec<T>; 2]> {
        let Twin { name, threads, block, args } = twin;
        let grid = [0, 1].map(|axis| threads[axis].div_ceil(block[axis]));
        let shape = [grid[0], grid[1], block[0], block[1]].map(|size| size as u32);
        let (mut ours, mut theirs) = (self.stream.upload(output)?, self.stream.upload(output)?);
        let args = [args, &[theirs.as_mut_ptr() as u64]].concat();
        let args: Vec<_> = args.iter().map(std::ptr::from_ref).collect();
        let handle = warpsmith::cuda::stream_handle(&self.stream)?;
        // SAFETY: `EXPORT` gives every launcher this signature.
        let launcher: Launcher = unsafe { self.peers.get(&format!("launch_{name}")) }?;
        let launch_twin = || {
            // SAFETY: the caller's promise, and `device_ms` waits for the kernel.
            let code = unsafe { launcher(handle, &shape, args.as_ptr()) };
            ensure!(code == 0, "{case}: the twin's launch failed with CUDA error {code}");
            Ok(())
        };
        self.suite.compare(
            case,
            "nvcc",
            || device_ms(&self.stream, || launch(&mut ours, Shape::new(grid, block))),
            || device_ms(&self.stream, launch_twin),
        )?;
        Ok([self.stream.download(&ours)?, self.stream.download(&theirs)?])
    }

    /// Multiplies matrices of two shapes; `launch` gets `a`, `b`, `c` and their three sizes.
    pub fn matmul(
        &self,
        case: &str,
        (name, block): (&str, [usize; 2]),
        launch: impl Fn([&Floats; 2], &mut Floats, [usize; 3], Shape) -> warpsmith::Result<()>,
    ) -> Result<()> {
        for sizes @ [rows, depth, cols] in [[2048, 2048, 2048], [1500, 1111, 1777]] {
            let Some(case) = self.wanted(format!("{case}_{rows}x{depth}x{cols}")) else { continue };
            let (a, b) = (self.floats(rows * depth, 1)?, self.floats(depth * cols, 2)?);
            let args = &[address(&a), address(&b), rows as u64, depth as u64, cols as u64];
            let twin = Twin { name, threads: [cols, rows], block, args };
            let launch = |c: &mut Floats, shape| launch([&a, &b], c, sizes, shape);
            // SAFETY: the arguments are in the twin's order, and the matrices have these sizes.
            let [ours, theirs] = unsafe { self.race(&case, twin, &poison(rows * cols), launch) }?;
            ensure_close(&case, &ours, &theirs, 1e-5)?;
        }
        Ok(())
    }

    /// Runs the twin `transpose` or `stencil` on matrices of two shapes; `launch` gets the input,
    /// the output and the input's rows and columns.
    pub fn matrix_map(
        &self,
        case: &str,
        name: &str,
        launch: impl Fn(&Floats, &mut Floats, [usize; 2], Shape) -> warpsmith::Result<()>,
    ) -> Result<()> {
        for sizes @ [rows, cols] in [[8192usize, 8192], [5001, 7003]] {
            let Some(case) = self.wanted(format!("{case}_{rows}x{cols}")) else { continue };
            let input = self.floats(rows * cols, 1)?;
            let threads =
                if name == "transpose" { [rows, cols.div_ceil(32) * 8] } else { [cols, rows] };
            let args = &[address(&input), rows as u64, cols as u64];
            let twin = Twin { name, threads, block: [32, 8], args };
            let launch = |output: &mut Floats, shape| launch(&input, output, sizes, shape);
            // SAFETY: the arguments are in the twin's order, and both matrices have this size.
            let [ours, theirs] = unsafe { self.race(&case, twin, &poison(rows * cols), launch) }?;
            ensure_close(&case, &ours, &theirs, 1e-6)?;
        }
        Ok(())
    }

    /// `case`, if it is to be run.
    pub fn wanted(&self, case: String) -> Option<String> {
        self.suite.wants(&case).then_some(case)
    }
}

type Floats = DeviceBuffer<f32>;

/// A buffer as a twin's argument.
pub fn address<T: Plain>(buffer: &DeviceBuffer<T>) -> u64 {
    buffer.as_ptr() as u64
}

/// An output that fails the comparison wherever it is not written.
pub fn poison(len: usize) -> Vec<f32> {
    vec![f32::NAN; len]
}
