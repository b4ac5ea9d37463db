//! Kernels that call crates from crates.io. In each module, `compute` is plain Rust, and the kernel
//! `run` applies it to many inputs. Those come from a buffer, so nothing folds.

#![no_std]
#![expect(missing_docs, reason = "each kernel's test says what it is for")]

/// Defines `run`. Input `i` lies between `bounds[i]` and `bounds[i + 1]`.
macro_rules! kernel_of {
    ($compute:ident -> $output:ty) => {
        #[warpsmith_device::kernel]
        pub fn run(bytes: &[u8], bounds: &[usize], out: warpsmith_device::Disjoint<$output>) {
            for (i, out) in out {
                *out = $compute(&bytes[bounds[i]..bounds[i + 1]]);
            }
        }
    };
}

#[cfg(feature = "aes")]
pub mod aes;
#[cfg(feature = "ark-ff")]
pub mod ark_ff;
#[cfg(feature = "base64")]
pub mod base64;
#[cfg(feature = "blake3")]
pub mod blake3;
#[cfg(feature = "chacha20")]
pub mod chacha20;
#[cfg(feature = "crc")]
pub mod crc;
#[cfg(feature = "crypto-bigint")]
pub mod crypto_bigint;
#[cfg(feature = "curve25519-dalek")]
pub mod curve25519_dalek;
#[cfg(feature = "heapless")]
pub mod heapless;
#[cfg(feature = "k256")]
pub mod k256;
#[cfg(feature = "nalgebra")]
pub mod nalgebra;
#[cfg(feature = "poly1305")]
pub mod poly1305;
#[cfg(feature = "rand_distr")]
pub mod rand_distr;
#[cfg(feature = "rand_xoshiro")]
pub mod rand_xoshiro;
#[cfg(feature = "ryu")]
pub mod ryu;
#[cfg(feature = "sha3")]
pub mod sha3;
#[cfg(feature = "siphasher")]
pub mod siphasher;
#[cfg(feature = "sort")]
pub mod sort;

/// The first `N` bytes of `input`, which then starts after them.
pub fn take<const N: usize>(input: &mut &[u8]) -> [u8; N] {
    let (first, rest) = input.split_first_chunk().expect("the input is too short");
    *input = rest;
    *first
}

/// The parts one after another, and then zeros.
pub fn joined<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let (mut all, mut end) = ([0; N], 0);
    for part in parts {
        all[end..][..part.len()].copy_from_slice(part);
        end += part.len();
    }
    all
}
