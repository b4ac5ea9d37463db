//! Multiplies two square matrices through tiles in shared memory. An argument sets their side.

use std::env;

use anyhow::{Context, Result, ensure};
use kernels::matmul::matmul;
use warpsmith::prelude::*;

fn main() -> Result<()> {
    let n: usize = match env::args().nth(1) {
        Some(text) => {
            text.parse::<u16>().with_context(|| format!("`{text}` is not a side"))?.into()
        }
        None => 200,
    };

    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    println!("multiplying two {n} x {n} matrices on {}", device.name());

    let mut c = stream.zeros(n * n)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..n * n).map(|_| rng.f32())));
    let (device_a, device_b) = (stream.upload(&a)?, stream.upload(&b)?);
    matmul(device_a.matrix(n, n), device_b.matrix(n, n), c.matrix_mut(n, n))
        .launch(&stream, [n, n])?;
    let c = stream.download(&c)?;

    // Both diagonals, so that every row and column is looked at.
    for (row, col) in (0..n).flat_map(|i| [(i, i), (i, n - 1 - i)]) {
        let expected: f32 = (0..n).map(|k| a[row * n + k] * b[k * n + col]).sum();
        let found = c[row * n + col];
        ensure!(
            (found - expected).abs() <= 1e-4 * expected,
            "c[{row}][{col}] is {found}, not {expected}"
        );
    }
    println!("both diagonals agree with plain Rust");
    Ok(())
}
