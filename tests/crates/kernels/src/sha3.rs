use sha3::{Digest, Sha3_256};

pub fn compute(input: &[u8]) -> [u8; 32] {
    Sha3_256::digest(input).into()
}

kernel_of!(compute -> [u8; 32]);
