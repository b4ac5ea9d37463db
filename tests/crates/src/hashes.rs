//! Hashes and checksums.

use crate::support::*;

/// The reference implementation's test vectors, whose inputs count up modulo 251.
#[cfg(feature = "blake3")]
#[harness::test]
fn blake3(stream: &Stream) -> Result<()> {
    let known = [
        (0, "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"),
        (7169, "a003fc7a51754a9b3c7fae0367ab3d782dccf28855a03d435f8cfe74605e7817"),
        (8193, "bab6c09cb8ce8cf459261398d2e7aef35700bf488116ceb94a36d0f5f1b7bc3b"),
        (31744, "62b6960e1a44bcc1eb1a611a8d6235b6b4b78f32e7abc4fb4c6cdcce94895c47"),
    ];
    let known = known.map(|(len, hash)| ((0..251).cycle().take(len).collect(), hex(hash)));
    check!(stream, blake3, known, |rng| bytes(rng, ..6000))
}

/// NIST's examples for FIPS 202: the messages of 0 and of 1,600 bits.
#[cfg(feature = "sha3")]
#[harness::test]
fn sha3(stream: &Stream) -> Result<()> {
    let known = [
        (vec![], hex("a7ffc6f8bf1ed76651c14756a061d662f580ff4de43b49fa82d80a4b80f8434a")),
        (vec![0xa3; 200], hex("79f38adec5c20307a98ef76e8324afbfd46cfd81b22e3973c65fa1bd9de31787")),
    ];
    check!(stream, sha3, known, |rng| bytes(rng, ..500))
}

/// Aumasson and Bernstein, "SipHash: a fast short-input PRF", appendix A.
#[cfg(feature = "siphasher")]
#[harness::test]
fn siphasher(stream: &Stream) -> Result<()> {
    let known = [((0..16).chain(0..15).collect(), hex("a129ca6149be45e5"))];
    check!(stream, siphasher, known, |rng| bytes(rng, 16..100))
}

/// The check values of CRC RevEng's catalogue, for CRC-32/ISO-HDLC, CRC-64/XZ and CRC-82/DARC.
#[cfg(feature = "crc")]
#[harness::test]
fn crc(stream: &Stream) -> Result<()> {
    let checks = hex("cbf43926 995dc9bbdf1939fa 0000000000009ea83f625023801fd612");
    check!(stream, crc, [("123456789".into(), checks)], |rng| bytes(rng, ..100))
}
