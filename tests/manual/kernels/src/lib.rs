//! The kernels that the manual quotes, a module for each page. The page explains them.

#![allow(missing_docs)]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
#![no_std]

use warpsmith_device::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Disjoint<f32>) {
    // Each thread gets its own elements of `y`, whatever the launch shape.
    for (i, y) in y {
        *y += a * x[i];
    }
}

pub mod hardware;
pub mod inline_ptx;
pub mod tutorial;
