//! Wrong uses of rust-cuda's attributes.

use cuda_std::{address_space, externally_visible, kernel};

#[kernel]
fn safe() {}

#[kernel]
unsafe fn generic<T>(_out: *mut T) {}

#[kernel]
unsafe fn mutable(_out: &mut [f32]) {}

#[address_space(texture)]
static TABLE: u32 = 0;

#[externally_visible]
fn mangled() {}

fn main() {}
