//! The kernel of `sha256`.

use sha2::{Digest, Sha256};
use warpsmith_device::prelude::*;

/// The hash of `text` followed by the bytes of `nonce`. The `sha2` crate knows nothing of GPUs.
pub fn hash(text: &[u8], nonce: u32) -> [u8; 32] {
    Sha256::new().chain_update(text).chain_update(nonce.to_be_bytes()).finalize().into()
}

/// Lower for a hash that starts with more zeros. The low half is the nonce itself.
pub fn score(text: &[u8], nonce: u32) -> u64 {
    let [a, b, c, d, ..] = hash(text, nonce);
    u64::from(u32::from_be_bytes([a, b, c, d])) << 32 | u64::from(nonce)
}

/// Lowers `best[0]` to the least score among the first `nonces`.
#[kernel]
pub fn search(text: &[u8], nonces: u32, best: &[Atomic<u64>]) {
    let scores = thread::indices(nonces as usize).map(|nonce| score(text, nonce as u32));
    let least = block::reduce(scores.min().unwrap_or(u64::MAX), u64::min);
    if thread::rank() == 0 {
        best[0].fetch_min(least, Ordering::Relaxed);
    }
}
