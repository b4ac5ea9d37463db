use aes::Aes128;
use aes::cipher::{BlockDecrypt, BlockEncrypt, KeyInit};

use crate::{joined, take};

/// From a key and a block: the block encrypted, and the block decrypted.
pub fn compute(mut input: &[u8]) -> [u8; 32] {
    let cipher = Aes128::new(&take::<16>(&mut input).into());
    let [mut encrypted, mut decrypted] = [take::<16>(&mut input).into(); 2];
    cipher.encrypt_block(&mut encrypted);
    cipher.decrypt_block(&mut decrypted);
    joined(&[&encrypted, &decrypted])
}

kernel_of!(compute -> [u8; 32]);
