//! Safe kernels beside their CUDA C++ twins, each at a round size and an odd one.

use anyhow::ensure;
use benches::twin::{Twin, Twins, address, poison};
use benches::{Result, ensure_close, ensure_equal, random};
use kernels::twins::{self as ours, Body};
use warpsmith::prelude::*;

const LENGTHS: [usize; 2] = [1 << 26, 40_000_003];

fn main() -> Result<()> {
    let twins = &Twins::open("twins")?;
    let stream = &twins.stream;
    let vector_cases: [(&str, Case); 7] = [
        ("vector_add", vector_add),
        ("vector_add_wide", vector_add_wide),
        ("saxpy", saxpy),
        ("reduction", reduction),
        ("scan", scan),
        ("histogram", histogram),
        ("black_scholes", black_scholes),
    ];
    let vector_cases = vector_cases.map(|(name, run)| (name, run, LENGTHS));
    let other_cases: [(&str, Case, _); 2] =
        [("mandelbrot", mandelbrot, [4096, 3001]), ("nbody", nbody, [65536, 50_001])];
    for (name, run, sizes) in vector_cases.into_iter().chain(other_cases) {
        for size in sizes {
            if let Some(case) = twins.wanted(format!("{name}_{size}")) {
                run(twins, &case, size)?;
            }
        }
    }

    twins.matrix_map("transpose", "transpose", |input, output, [rows, cols], shape| {
        ours::transpose(input.matrix(rows, cols), output.matrix_mut(cols, rows))
            .launch(stream, shape)
    })?;
    twins.matrix_map("stencil", "stencil", |old, new, [rows, cols], shape| {
        ours::stencil(old.matrix(rows, cols), new.matrix_mut(rows, cols)).launch(stream, shape)
    })?;
    twins.matmul("matmul_naive", ("matmul_naive", [32, 8]), |[a, b], c, [m, k, n], shape| {
        ours::matmul_naive(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)).launch(stream, shape)
    })?;
    twins.matmul("matmul_tiled", ("matmul_tiled", [32, 32]), |[a, b], c, [m, k, n], shape| {
        ours::matmul_tiled(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)).launch(stream, shape)
    })
}

type Case = fn(&Twins, &str, usize) -> Result<()>;

fn linear<'a>(name: &'a str, threads: usize, args: &'a [u64]) -> Twin<'a> {
    Twin { name, threads: [threads, 1], block: [256, 1], args }
}

/// Enough threads to fill the device, for kernels whose threads stride over their input.
fn resident_threads(twins: &Twins) -> usize {
    twins.stream.device().properties().multiprocessors as usize * 2048
}

fn vector_add(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let (a, b) = (twins.floats(len, 1)?, twins.floats(len, 2)?);
    let args = [address(&a), address(&b), len as u64];
    let launch =
        |c: &mut DeviceBuffer<_>, shape| ours::vector_add(&a, &b, c).launch(&twins.stream, shape);
    // SAFETY: the arguments are in the twin's order, and each buffer has `len` elements.
    let [ours, theirs] =
        unsafe { twins.race(case, linear("vector_add", len, &args), &poison(len), launch) }?;
    ensure_equal(case, &ours, &theirs)
}

fn vector_add_wide(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let (a, b) = (twins.floats(len, 1)?, twins.floats(len, 2)?);
    let args = [address(&a), address(&b), len as u64];
    let twin = linear("vector_add_wide", len.div_ceil(4), &args);
    let launch = |c: &mut DeviceBuffer<_>, shape| {
        ours::vector_add_wide(&a, &b, c).launch(&twins.stream, shape)
    };
    // SAFETY: the arguments are in the twin's order, and each buffer has `len` elements.
    let [ours, theirs] = unsafe { twins.race(case, twin, &poison(len), launch) }?;
    ensure_equal(case, &ours, &theirs)
}

fn saxpy(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let (a, x, y) = (0.7f32, twins.floats(len, 1)?, random(len, 2, fastrand::Rng::f32));
    let args = [a.to_bits().into(), address(&x), len as u64];
    let launch =
        |y: &mut DeviceBuffer<_>, shape| ours::saxpy(a, &x, y).launch(&twins.stream, shape);
    // SAFETY: the arguments are in the twin's order, and each buffer has `len` elements.
    let [ours, theirs] = unsafe { twins.race(case, linear("saxpy", len, &args), &y, launch) }?;
    ensure_equal(case, &ours, &theirs)
}

fn reduction(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let (values, threads) = (twins.floats(len, 1)?, resident_threads(twins));
    let args = [address(&values), len as u64];
    let twin = linear("reduction", threads, &args);
    let launch = |sums: &mut DeviceBuffer<_>, shape| {
        ours::reduction(&values, sums).launch(&twins.stream, shape)
    };
    // SAFETY: the arguments are in the twin's order, and there is a sum for each block.
    let [ours, theirs] = unsafe { twins.race(case, twin, &poison(threads / 256), launch) }?;
    ensure_close(case, &ours, &theirs, 1e-6)
}

