//! The kernels of the examples, a module for each.

#![no_std]

pub mod find_race;
pub mod grow;
pub mod logistic_regression;
pub mod mandelbrot;
pub mod matmul;
pub mod nbody;
pub mod pipeline;
pub mod sha256;
pub mod streams_events;
pub mod vector_add;
