//! A parameter that is one type to the host, and a larger one beside the real closure.

use warpsmith_device::prelude::*;

trait Pick {
    type Value: Plain;
}

impl<F: Fn()> Pick for F {
    type Value = [u8; 4000];
}

#[closure]
fn nothing() -> impl Fn() {
    || ()
}

impl Pick for Nothing {
    type Value = u8;
}

#[kernel]
fn confused<F: Fn() + Pick>(_f: F, _value: <F as Pick>::Value) {}

fn main() {}
