//! Functions that cannot be kernels.

use warpsmith_device::prelude::*;

#[kernel]
async fn waits() {}

#[kernel]
const extern "C" fn returns() -> u32 {
    1
}

#[kernel]
fn conditional(#[cfg(unix)] _flag: bool) {}

#[kernel]
struct NotAFunction;

fn main() {}
