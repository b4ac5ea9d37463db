use crypto_bigint::modular::runtime_mod::{DynResidue, DynResidueParams};
use crypto_bigint::{Encoding, U256};

use crate::{joined, take};

/// From a base, an exponent and a modulus, which is made odd: the power, and its inverse or zero.
pub fn compute(mut input: &[u8]) -> [u8; 64] {
    let [base, exponent, modulus] = [(); 3].map(|()| U256::from_be_bytes(take(&mut input)));
    let power =
        DynResidue::new(&base, DynResidueParams::new(&(modulus | U256::ONE))).pow(&exponent);
    let (inverse, exists) = power.invert();
    let inverse = if exists.into() { inverse.retrieve() } else { U256::ZERO };
    joined(&[&power.retrieve().to_be_bytes(), &inverse.to_be_bytes()])
}

kernel_of!(compute -> [u8; 64]);
