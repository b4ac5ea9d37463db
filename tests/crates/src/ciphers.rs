//! Ciphers and message authentication.

use crate::support::*;

/// FIPS 197, appendices B and C.1.
#[cfg(feature = "aes")]
#[harness::test]
fn aes(stream: &Stream) -> Result<()> {
    let known = [
        (
            hex("2b7e151628aed2a6abf7158809cf4f3c 3243f6a8885a308d313198a2e0370734"),
            hex("3925841d02dc09fbdc118597196a0b32"),
        ),
        (
            hex("000102030405060708090a0b0c0d0e0f 00112233445566778899aabbccddeeff"),
            hex("69c4e0d86a7b0430d8cdb78070b4c55a"),
        ),
    ];
    check!(stream, aes, known, |rng| bytes(rng, 32..=32))
}

/// RFC 8439, section 2.3.2: the key stream, which is what zeros become.
#[cfg(feature = "chacha20")]
#[harness::test]
fn chacha20(stream: &Stream) -> Result<()> {
    let input = [Vec::from_iter(0..32), hex("000000090000004a00000000"), vec![0; 64]].concat();
    let block = hex("10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e
                     d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e");
    check!(stream, chacha20, [(input, block)], |rng| bytes(rng, 44..=44 + 128))
}

/// RFC 8439, section 2.5.2.
#[cfg(feature = "poly1305")]
#[harness::test]
fn poly1305(stream: &Stream) -> Result<()> {
    let key = hex("85d6be7857556d337f4452fe42d506a80103808afb0db2fd4abff6af4149f51b");
    let input = [key, "Cryptographic Forum Research Group".into()].concat();
    let tag = hex("a8061dc1305136c6c22b8baf0c0127a9");
    check!(stream, poly1305, [(input, tag)], |rng| bytes(rng, 32..300))
}
