//! Keeping a reference after the launch.

use warpsmith_device::prelude::*;

#[kernel]
fn spelt(_values: &'static [u32]) {}

type Forever = &'static [u32];

#[kernel]
fn aliased(_values: Forever) {}

#[kernel]
fn bounded<'a: 'static>(_out: Disjoint<'a, u32>) {}

fn keep() -> &'static Shared<u32> {
    shared![u32]
}

fn main() {}
