//! The kernel of `mandelbrot`.

use warpsmith_device::prelude::*;

/// The part of the complex plane that a picture shows.
#[derive(Clone, Copy, Plain)]
pub struct Window {
    /// The real part at the left edge.
    pub left: f32,
    /// The imaginary part at the top edge.
    pub top: f32,
    /// The width and height of a pixel.
    pub step: f32,
}

/// The rounds after which the point of a pixel escapes, up to `limit`. This is an ordinary
/// function: the kernel calls it, and so does the host, to check the picture.
pub fn escape_time(window: Window, row: usize, col: usize, limit: u32) -> u32 {
    let (re, im) = (window.left + col as f32 * window.step, window.top - row as f32 * window.step);
    let (mut x, mut y, mut rounds) = (0.0f32, 0.0f32, 0);
    while rounds < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        rounds += 1;
    }
    rounds
}

/// Fills `picture` with the escape time of each pixel.
#[kernel]
pub fn mandelbrot(window: Window, limit: u32, picture: DisjointMatrix<u32>) {
    for ((row, col), pixel) in picture {
        *pixel = escape_time(window, row, col, limit);
    }
}
