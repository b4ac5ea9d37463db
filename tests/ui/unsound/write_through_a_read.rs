//! Writing to a buffer that is only borrowed to read, or is lent twice.

use warpsmith::prelude::*;
use warpsmith_device::prelude::*;

#[kernel]
fn count(_bins: &[Atomic<u32>]) {}

#[kernel]
fn both(_first: Disjoint<u32>, _second: Disjoint<u32>) {}

fn shared_borrow(bins: &DeviceBuffer<u32>) {
    let _ = count(bins);
}

fn lent_twice(slice: DeviceSliceMut<u32>) {
    let _ = both(slice, slice);
}

fn main() {}
