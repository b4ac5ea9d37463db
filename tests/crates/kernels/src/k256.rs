use k256::elliptic_curve::ops::Reduce;
use k256::elliptic_curve::sec1::ToEncodedPoint;
use k256::{ProjectivePoint, Scalar, U256};

use crate::{joined, take};

/// From a private key: the public one, uncompressed.
pub fn compute(mut input: &[u8]) -> [u8; 65] {
    let key = <Scalar as Reduce<U256>>::reduce_bytes(&take::<32>(&mut input).into());
    joined(&[(ProjectivePoint::GENERATOR * key).to_affine().to_encoded_point(false).as_bytes()])
}

kernel_of!(compute -> [u8; 65]);
