//! Searches for the number that, after a text, gives the SHA-256 hash with the most leading zeros.
//! The kernel uses the `sha2` crate as it is. An argument sets how many numbers to try.

use std::env;

use anyhow::{Context, Result, ensure};
use kernels::sha256::{hash, score, search};
use warpsmith::prelude::*;

const TEXT: &[u8] = b"Warpsmith";
/// The host tries only this many itself.
const CHECKED: u32 = 1 << 15;

fn main() -> Result<()> {
    let nonces: u32 = match env::args().nth(1) {
        Some(text) => text.parse().with_context(|| format!("`{text}` is not a count"))?,
        None => CHECKED,
    };
    ensure!(nonces > 0, "give a count of at least 1");

    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    println!("computing {nonces} hashes on {}", device.name());

    let (text, mut best) = (stream.upload(TEXT)?, stream.upload(&[u64::MAX])?);
    search(&text, nonces, &mut best).launch(&stream, nonces.div_ceil(16) as usize)?;
    let best = stream.download(&best)?[0];

    let nonce = best as u32;
    let hex: String = hash(TEXT, nonce).iter().map(|byte| format!("{byte:02x}")).collect();
    println!("{nonce} gives {hex}");
    ensure!(best == score(TEXT, nonce), "the host finds another hash for {nonce}");
    let is_best = (0..nonces.min(CHECKED)).all(|other| best <= score(TEXT, other));
    ensure!(is_best, "the host finds a better number");
    Ok(())
}
