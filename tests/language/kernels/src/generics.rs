use core::ops::Add;

use generic::{ClampTo, double, map};
use warpsmith_device::prelude::*;

pub trait Operator: Plain {
    fn apply(self, x: u32) -> u32;
}

#[derive(Clone, Copy, Plain)]
pub struct Affine {
    pub factor: u32,
    pub offset: u32,
}

impl Operator for Affine {
    fn apply(self, x: u32) -> u32 {
        self.factor * x + self.offset
    }
}

#[derive(Clone, Copy, Plain)]
pub struct Doubling;

impl Operator for Doubling {
    fn apply(self, x: u32) -> u32 {
        2 * x
    }
}

#[kernel]
pub fn apply<O>(operator: O, values: Disjoint<u32>)
where
    O: Operator,
{
    for (_, value) in values {
        *value = operator.apply(*value);
    }
}

#[kernel]
pub fn add<const N: u32>(values: Disjoint<u32>) {
    for (_, value) in values {
        *value += N;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
pub struct Metres(pub f32);

impl Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[closure]
pub fn shift<T: Plain + Add<Output = T>>(by: T) -> impl Fn(T) -> T {
    move |x| x + by
}

#[closure]
pub fn is_even() -> impl Fn(&u32) -> bool {
    |x| x % 2 == 0
}

#[kernel]
pub fn keep<F: Fn(&u32) -> bool>(test: F, values: Disjoint<u32>) {
    for (_, value) in values {
        *value = Some(*value).filter(&test).unwrap_or(0);
    }
}

instantiate!(apply::<Affine>, apply::<Doubling>, add::<3>, add::<5>, keep::<IsEven>);
instantiate!(double::<u32>, double::<Metres>, map::<i32, ClampTo>, map::<Metres, Shift<Metres>>);
