//! The kernels of the examples, a module for each.

#![no_std]

pub mod mandelbrot;
pub mod vector_add;
