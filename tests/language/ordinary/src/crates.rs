use glam::{Mat4, Quat, Vec3, Vec4};
use num_complex::Complex32;
use rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};
use warpsmith_device::prelude::*;

/// Element `i` is the hash of the first `i` bytes.
#[kernel]
pub fn hash_prefixes(text: &[u8], out: Disjoint<[u8; 32]>) {
    for (len, out) in out {
        *out = sha256(&text[..len]);
    }
}

pub fn sha256(text: &[u8]) -> [u8; 32] {
    Sha256::digest(text).into()
}

/// glam's code for x86 rounds halves to even, and its portable code away from zero.
#[kernel]
pub fn round(values: Disjoint<[f32; 4]>) {
    for (_, value) in values {
        *value = Vec4::from(*value).round().into();
    }
}

/// Gives whether this is the GPU's code too.
#[kernel]
pub fn narrow(value: f64, out: Disjoint<[u16; 2]>) {
    for (_, out) in out {
        *out = [warpsmith_device::f16::from_f64(value).to_bits(), cfg!(target_os = "cuda").into()];
    }
}

/// Turns about z, doubles, and moves 1 along x.
#[kernel]
pub fn transform(angle: f32, points: Disjoint<[f32; 3]>) {
    let turn = Quat::from_rotation_z(angle);
    let matrix = Mat4::from_scale_rotation_translation(Vec3::splat(2.0), turn, Vec3::X);
    for (_, point) in points {
        *point = matrix.transform_point3(Vec3::from(*point)).into();
    }
}

#[kernel]
pub fn with_libm(inputs: &[f64], out: Disjoint<[f64; 4]>) {
    for (i, out) in out {
        let x = inputs[i];
        *out = [libm::sin(x), libm::log1p(x), libm::cbrt(x), libm::expf(x as f32).into()];
    }
}

/// The square of each root of unity, and its length.
#[kernel]
pub fn roots_of_unity(out: Disjoint<[f32; 3]>) {
    let step = core::f32::consts::TAU / out.len() as f32;
    for (i, out) in out {
        let root = Complex32::new(0.0, step * i as f32).exp();
        let square = root * root;
        *out = [square.re, square.im, square.norm()];
    }
}

pub fn draws(seed: u64) -> [u64; 3] {
    let mut xoshiro = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut pcg, mut bytes) = (rand_pcg::Pcg64::seed_from_u64(seed), [0; 8]);
    xoshiro.jump();
    pcg.fill_bytes(&mut bytes[..5]);
    [xoshiro.next_u64(), pcg.next_u64(), u64::from_le_bytes(bytes)]
}

#[kernel]
pub fn generate(out: Disjoint<[u64; 3]>) {
    for (i, out) in out {
        *out = draws(i as u64);
    }
}
