use core::fmt::{self, Write};

use warpsmith_device::prelude::*;

use crate::put;

#[kernel]
pub fn split(values: &[u32], at: usize, out: Disjoint<[u32; 2]>) {
    let (left, right) = values.split_at(at);
    assert!(left.len() < right.len(), "{left:?} is no shorter than {right:?}");
    put(out, [left.iter().sum(), right.iter().sum()]);
}

#[kernel]
pub fn compare(left: u32, right: u32) {
    assert_eq!(left, right, "in thread {}", thread::index());
}

#[kernel]
pub fn complain(value: f32, count: i64) {
    panic!("{value:.2} is wrong {count} times");
}

#[derive(Clone, Copy, Debug, Plain)]
pub struct Reading {
    pub place: Option<char>,
    pub value: f64,
    pub count: i128,
}

struct Cursor<'a>(core::slice::IterMut<'a, u8>);

impl Write for Cursor<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            *self.0.next().ok_or(fmt::Error)? = byte;
        }
        Ok(())
    }
}

#[kernel]
pub fn describe(reading: Reading, out: Disjoint<[u8; 128]>) {
    for (_, out) in out {
        let Reading { value, count, .. } = reading;
        write!(Cursor(out.iter_mut()), "{reading:?} {value:>9.2e} {count:#x}").unwrap();
    }
}

#[kernel]
pub fn greet(value: f32) {
    println!("thread {} has {value} and 100%s", thread::index());
}
