//! Matrix products beside cuBLAS and PyTorch. The second factor is stored as a layer's weights are, by
//! columns of the result.

use benches::pytorch::{Bench, Case};
use benches::{Result, Suite, device_ms, ensure_close, random};
use kernels::gemm::{bias, gelu, indexed, residual};
use warpsmith::device::tile::{E4m3, Float};
use warpsmith::library::gemm::{per_column, per_element, transposed};
use warpsmith::library::prelude::*;
use warpsmith::library::{bf16, f16};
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
const PORTABLE: [Sizes; 4] =
    [[1, 2048, 2048, 2048], [1, 4096, 4096, 4096], [1, 2048, 14336, 4096], [1, 8192, 3072, 768]];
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
    for kind in ["bias", "gelu", "residual", "entry"] {
        LAYERS.iter().try_for_each(|sizes| layer(bench, kind, sizes))?;
    }
    PORTABLE.iter().try_for_each(|sizes| vulkan(&suite, sizes))
}

/// One call through Vulkan, beside the same call on CUDA's `mma.sync`.
fn vulkan(suite: &Suite, &[_, m, n, k]: &Sizes) -> Result<()> {
    const CALLS: usize = 8;
    let name = format!("vulkan_{m}x{n}x{k}");
    if !suite.wants(&name) {
        return Ok(());
    }
    let values = |len, seed| random(len, seed, |rng| f16::from_f32(2.0 * rng.f32() - 1.0));
    let (a, b, biases) = (values(m * k, 1), values(n * k, 2), random(n, 3, |rng| rng.f32()));
    let prepare = |device| -> Result<_> {
        let device = Device::open(device)?;
        device.load(warpsmith::include_kernels!("ampere"))?;
        let stream = device.stream()?;
        let (a, b, biases) = (stream.upload(&a)?, stream.upload(&b)?, stream.upload(&biases)?);
        let mut c = stream.filled(m * n, f16::NAN)?;
        let (mut graph, ()) = stream.record(|on| {
            (0..CALLS).try_for_each(|_| {
                let (a, b, c) = (a.matrix(m, k), transposed(b.matrix(n, k)), c.matrix_mut(m, n));
                on.gemm_fused(a, b, c, per_column(&biases), ampere::bias())
            })
        })?;
        graph.replay(&stream)?;
        let scale = 3.0 / (k as f32).sqrt();
        let found = Vec::from_iter(stream.download(&c)?.iter().map(|x| x.to_f32() * scale));
        let time = move || {
            graph.replay(&stream)?;
            Ok(device_ms(&stream, || graph.replay(&stream))? / CALLS as f64)
        };
        Ok((found, time))
    };
    let ((found, ours), (expected, theirs)) = (prepare("vulkan")?, prepare("cuda")?);
    ensure_close(&name, &found, &expected, 2e-3)?;
    suite.compare(&name, "CUDA on mma.sync", ours, theirs)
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
    let (a, b) = (a.tensor([batch, m, k]), transposed(b.tensor([batch, n, k])));
    bench.compare(case, c, |on, c| on.gemm(a, b, c.tensor_mut([batch, m, n])))
}

fn layer(bench: &mut Bench, kind: &str, sizes @ &[_, m, n, k]: &Sizes) -> Result<()> {
    let case = match kind {
        "entry" => case("entry_bias", "PyTorch", "bias", sizes),
        _ => case(&format!("epilogue_{kind}"), "PyTorch", kind, sizes),
    };
    if !bench.wants(&case.name) {
        return Ok(());
    }
    let (a, b) = (bench.input::<bf16>(0, m * k)?, bench.input(1, n * k)?);
    let (biases, singles) = (bench.input::<bf16>(2, n)?, bench.input::<f32>(2, n)?);
    let (input, c) = (bench.input::<bf16>(3, m * n)?, bench.output::<bf16>(m * n)?);
    bench.compare(case, c, |on, c| {
        let (a, b, c) = (a.matrix(m, k), transposed(b.matrix(n, k)), c.matrix_mut(m, n));
        let (biases, input) = (per_column(&biases), per_element(input.matrix(m, n)));
        match kind {
            "bias" => on.gemm_fused(a, b, c, biases, bias()),
            "gelu" => on.gemm_fused(a, b, c, biases, gelu()),
            "residual" => on.gemm_fused(a, b, c, (biases, input), residual()),
            _ => on.gemm_with(a, b, c, indexed(), Some(singles.as_slice())),
        }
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
