//! A pointer, or a cell, behind a generic parameter or in plain data.

use core::cell::Cell;

use warpsmith_device::Param;
use warpsmith_device::prelude::*;

#[kernel]
fn anything<P: for<'k> Param<'k>>(_pointer: P) {}

#[constant]
static CHANGES: core::sync::atomic::AtomicU32 = core::sync::atomic::AtomicU32::new(0);

#[kernel]
fn cells(_racy: &[Cell<u32>]) {}

fn main() {}
