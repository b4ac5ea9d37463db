use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The encoding of up to 96 bytes, which must decode to them.
pub fn compute(input: &[u8]) -> [u8; 128] {
    let (mut text, mut decoded) = ([0; 128], [0; 96]);
    let len = STANDARD.encode_slice(input, &mut text).unwrap_or(0);
    let len = STANDARD.decode_slice(&text[..len], &mut decoded).unwrap_or(0);
    assert!(decoded[..len] == *input);
    text
}

kernel_of!(compute -> [u8; 128]);
