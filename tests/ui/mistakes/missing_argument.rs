//! The last argument is left out.

use warpsmith::prelude::*;
use warpsmith_device::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

fn call(x: &DeviceBuffer<f32>) {
    let _ = saxpy(2.0, x);
}

fn main() {}
