//! GEMM beside cuBLAS, and softmax and layer norm beside PyTorch.

use benches::pytorch::{Bench, Case};
use benches::{Result, Suite};
use warpsmith::library::bf16;
use warpsmith::library::gemm::Element;
use warpsmith::library::prelude::*;
use warpsmith::prelude::*;

const PRODUCTS: [[usize; 3]; 4] = [[1024; 3], [4096; 3], [8192; 3], [3000, 5000, 2008]];
const ROWS: [[usize; 2]; 4] = [[1 << 10; 2], [1 << 12; 2], [1 << 14; 2], [1021, 50257]];

pub fn run(suite: &Suite, stream: &Stream) -> Result<()> {
    let bench = &mut Bench::new(suite, stream);
    for sizes in PRODUCTS {
        gemm::<f32>(bench, "sgemm", "float32", sizes, 1e-3)?;
    }
    for sizes in PRODUCTS {
        gemm::<bf16>(bench, "bf16_gemm", "bfloat16", sizes, 1e-2)?;
    }
    ROWS.into_iter().try_for_each(|sizes| softmax(bench, sizes))?;
    ROWS.into_iter().try_for_each(|sizes| layer_norm(bench, sizes))
}

fn gemm<T: Element>(
    bench: &mut Bench,
    kernel: &str,
    dtype: &str,
    sizes @ [m, n, k]: [usize; 3],
    tolerance: f32,
) -> Result<()> {
    let (name, operation) = (format!("{kernel}_{m}x{n}x{k}"), ["gemm", dtype]);
    if !bench.wants(&name) {
        return Ok(());
    }
    let calls = ((1 << 40) / size_of::<T>().pow(2) / (m * n * k)).clamp(1, 32);
    let (a, b) = (bench.input::<T>(0, m * k)?, bench.input::<T>(1, k * n)?);
    let (sizes, peer_name) = (&sizes, "cuBLAS");
    let case = Case { name, peer_name, operation, sizes, calls, scale: 1.0, tolerance };
    let c = bench.output(m * n)?;
    bench.compare(case, c, |on, c| on.gemm(a.matrix(m, k), b.matrix(k, n), c.matrix_mut(m, n)))
}

fn on_rows<'a>(operation: &'a str, sizes: &'a [usize; 2], scale: f32) -> Case<'a> {
    Case {
        name: format!("{operation}_{}x{}", sizes[0], sizes[1]),
        peer_name: "PyTorch",
        operation: [operation, "float32"],
        sizes,
        calls: ((1 << 27) / (sizes[0] * sizes[1])).clamp(1, 32),
        scale,
        tolerance: 1e-4,
    }
}

fn softmax(bench: &mut Bench, sizes @ [rows, cols]: [usize; 2]) -> Result<()> {
    let case = on_rows("softmax", &sizes, cols as f32);
    if !bench.wants(&case.name) {
        return Ok(());
    }
    let (x, out) = (bench.input::<f32>(0, rows * cols)?, bench.output(rows * cols)?);
    bench.compare(case, out, |on, out| on.softmax(x.matrix(rows, cols), out.matrix_mut(rows, cols)))
}

fn layer_norm(bench: &mut Bench, sizes @ [rows, cols]: [usize; 2]) -> Result<()> {
    let case = on_rows("layer_norm", &sizes, 1.0);
    if !bench.wants(&case.name) {
        return Ok(());
    }
    let (x, out) = (bench.input::<f32>(0, rows * cols)?, bench.output(rows * cols)?);
    let (weight, bias) = (bench.input(1, cols)?, bench.input(2, cols)?);
    bench.compare(case, out, |on, out| {
        on.layer_norm(x.matrix(rows, cols), &weight, &bias, 1e-5, out.matrix_mut(rows, cols))
    })
}
