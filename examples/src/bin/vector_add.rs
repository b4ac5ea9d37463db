//! Adds two vectors. An argument sets their length.

use std::env;

use anyhow::{Context, Result, ensure};
use kernels::vector_add::vector_add;
use warpsmith::prelude::*;

fn main() -> Result<()> {
    let len: usize = match env::args().nth(1) {
        Some(text) => text.parse().with_context(|| format!("`{text}` is not a length"))?,
        None => 1024,
    };

    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    println!("adding {len} elements on {}", device.name());

    let mut c = stream.zeros(len)?;
    let a: Vec<f32> = (0..len).map(|i| i as f32).collect();
    let b: Vec<f32> = (0..len).map(|i| 2.0 * i as f32).collect();
    vector_add(&stream.upload(&a)?, &stream.upload(&b)?, &mut c).launch(&stream, len)?;
    let c = stream.download(&c)?;

    for (i, c) in c.iter().enumerate().take(10) {
        println!("c[{i}] = {c}");
    }
    ensure!((0..len).all(|i| c[i] == a[i] + b[i]), "the sums are wrong");
    Ok(())
}
