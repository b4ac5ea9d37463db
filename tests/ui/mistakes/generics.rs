//! Instances and closures that cannot be.

use warpsmith_device::prelude::*;

#[kernel]
fn map(_f: impl Fn(f32) -> f32) {}

#[kernel]
unsafe fn raw<T: Plain>(_out: *mut T) {}

instantiate!(raw::<f32>);

fn main() {
    let scale = 2.0;
    let _ = map(|x: f32| x * scale);
}
