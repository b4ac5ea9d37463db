//! Types that are not plain data.

use warpsmith_device::prelude::*;

#[derive(Clone, Copy, Plain)]
struct Borrows<'a>(&'a [f32]);

#[derive(Clone, Copy, Plain)]
struct Points(&'static f32);

#[derive(Clone, Copy, Plain)]
#[repr(C, packed)]
struct Packed(u8, u32);

#[derive(Clone, Copy, Plain)]
union Either {
    flag: bool,
    byte: u8,
}

fn main() {}
