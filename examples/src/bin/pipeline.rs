//! Streams data through the device in chunks, with upload, kernel and download overlapped.
//!
//! Each of three tasks takes every third chunk through its own stream. While one task's chunk goes
//! up, another's is hashed and the third's comes down.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use kernels::pipeline::{hash, hash_all};
use warpsmith::prelude::*;

const CHUNK: usize = 1 << 17;
const CHUNKS: usize = 12;
const TASKS: usize = 3;

/// Stands for reading a chunk from a file or a socket.
fn input(chunk: usize) -> impl Iterator<Item = u32> {
    (chunk * CHUNK..(chunk + 1) * CHUNK).map(|word| word as u32)
}

fn checksum(words: impl Iterator<Item = u32>) -> u64 {
    words.map(u64::from).sum()
}

/// The checksum of the hashes of `chunks`.
async fn process(device: &Device, chunks: impl Iterator<Item = usize>) -> warpsmith::Result<u64> {
    let stream = device.stream()?;
    let (mut staging, mut words) = (PinnedBuffer::zeros(device, CHUNK)?, stream.zeros(CHUNK)?);
    let mut total = 0;
    for chunk in chunks {
        staging.write()?.iter_mut().zip(input(chunk)).for_each(|(slot, word)| *slot = word);
        stream.copy(&staging, &mut words)?;
        hash_all(&mut words).launch(&stream, CHUNK)?;
        stream.copy(&words, &mut staging)?;
        // The other tasks queue their chunks meanwhile.
        stream.done().await?;
        total += checksum(staging.read()?.iter().copied());
    }
    Ok(total)
}

fn main() -> Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;

    let start = Instant::now();
    let tasks = (0..TASKS).map(|task| process(&device, (task..CHUNKS).step_by(TASKS)));
    let total: u64 = pollster::block_on(try_join_all(tasks))?.iter().sum();
    println!("hashed {CHUNKS} chunks of {CHUNK} words on {device} in {:.1?}", start.elapsed());

    ensure!(total == checksum((0..CHUNKS).flat_map(input).map(hash)), "the checksum is wrong");
    Ok(())
}
