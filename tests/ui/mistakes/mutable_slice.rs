//! `&mut [T]` as a parameter, under any spelling.

use warpsmith_device::prelude::*;

#[kernel]
fn spelt(_out: &mut [f32], _count: &mut u32) {}

type Output<'a> = &'a mut [f32];

#[kernel]
fn aliased(_out: Output) {}

fn main() {}
