//! Host memory as an argument.

use warpsmith::prelude::*;
use warpsmith_device::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    for (i, y) in y {
        *y += a * x[i];
    }
}

#[derive(Clone, Copy, Plain)]
struct Settings(u32);

#[kernel]
fn configure(_settings: Settings) {}

fn calls(x: Vec<f32>, y: &mut DeviceBuffer<f32>) {
    let _ = saxpy(2.0, &x[..], y);
    let _ = configure(&Settings(1));
}

fn main() {}
