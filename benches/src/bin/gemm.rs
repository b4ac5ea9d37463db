//! Matrix products beside cuBLAS and PyTorch. The second factor is stored as a layer's weights are, by
//! columns of the result.

use benches::pytorch::{Bench, Case};
use benches::{Result, Suite};
use kernels::gemm::{bias, gelu, residual};
use warpsmith::device::tile::{E4m3, Float};
use warpsmith::library::bf16;
use warpsmith::library::gemm::{Epilogue, transposed};
use warpsmith::library::prelude::*;
use warpsmith::prelude::*;

/// The batch, and then `m`, `n` and `k`.
type Sizes = [usize; 4];

const PRODUCTS: [(&str, &[Sizes]); 5] = [
    (
        "square",
        &[
            [1, 512, 512, 512],
            [1, 1024, 1024, 1024],
            [1, 2048, 2048, 2048],
            [1, 4096, 4096, 4096],
            [1, 8192, 8192, 8192],
        ],
    ),
    (
        "odd",
        &[
            [1, 1000, 1000, 1000],
            [1, 3000, 5000, 2008],
            [1, 4097, 4104, 4104],
            [1, 1023, 1025, 1027],
        ],
    ),
    ("batched", &[[8, 2048, 2048, 1024], [16, 1024, 1024, 1024], [64, 512, 512, 128]]),
    (
        "decode",
        &[
            [1, 1, 4096, 4096],
            [1, 1, 14336, 4096],
            [1, 1, 4096, 14336],
            [1, 16, 4096, 4096],
            [1, 16, 2304, 768],
            [1, 64, 4096, 14336],
        ],
    ),
    (
        "layer",
        &[
            [1, 128, 4096, 4096],
            [1, 512, 4096, 4096],
            [1, 1024, 2304, 768],
            [1, 2048, 14336, 4096],
            [1, 2048, 4096, 14336],
            [1, 8192, 3072, 768],
        ],
    ),
];
const LAYERS: [Sizes; 2] = [[1, 4096, 4096, 4096], [1, 8192, 3072, 768]];
const SCALED: [Sizes; 4] =
    [[1, 2048, 2048, 2048], [1, 4096, 4096, 4096], [1, 8192, 8192, 8192], [1, 2048, 14336, 4096]];
/// The product of the peer's two scales.
const SCALE: f32 = 0.25;

fn main() -> Result<()> {
    // cuBLAS's launches do not overlap, so neither do ours, unless the caller asks for that.
    if std::env::var_os("WARPSMITH_OVERLAP").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("WARPSMITH_OVERLAP", "0") };
    }
    let (suite, device) = (Suite::new("gemm"), Device::best()?);
    device.load(warpsmith::include_kernels!("kernels"))?;
    let stream = device.stream()?;
    let bench = &mut Bench::new(&suite, &stream);
    for (kind, all) in PRODUCTS {
        all.iter().try_for_each(|sizes| product(bench, kind, sizes))?;
    }
    SCALED.iter().try_for_each(|sizes| fp8(bench, &stream, sizes))?;
    LAYERS.iter().try_for_each(|sizes| layer(bench, "bias", sizes, bias()))?;
    LAYERS.iter().try_for_each(|sizes| layer(bench, "gelu", sizes, gelu()))?;
    LAYERS.iter().try_for_each(|sizes| layer(bench, "residual", sizes, residual()))
}

fn case<'a>(prefix: &str, peer_name: &'a str, operation: &'a str, sizes: &'a Sizes) -> Case<'a> {
    let &[batch, m, n, k] = sizes;
    let batches = if batch > 1 { format!("{batch}x") } else { String::new() };
    Case {
        name: format!("{prefix}_{batches}{m}x{n}x{k}"),
        peer_name,
        operation: [operation, "bfloat16"],
        sizes,
        calls: ((1 << 38) / (batch * m.max(256) * n * k)).clamp(1, 32),
        scale: 3.0 / (k as f32).sqrt(),
        tolerance: 2e-2,
    }
}

fn product(bench: &mut Bench, kind: &str, sizes @ &[batch, m, n, k]: &Sizes) -> Result<()> {
    let case = case(&format!("bf16_{kind}"), "cuBLAS", "product", sizes);
    if !bench.wants(&case.name) {
        return Ok(());
    }
    let (a, b) = (bench.input::<bf16>(0, batch * m * k)?, bench.input(1, batch * n * k)?);
    let c = bench.output(batch * m * n)?;
    bench.compare(case, c, |on, c| match batch {
        1 => on.gemm(a.matrix(m, k), transposed(b.matrix(n, k)), c.matrix_mut(m, n)),
        _ => {
            let (a, b) = (a.tensor([batch, m, k]), b.tensor([batch, n, k]).swap_axes(1, 2));
            on.gemm_batched(a, b, c.tensor_mut([batch, m, n]))
        }
    })
}

fn layer(
    bench: &mut Bench,
    kind: &str,
    sizes @ &[_, m, n, k]: &Sizes,
    epilogue: impl Epilogue,
) -> Result<()> {
    let case = case(&format!("epilogue_{kind}"), "PyTorch", kind, sizes);
    if !bench.wants(&case.name) {
        return Ok(());
    }
    let (a, b) = (bench.input::<bf16>(0, m * k)?, bench.input(1, n * k)?);
    let (bias, c) = (bench.input::<f32>(2, n)?, bench.input::<bf16>(3, m * n)?);
    bench.compare(case, c, |on, c| {
        let (b, side) = (transposed(b.matrix(n, k)), Some(bias.as_slice()));
        on.gemm_with(a.matrix(m, k), b, c.matrix_mut(m, n), epilogue, side)
    })
}

fn fp8(bench: &mut Bench, stream: &Stream, sizes @ &[_, m, n, k]: &Sizes) -> Result<()> {
    let mut case = case("fp8", "PyTorch", "scaled", sizes);
    if !bench.wants(&case.name) {
        return Ok(());
    }
    (case.operation[1], case.scale) = ("float8_e4m3fn", case.scale / SCALE);
    let (a, b) =
        (bench.input_as(0, m * k, E4m3::from_f32)?, bench.input_as(1, n * k, E4m3::from_f32)?);
    let (c, scale) = (bench.output::<bf16>(m * n)?, stream.filled(1, SCALE.sqrt())?);
    bench.compare(case, c, |on, c| {
        on.gemm_scaled(
            a.matrix(m, k),
            transposed(b.matrix(n, k)),
            c.matrix_mut(m, n),
            &scale,
            &scale,
        )
    })
}
