use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};

use crate::{joined, take};

/// From a key, a nonce and up to 128 bytes: those bytes, encrypted from the second block on.
pub fn compute(mut input: &[u8]) -> [u8; 128] {
    let mut cipher = ChaCha20::new(&take::<32>(&mut input).into(), &take::<12>(&mut input).into());
    let mut text = joined(&[input]);
    cipher.seek(64_u32);
    cipher.apply_keystream(&mut text[..input.len()]);
    text
}

kernel_of!(compute -> [u8; 128]);
