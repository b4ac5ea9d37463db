//! Arguments of the wrong type.

use warpsmith::prelude::*;
use warpsmith_device::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

fn calls(a: f64, x: &DeviceBuffer<f32>, integers: &DeviceBuffer<u32>, y: &mut DeviceBuffer<f32>) {
    let _ = saxpy(a, x, &mut *y);
    let _ = saxpy(2.0, integers, &mut *y);
    let _ = saxpy(2.0, x, x);
}

fn main() {}
