//! Types that mean nothing on a device.

use warpsmith_device::prelude::*;

#[derive(Clone, Copy)]
struct Settings(u32);

#[kernel]
fn by_value(_settings: Settings) {}

#[kernel]
fn by_reference(_scale: &f32) {}

#[kernel]
fn elements(_all: &[Settings]) {}

#[kernel]
fn pointer(_out: *mut f32) {}

fn main() {}
