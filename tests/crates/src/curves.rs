//! Elliptic curves, and the fields beneath them.

use crate::support::*;

/// One times the base point of RFC 8032, section 5.1.
#[cfg(feature = "curve25519-dalek")]
#[harness::test]
fn ed25519_base_point(stream: &Stream) -> Result<()> {
    let (one, base) = ([vec![1], vec![0; 31]].concat(), [vec![0x58], vec![0x66; 31]].concat());
    check!(stream, curve25519_dalek::edwards, [(one, base)], |rng| bytes(rng, 32..=32))
}

/// RFC 7748, section 6.1: Alice's public key, and the secret that she shares with Bob.
#[cfg(feature = "curve25519-dalek")]
#[harness::test]
fn x25519(stream: &Stream) -> Result<()> {
    let alice = hex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
    let bob = hex("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
    let known = [
        (
            [alice.clone(), vec![9], vec![0; 31]].concat(),
            hex("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"),
        ),
        (
            [alice, bob].concat(),
            hex("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"),
        ),
    ];
    check!(stream, curve25519_dalek::x25519, known, |rng| bytes(rng, 64..=64))
}

/// The generator of SEC 2, section 2.4.1, and its product with -3 from Chuck Batson's test vectors.
#[cfg(feature = "k256")]
#[harness::test]
fn k256(stream: &Stream) -> Result<()> {
    let known = [
        (
            [vec![0; 31], vec![1]].concat(),
            hex("04 79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798
                    483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8"),
        ),
        (
            hex("fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd036413e"),
            hex("04 f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9
                    c77084f09cd217ebf01cc819d5c80ca99aff5666cb3ddce4934602897b4715bd"),
        ),
    ];
    check!(stream, k256, known, |rng| bytes(rng, 32..=32))
}

/// libff's root of unity for `alt_bn128`, which is 5 to the power of (r - 1) / 2²⁸.
#[cfg(feature = "ark-ff")]
#[harness::test]
fn ark_ff(stream: &Stream) -> Result<()> {
    let exponent = hex("000000030644e72e131a029b85045b68181585d2833e84879b9709143e1f593f");
    let root = hex("2a3c09f0a58a7e8500e0a7eb8ef62abc402d111e41112ed49bd61b6e725b19f0");
    let known = [([vec![0; 31], vec![5], exponent].concat(), root)];
    check!(stream, ark_ff, known, |rng| bytes(rng, 64..=64))
}

/// `SQRT_M1` of RFC 9496, section 4.1, which is 2 to the power of (p - 1) / 4 modulo 2²⁵⁵ - 19.
#[cfg(feature = "crypto-bigint")]
#[harness::test]
fn crypto_bigint(stream: &Stream) -> Result<()> {
    let input = hex("0000000000000000000000000000000000000000000000000000000000000002
                     1ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffb
                     7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed");
    let root = hex("2b8324804fc1df0b2b4d00993dfbd7a72f431806ad2fe478c4ee1b274a0ea0b0");
    check!(stream, crypto_bigint, [(input, root)], |rng| bytes(rng, 96..=96))
}
