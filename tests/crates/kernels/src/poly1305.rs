use poly1305::Poly1305;
use poly1305::universal_hash::KeyInit;

/// From a key and a message.
pub fn compute(mut input: &[u8]) -> [u8; 16] {
    Poly1305::new(&crate::take::<32>(&mut input).into()).compute_unpadded(input).into()
}

kernel_of!(compute -> [u8; 16]);
