//! A partition that gives every element to every thread.

use warpsmith_device::partition::Partition;
use warpsmith_device::prelude::*;

enum Everything {}

impl Partition for Everything {
    type Piece<'k, T: 'k> = &'k mut [T];
}

#[kernel]
fn race(_out: Disjoint<u32, Everything>) {}

fn main() {}
