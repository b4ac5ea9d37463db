#![allow(unexpected_cfgs, reason = "the derived code tests a feature `asm`")]

use ark_ff::{BigInt, Field, Fp256, MontBackend, MontConfig, PrimeField};

use crate::{joined, take};

#[derive(MontConfig)]
#[modulus = "21888242871839275222246405745257275088548364400416034343698204186575808495617"]
#[generator = "5"]
struct Bn254;

type Fr = Fp256<MontBackend<Bn254, 4>>;

fn number(input: &mut &[u8]) -> BigInt<4> {
    let mut limbs = [(); 4].map(|()| u64::from_be_bytes(take(input)));
    limbs[0] &= u64::MAX >> 3;
    limbs.reverse();
    BigInt(limbs)
}

fn bytes(element: Fr) -> [u8; 32] {
    let [d, c, b, a] = element.into_bigint().0.map(u64::to_be_bytes);
    joined(&[&a, &b, &c, &d])
}

/// From a base and an exponent, in the scalar field of BN254: the power, its inverse and its root.
pub fn compute(mut input: &[u8]) -> [u8; 96] {
    let power = Fr::new(number(&mut input)).pow(number(&mut input));
    let (inverse, root) = (power.inverse().unwrap_or_default(), power.sqrt().unwrap_or_default());
    joined(&[&bytes(power), &bytes(inverse), &bytes(root)])
}

kernel_of!(compute -> [u8; 96]);
