//! Sorts random keys on the device and with rayon. An argument sets their number.

use std::env;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::slice::ParallelSliceMut;
use warpsmith::library::Philox;
use warpsmith::prelude::*;

fn main() -> Result<()> {
    let device = Device::best()?;
    let len: usize = match env::args().nth(1) {
        Some(text) => text.parse().with_context(|| format!("`{text}` is not a number of keys"))?,
        None if device.properties().is_gpu => 100_000_000,
        None => 200_000,
    };
    let stream = device.stream()?;
    let mut keys = stream.zeros::<u32>(len)?;
    println!("sorting {len} random keys");

    // The first sort also loads its kernels and takes memory from the driver.
    stream.sort(&mut keys)?;
    stream.random_words(&mut Philox::new(1), &mut keys)?;
    let mut on_host = stream.download(&keys)?;

    let start = Instant::now();
    stream.sort(&mut keys)?;
    stream.synchronize()?;
    println!("{:>10.2?} on {}", start.elapsed(), device.name());

    let start = Instant::now();
    on_host.par_sort_unstable();
    println!("{:>10.2?} with rayon, on {} threads", start.elapsed(), rayon::current_num_threads());
    if cfg!(debug_assertions) {
        println!("host code is not optimised in this build; use --release for a fair comparison");
    }

    ensure!(stream.download(&keys)? == on_host, "the two sorts disagree");
    Ok(())
}
