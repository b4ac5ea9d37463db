//! Collections, sorting and text.

use crate::support::*;

/// Burrows and Wheeler's own example, and Wikipedia's, which is long enough for quicksort.
#[cfg(feature = "sort")]
#[harness::test]
fn sort_unstable(stream: &Stream) -> Result<()> {
    let known = [
        ("abraca", "caraab"),
        (
            "SIX.MIXED.PIXIES.SIFT.SIXTY.PIXIE.DUST.BOXES",
            "TEXYDST.E.IXIXIXXSSMPPS.B..E.S.EUSFXDIIOIIIT",
        ),
    ];
    check!(stream, sort, known.map(|(a, b)| (a.into(), b.into())), |rng| bytes(rng, ..=256))
}

/// Sequence A051037 of the OEIS.
#[cfg(feature = "heapless")]
#[harness::test]
fn heapless(stream: &Stream) -> Result<()> {
    let known = [
        (vec![0], "1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 25, 27, 30".into()),
        (vec![50], "250, 256, 270, 288, 300, 320, 324, 360, 375, 384, 400, 405".into()),
    ];
    check!(stream, heapless, known, |rng| vec![rng.u8(..200)])
}

/// RFC 4648, section 10.
#[cfg(feature = "base64")]
#[harness::test]
fn base64(stream: &Stream) -> Result<()> {
    let known =
        [("f", "Zg==\0"), ("fo", "Zm8=\0"), ("foob", "Zm9vYg==\0"), ("foobar", "Zm9vYmFy\0")];
    check!(stream, base64, known.map(|(a, b)| (a.into(), b.into())), |rng| bytes(rng, ..=96))
}

/// The limits of IEEE 754's binary64, as the reference implementation's tests print them.
#[cfg(feature = "ryu")]
#[harness::test]
fn ryu(stream: &Stream) -> Result<()> {
    let known = [
        (hex("7fefffffffffffff"), "1.7976931348623157e308\0".into()),
        (hex("0010000000000000"), "2.2250738585072014e-308\0".into()),
        (hex("0000000000000001"), "5e-324\0".into()),
    ];
    check!(stream, ryu, known, |rng| bytes(rng, 8..=8))
}
