//! Wrong options.

use warpsmith_device::prelude::*;

#[kernel(blocks = 256)]
fn unknown() {}

#[kernel(block = 64, max_threads = 128)]
fn both() {}

#[kernel(min_blocks = 2)]
fn unbounded() {}

#[kernel(block = [64, 64])]
fn too_large() {}

fn main() {}
