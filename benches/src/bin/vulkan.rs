//! Safe kernels beside their GLSL twins on one Vulkan driver, at the sizes of the `twins` suite.

use anyhow::{Context, ensure};
use benches::twin::{address, poison};
use benches::{Result, Suite, device_ms, ensure_close, ensure_equal, random};
use fastrand::Rng;
use kernels::glsl::{self, Inputs};
use kernels::twins::{self as ours, Body};
use warpsmith::prelude::*;
use warpsmith::{Kernels, Plain};
use warpsmith_image::Image;
use warpsmith_image::spirv::Piece;

/// Each twin's name and SPIR-V.
const TWINS: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/glsl.rs"));

/// Enough to fill a large GPU, for kernels whose threads stride over their input.
const STRIDING_THREADS: usize = 1 << 18;

struct Bench {
    suite: Suite,
    stream: Stream,
}

/// Times `$ours` and the stand-in `$twin`, each on its own `$out`, and gives both results.
macro_rules! race {
    ($bench:ident, $case:ident, $threads:expr, $block:expr, $start:expr,
     |$out:ident| $ours:expr, $twin:ident($inputs:expr)) => {{
        let (stream, start, threads, block) = (&$bench.stream, $start, $threads, $block);
        let shape =
            Shape::new([0, 1].map(|axis| usize::div_ceil(threads[axis], block[axis])), block);
        let (mut first, mut second) = (stream.upload(&start)?, stream.upload(&start)?);
        let ($out, inputs) = (&mut first, $inputs);
        let ours = || device_ms(stream, || $ours.launch(stream, shape));
        let twin = || {
            device_ms(stream, || {
                // SAFETY: each case gives the sizes of the buffers that it has made.
                let call = unsafe { glsl::$twin(&mut second, inputs) };
                call.launch(stream, shape)
            })
        };
        $bench.suite.wake_and_compare($case, "glsl", ours, twin)?;
        (stream.download(&first)?, stream.download(&second)?)
    }};
}

fn main() -> Result<()> {
    let device = Device::open("vulkan")?;
    eprintln!("vulkan: on {device}");
    device.load(with_twins(include_kernels!("kernels"))?)?;
    let bench = Bench { suite: Suite::new("vulkan"), stream: device.stream()? };

    type Case = fn(&Bench, &str, [usize; 3]) -> Result<()>;
    let vectors = [[1, 1, 1 << 26], [1, 1, 40_000_003]];
    let matrices = [[8192, 1, 8192], [5001, 1, 7003]];
    let products = [[2048, 2048, 2048], [1500, 1111, 1777]];
    let cases: [(&str, Case, _); 10] = [
        ("vector_add", vector_add, vectors),
        ("saxpy", saxpy, vectors),
        ("reduction", reduction, vectors),
        ("histogram", histogram, vectors),
        ("mandelbrot", mandelbrot, [[4096, 1, 1], [3001, 1, 1]]),
        ("nbody", nbody, [[1, 1, 65536], [1, 1, 50_001]]),
        ("transpose", transpose, matrices),
        ("stencil", stencil, matrices),
        ("matmul_naive", matmul_naive, products),
        ("matmul_tiled", matmul_tiled, products),
    ];
    for (name, run, both) in cases {
        for sizes in both {
            let shown: Vec<_> = sizes.iter().filter(|&&n| n > 1).map(usize::to_string).collect();
            let case = format!("{name}_{}", shown.join("x"));
            if bench.suite.wants(&case) {
                run(&bench, &case, sizes)?;
            }
        }
    }
    Ok(())
}

/// The image, with each stand-in's shader replaced by its twin.
fn with_twins(kernels: Kernels) -> Result<Kernels> {
    ensure!(
        !TWINS.is_empty(),
        "this suite was built without `glslang` on PATH; install it, \
         `touch benches/glsl/twins.comp`, and build again"
    );
    let mut image = Image::decode(kernels.as_bytes())?;
    let shaders = &mut image.spirv.as_mut().context("the image has no SPIR-V")?.shaders;
    for (kernel, shader) in image.kernels.iter().zip(shaders) {
        let Some((_, name)) = kernel.instance.split_once("::glsl_") else { continue };
        let (_, code) = TWINS.iter().find(|twin| twin.0 == name).context("a twin is missing")?;
        let words = code.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
        shader.as_mut().map_err(|reason| anyhow::anyhow!("{reason}"))?.code =
            vec![Piece { only: None, words }];
    }
    // SAFETY: only the stand-ins have changed, and their callers answer for what the twins touch.
    Ok(unsafe { Kernels::from_bytes(image.encode().leak()) })
}

impl Bench {
    fn floats(&self, len: usize, seed: u64) -> Result<DeviceBuffer<f32>> {
        Ok(self.stream.upload(&random(len, seed, Rng::f32))?)
    }
}

fn inputs<T: Plain>(buffers: &[&DeviceBuffer<T>], sizes: [usize; 3], scale: f32) -> Inputs {
    let buffers = [0, 1].map(|index| buffers.get(index).map_or(0, |buffer| address(buffer)));
    Inputs { buffers, sizes: sizes.map(|size| size as u32), scale }
}

fn vector_add(bench: &Bench, case: &str, sizes @ [.., len]: [usize; 3]) -> Result<()> {
    let (a, b) = (bench.floats(len, 1)?, bench.floats(len, 2)?);
    let (ours, theirs) = race!(
        bench,
        case,
        [len, 1],
        [256, 1],
        poison(len),
        |c| ours::vector_add(&a, &b, &mut *c),
        glsl_vector_add(inputs(&[&a, &b], sizes, 0.0))
    );
    ensure_equal(case, &ours, &theirs)
}