fn scan(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let values = twins.stream.upload(&random(len, 1, |rng| rng.u32(..1 << 20)))?;
    let args = [address(&values), len as u64];
    let twin = linear("scan", len.div_ceil(4), &args);
    let launch =
        |sums: &mut DeviceBuffer<_>, shape| ours::scan(&values, sums).launch(&twins.stream, shape);
    // SAFETY: the arguments are in the twin's order, and each buffer has `len` elements.
    let [ours, theirs] = unsafe { twins.race(case, twin, &vec![u32::MAX; len], launch) }?;
    ensure_equal(case, &ours, &theirs)
}

fn histogram(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let words = twins.stream.upload(&random(len, 1, |rng| rng.u32(..)))?;
    let args = [address(&words), len as u64];
    let twin = linear("histogram", resident_threads(twins), &args);
    let launch = |counts: &mut DeviceBuffer<_>, shape| {
        ours::histogram(&words, counts).launch(&twins.stream, shape)
    };
    // SAFETY: the arguments are in the twin's order, and there is a count for each byte.
    let [ours, theirs] = unsafe { twins.race(case, twin, &[0u32; 256], launch) }?;
    ensure!(ours.iter().all(|&count| count > 0), "{case}: a bin is empty");
    ensure_equal(case, &ours, &theirs)
}

fn black_scholes(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let between = |seed, low: f32, high: f32| {
        twins.stream.upload(&random(len, seed, |rng| low + (high - low) * rng.f32()))
    };
    let [spot, strike, years] =
        [between(1, 5.0, 30.0)?, between(2, 1.0, 100.0)?, between(3, 0.25, 10.0)?];
    let (rate, volatility) = (0.02f32, 0.3f32);
    let [rate_bits, volatility_bits] = [rate, volatility].map(|value| value.to_bits().into());
    let args =
        [address(&spot), address(&strike), address(&years), rate_bits, volatility_bits, len as u64];
    let launch = |prices: &mut DeviceBuffer<_>, shape| {
        let (calls, puts) = prices.split_at_mut(len)?;
        ours::black_scholes(&spot, &strike, &years, rate, volatility, calls, puts)
            .launch(&twins.stream, shape)
    };
    let twin = linear("black_scholes", len, &args);
    // SAFETY: the arguments are in the twin's order, and there are two prices for each option.
    let [ours, theirs] = unsafe { twins.race(case, twin, &poison(2 * len), launch) }?;
    ensure_close(case, &ours, &theirs, 1e-4)
}

fn mandelbrot(twins: &Twins, case: &str, side: usize) -> Result<()> {
    let (step, limit) = (2.5 / side as f32, 500u32);
    let args = &[step.to_bits().into(), limit.into(), side as u64, side as u64];
    let twin = Twin { name: "mandelbrot", threads: [side, side], block: [32, 8], args };
    let launch = |picture: &mut DeviceBuffer<_>, shape| {
        ours::mandelbrot(step, limit, picture.matrix_mut(side, side)).launch(&twins.stream, shape)
    };
    // SAFETY: the arguments are in the twin's order, and the picture has this size.
    let [ours, theirs] = unsafe { twins.race(case, twin, &vec![u32::MAX; side * side], launch) }?;
    // The compilers may fuse different products, which the set's edge magnifies.
    let differing = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs).count();
    ensure!(differing <= ours.len() / 100, "{case}: {differing} pixels differ");
    ensure!(!ours.contains(&u32::MAX), "{case}: a pixel was not written");
    Ok(())
}

fn nbody(twins: &Twins, case: &str, len: usize) -> Result<()> {
    let body =
        |rng: &mut fastrand::Rng| Body([rng.f32(), rng.f32(), rng.f32(), rng.f32() / len as f32]);
    let bodies = twins.stream.upload(&random(len, 1, body))?;
    let args = [address(&bodies), len as u64];
    let launch = |pulls: &mut DeviceBuffer<_>, shape| {
        ours::nbody(&bodies, pulls).launch(&twins.stream, shape)
    };
    let output = vec![Body([f32::NAN; 4]); len];
    // SAFETY: the arguments are in the twin's order, and each buffer has `len` elements.
    let results = unsafe { twins.race(case, linear("nbody", len, &args), &output, launch) }?;
    let [ours, theirs] =
        results.map(|pulls| pulls.into_iter().flat_map(|pull| pull.0).collect::<Vec<_>>());
    ensure_close(case, &ours, &theirs, 1e-4)
}
