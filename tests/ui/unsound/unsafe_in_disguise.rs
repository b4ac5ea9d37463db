//! Doing through the macros what needs `unsafe`.

use warpsmith_device::prelude::*;

#[kernel]
#[target_feature(enable = "avx512f")]
fn special() {}

#[kernel]
unsafe fn wild(_address: *mut u32) {}

#[kernel]
fn body() {
    *core::ptr::dangling_mut::<u32>() = 1;
}

fn main() {
    let _ = wild(core::ptr::dangling_mut::<u32>());
}
