//! Kernels that take other crates' types.

use glam::{Mat4, Vec3};
use warpsmith_device::prelude::*;
use warpsmith_device::{PlainPod, f16};

/// Moves each point.
#[kernel]
pub fn transform(by: Mat4, points: Disjoint<Vec3>) {
    for (_, point) in points {
        *point = by.transform_point3(*point);
    }
}

/// Writes the mean of each pixel's first three channels.
#[kernel]
pub fn brightness(pixels: &[PlainPod<[u8; 4]>], out: Disjoint<f16>) {
    for (i, out) in out {
        let [red, green, blue, _] = pixels[i].map(f32::from);
        *out = f16::from_f32((red + green + blue) / 3.0);
    }
}
