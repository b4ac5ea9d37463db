pub mod edwards {
    use curve25519_dalek::{EdwardsPoint, Scalar};

    /// From a scalar: the base point times its fifth power, by way of the precomputed tables.
    pub fn compute(mut input: &[u8]) -> [u8; 32] {
        let s = Scalar::from_bytes_mod_order(crate::take(&mut input));
        EdwardsPoint::mul_base(&(s * s * s * s * s)).compress().to_bytes()
    }

    kernel_of!(compute -> [u8; 32]);
}

pub mod x25519 {
    use curve25519_dalek::MontgomeryPoint;

    use crate::take;

    /// From a private key and a point: their product, by the Montgomery ladder.
    pub fn compute(mut input: &[u8]) -> [u8; 32] {
        let (key, point) = (take(&mut input), MontgomeryPoint(take(&mut input)));
        point.mul_clamped(key).to_bytes()
    }

    kernel_of!(compute -> [u8; 32]);
}
