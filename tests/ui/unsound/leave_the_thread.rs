//! Handing what one thread owns to another.

use warpsmith_device::prelude::*;

#[kernel]
fn shuffled(mut out: Disjoint<u32>) {
    warp::shuffle(out.mine().unwrap().1, 0);
}

#[kernel]
fn broadcast(out: Disjoint<u32>) {
    block::broadcast(out, 0);
}

fn main() {}
