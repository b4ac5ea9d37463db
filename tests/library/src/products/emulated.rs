//! The kernel for tensor cores, which the library gives the CPU only for 8-bit factors.

use warpsmith::Result;
use warpsmith::library::gemm::product;
use warpsmith::library::{Float, bf16};
use warpsmith::prelude::*;
use warpsmith_kernels::gemm::sides::Bare;
use warpsmith_kernels::gemm::{Layout, tiles};

use super::Form::*;
use super::Placed;

#[harness::test(only(Cpu, Check, Vulkan))]
fn tiles_take_each_layout_and_a_split_depth(stream: &Stream) -> Result<()> {
    let ([m, n, k], nothing) = ([130, 9, 70], stream.zeros::<f32>(0)?);
    let run = |a: &Placed<bf16>, b: &Placed<bf16>, c: &mut Placed<f32>, steps, skew| {
        let layout = Layout { a_k_major: a.strides[2] == 1, b_k_major: b.strides[2] != 1 };
        let [a, b] =
            [a, b].map(|it| it.tensor().swap_axes(1, if it.strides[2] == 1 { 1 } else { 2 }));
        let (kernel, none) = (tiles::gemm::<_, _, Bare, _, 128, 64, 64, 0>, nothing.tensor([0; 3]));
        kernel(a, b, layout, steps, skew, product(), &nothing, none, none, none, c.tensor_mut())
            .launch(stream, Shape::blocks(2).shared_bytes((128 + 64) * 128))
    };
    for [left, right] in [[Rows, Rows], [Rows, Columns], [Columns, Rows], [Columns, Columns]] {
        let a = Placed::new(stream, [1, m, k], left, bf16::narrow)?;
        let b = Placed::new(stream, [1, k, n], right, bf16::narrow)?;
        let mut c = Placed::new(stream, [1, m, n], Rows, f32::narrow)?;
        run(&a, &b, &mut c, 2, 0)?;
        c.assert_product(stream, [&a, &b], |sum, _| sum)?;
    }

    let a = Placed::new(stream, [2, 3, k], Repeated, bf16::narrow)?;
    let b = Placed::new(stream, [2, k, n], Repeated, bf16::narrow)?;
    let mut parts = Placed::new(stream, [2, 3, n], Rows, f32::narrow)?;
    run(&a, &b, &mut parts, 1, 1)?;
    parts.assert_product(stream, [&a, &b], |_, [part, row, col]| {
        let term = |l| a.values[a.place([0, row, l])] * b.values[b.place([0, l, col])];
        (64 * part..k.min(64 * part + 64)).map(term).sum()
    })
}

#[harness::test(only(Cpu))]
fn each_generations_tiles_pass() {
    for arch in ["0", "80", "90"] {
        let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            tests.arg("emulated::tiles_take").env("WARPSMITH_TILE_ARCH", arch).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains(" 1 passed"), "sm_{arch}: {report}");
    }
}
