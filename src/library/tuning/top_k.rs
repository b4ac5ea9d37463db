//! The choices for top-k.

use warpsmith_kernels::top_k::THREADS;

use super::Tuning;
use crate::Shape;

impl Tuning<'_> {
    /// The parts into which top-k cuts each row, so that a few long rows still fill the device.
    pub(in crate::library) fn top_k_parts(self, (rows, cols): (usize, usize), k: usize) -> usize {
        // One block goes through the best of all parts, so that should take no longer than a part.
        let balanced = (cols / k).isqrt();
        (2 * self.multiprocessors() / rows).min(cols / 4096).min(balanced).max(1)
    }

    /// The launch for so many `parts` in all, which have `cols` each.
    pub(in crate::library) fn top_k_shape(self, parts: usize, cols: usize) -> Shape {
        let threads = (cols / 2).next_power_of_two().max(32).min(self.block_size(THREADS));
        Shape::new(parts.min(self.0.max_grid[0] as usize), threads)
    }
}
