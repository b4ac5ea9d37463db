use core::marker::PhantomData;

use warpsmith_device::prelude::*;

use crate::put;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Plain)]
pub struct Mixed(pub u8, pub u32, pub u16);

#[repr(align(16))]
#[derive(Clone, Copy, Plain)]
pub struct Pair16(pub u64, pub u64);

#[repr(align(32))]
#[derive(Clone, Copy, Debug, PartialEq, Plain)]
pub struct Wide32(pub u128);

#[derive(Clone, Copy, Plain)]
pub struct Marker;

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
pub enum Figure {
    Point,
    Circle(f32),
    Box { width: u16, height: u64, filled: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
pub struct Nested<T> {
    pub flag: bool,
    pub inner: [T; 3],
    pub letter: Option<char>,
}

#[kernel]
pub fn mixed(byte: u8, fields: Mixed, wide: u128, slice: &[u32], out: Disjoint<[u64; 8]>) {
    let (Mixed(a, b, c), sum) = (fields, slice.iter().sum::<u32>());
    let (high, low, len) = ((wide >> 64) as u64, wide as u64, slice.len() as u64);
    put(out, [byte.into(), a.into(), b.into(), c.into(), high, low, len, sum.into()]);
}

#[kernel]
pub fn aligned_16(first: u32, Pair16(a, b): Pair16, out: Disjoint<u64>) {
    put(out, u64::from(first) + a + b);
}

#[kernel]
pub fn wide_array(first: u8, array: [u128; 2], out: Disjoint<u128>) {
    put(out, u128::from(first) + array[0] + array[1]);
}

#[kernel]
pub fn aligned_32(first: u8, array: [Wide32; 2], out: Disjoint<u128>) {
    put(out, u128::from(first) + array[0].0 + array[1].0);
}

#[kernel]
pub fn zero_sized(
    first: u32,
    _: Marker,
    _: [u64; 0],
    second: u32,
    _: PhantomData<f64>,
    out: Disjoint<u32>,
) {
    put(out, 10 * first + second);
}

#[kernel]
pub fn nothing() {}

#[kernel]
pub fn echo<T: Plain>(before: u8, value: T, after: u8, out: Disjoint<(u8, T, u8)>) {
    put(out, (before, value, after));
}

instantiate!(
    echo::<bool>,
    echo::<i8>,
    echo::<i16>,
    echo::<char>,
    echo::<f32>,
    echo::<f64>,
    echo::<isize>,
    echo::<i128>,
    echo::<[u8; 3]>,
    echo::<[u32; 100]>,
    echo::<(u8, f64)>,
    echo::<Option<u32>>,
    echo::<Mixed>,
    echo::<Wide32>,
    echo::<Figure>,
    echo::<Nested<Figure>>,
);

#[kernel]
pub fn areas(figures: &[Figure], out: Disjoint<f32>) {
    for (i, out) in out {
        *out = match figures[i] {
            Figure::Point | Figure::Box { filled: false, .. } => 0.0,
            Figure::Circle(radius) => 3.0 * radius * radius,
            Figure::Box { width, height, .. } => (u64::from(width) * height) as f32,
        };
    }
}

#[kernel]
pub fn index_by_value(table: [u32; 16], picks: &[u8], out: Disjoint<u32>) {
    for (i, out) in out {
        *out = table[usize::from(picks[i])];
    }
}

/// Each thread changes its own copy of a parameter.
#[kernel]
pub fn change_by_value(mut table: [u32; 4], out: Disjoint<u32>) {
    table[thread::index() % 4] += 100;
    put(out, table.iter().sum());
}

pub type Scale = f32;
pub type Input<'a> = &'a [f32];
pub type Output<'a> = Disjoint<'a, f32>;

#[kernel]
pub fn aliased<'a>(scale: Scale, x: Input<'a>, y: Output<'a>) {
    for (i, y) in y {
        *y += scale * x[i];
    }
}

/// # Safety
/// Both point at `len` elements, which do not overlap.
#[kernel]
pub unsafe fn reverse<T: Plain>(from: *const T, to: *mut T, len: usize) {
    for i in thread::indices(len) {
        // SAFETY: the caller's promise, and each index falls to one thread.
        unsafe { to.add(i).write(from.add(len - 1 - i).read()) };
    }
}

instantiate!(unsafe reverse::<u16>);
