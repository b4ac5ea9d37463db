use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::hint::black_box;

use warpsmith_device::prelude::*;

use crate::put;

#[kernel]
pub fn push_and_sum(last: u32, out: Disjoint<u32>) {
    let mut values = Vec::new();
    for value in 1..=last {
        black_box(&mut values).push(value);
    }
    put(out, values.iter().sum());
}

#[kernel]
pub fn allocate(bytes: usize, out: Disjoint<u32>) {
    put(out, black_box(vec![1_u8; bytes])[bytes - 1].into());
}

#[kernel]
pub fn try_to_allocate(bytes: usize, out: Disjoint<u32>) {
    put(out, black_box(&mut Vec::<u8>::new()).try_reserve(bytes).is_ok().into());
}

#[repr(align(256))]
struct Aligned(u32);

/// The commonest value, the length of a formatted number, and a box's misalignment and contents.
#[kernel]
pub fn collections(values: &[u32], out: Disjoint<[u32; 4]>) {
    let mut counts = BTreeMap::new();
    for &value in values {
        *counts.entry(value).or_insert(0) += 1;
    }
    let commonest = counts.into_iter().max_by_key(|&(_, count)| count).unwrap().0;
    let boxed = black_box(Box::new(Aligned(commonest)));
    let misalignment = black_box(&raw const *boxed).addr() % 256;
    put(out, [commonest, format!("<{commonest}>").len() as u32, misalignment as u32, boxed.0]);
}
