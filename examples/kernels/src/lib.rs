//! The kernels of the examples, a module for each.

#![no_std]

pub mod grow;
pub mod logistic_regression;
pub mod mandelbrot;
pub mod pipeline;
pub mod streams_events;
pub mod vector_add;
