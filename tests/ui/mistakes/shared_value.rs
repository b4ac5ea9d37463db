//! Shared memory has no first value.

use warpsmith_device::prelude::*;

#[kernel]
fn sevens() {
    let _words = shared![7; 32];
}

fn main() {}