fn saxpy(bench: &Bench, case: &str, sizes @ [.., len]: [usize; 3]) -> Result<()> {
    let x = bench.floats(len, 1)?;
    let (ours, theirs) = race!(
        bench,
        case,
        [len, 1],
        [256, 1],
        random(len, 2, Rng::f32),
        |y| ours::saxpy(0.7, &x, &mut *y),
        glsl_saxpy(inputs(&[&x], sizes, 0.7))
    );
    ensure_close(case, &ours, &theirs, 1e-5)
}

fn reduction(bench: &Bench, case: &str, sizes @ [.., len]: [usize; 3]) -> Result<()> {
    let (values, start) = (bench.floats(len, 1)?, poison(STRIDING_THREADS / 256));
    let (ours, theirs) = race!(
        bench,
        case,
        [STRIDING_THREADS, 1],
        [256, 1],
        start,
        |sums| ours::reduction(&values, &mut *sums),
        glsl_reduction(inputs(&[&values], sizes, 0.0))
    );
    ensure_close(case, &ours, &theirs, 1e-5)
}

fn histogram(bench: &Bench, case: &str, sizes @ [.., len]: [usize; 3]) -> Result<()> {
    let words = bench.stream.upload(&random(len, 1, |rng| rng.u32(..)))?;
    let (ours, theirs) = race!(
        bench,
        case,
        [STRIDING_THREADS, 1],
        [256, 1],
        [0u32; 256],
        |counts| ours::histogram(&words, &mut *counts),
        glsl_histogram(inputs(&[&words], sizes, 0.0))
    );
    ensure!(ours.iter().all(|&count| count > 0), "{case}: a bin is empty");
    ensure_equal(case, &ours, &theirs)
}

fn mandelbrot(bench: &Bench, case: &str, [side, ..]: [usize; 3]) -> Result<()> {
    let step = 2.5 / side as f32;
    let (ours, theirs) = race!(
        bench,
        case,
        [side, side],
        [32, 8],
        vec![u32::MAX; side * side],
        |picture| ours::mandelbrot(step, 500, picture.matrix_mut(side, side)),
        glsl_mandelbrot(inputs::<f32>(&[], [side, 500, side], step))
    );
    // The compilers may fuse different products, which the set's edge magnifies.
    let differing = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs).count();
    ensure!(differing <= ours.len() / 100, "{case}: {differing} pixels differ");
    ensure!(!ours.contains(&u32::MAX), "{case}: a pixel was not written");
    Ok(())
}

fn nbody(bench: &Bench, case: &str, sizes @ [.., len]: [usize; 3]) -> Result<()> {
    let body = |rng: &mut Rng| Body([rng.f32(), rng.f32(), rng.f32(), rng.f32() / len as f32]);
    let bodies = bench.stream.upload(&random(len, 1, body))?;
    let (ours, theirs) = race!(
        bench,
        case,
        [len, 1],
        [256, 1],
        vec![Body([f32::NAN; 4]); len],
        |pulls| ours::nbody(&bodies, &mut *pulls),
        glsl_nbody(inputs(&[&bodies], sizes, 0.0))
    );
    let flat = |pulls: Vec<Body>| pulls.into_iter().flat_map(|pull| pull.0).collect::<Vec<_>>();
    ensure_close(case, &flat(ours), &flat(theirs), 1e-4)
}

fn transpose(bench: &Bench, case: &str, sizes @ [rows, _, cols]: [usize; 3]) -> Result<()> {
    let (input, threads) = (bench.floats(rows * cols, 1)?, [rows, cols.div_ceil(32) * 8]);
    let (ours, theirs) = race!(
        bench,
        case,
        threads,
        [32, 8],
        poison(rows * cols),
        |output| ours::transpose(input.matrix(rows, cols), output.matrix_mut(cols, rows)),
        glsl_transpose(inputs(&[&input], sizes, 0.0))
    );
    ensure_equal(case, &ours, &theirs)
}

fn stencil(bench: &Bench, case: &str, sizes @ [rows, _, cols]: [usize; 3]) -> Result<()> {
    let old = bench.floats(rows * cols, 1)?;
    let (ours, theirs) = race!(
        bench,
        case,
        [cols, rows],
        [32, 8],
        poison(rows * cols),
        |new| ours::stencil(old.matrix(rows, cols), new.matrix_mut(rows, cols)),
        glsl_stencil(inputs(&[&old], sizes, 0.0))
    );
    ensure_close(case, &ours, &theirs, 1e-6)
}

fn matmul_naive(bench: &Bench, case: &str, sizes @ [m, k, n]: [usize; 3]) -> Result<()> {
    let (a, b) = (bench.floats(m * k, 1)?, bench.floats(k * n, 2)?);
    let (ours, theirs) = race!(
        bench,
        case,
        [n, m],
        [32, 8],
        poison(m * n),
        |c| ours::matmul_naive(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)),
        glsl_matmul_naive(inputs(&[&a, &b], sizes, 0.0))
    );
    ensure_close(case, &ours, &theirs, 1e-5)
}

fn matmul_tiled(bench: &Bench, case: &str, sizes @ [m, k, n]: [usize; 3]) -> Result<()> {
    let (a, b) = (bench.floats(m * k, 1)?, bench.floats(k * n, 2)?);
    let (ours, theirs) = race!(
        bench,
        case,
        [n, m],
        [32, 32],
        poison(m * n),
        |c| ours::matmul_tiled(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)),
        glsl_matmul_tiled(inputs(&[&a, &b], sizes, 0.0))
    );
    ensure_close(case, &ours, &theirs, 1e-5)
}
