//! The choices for matrix products, softmax and layer norm.

use warpsmith_kernels::gemm::portable::{self, Tiling as _};
use warpsmith_kernels::rows;

use super::Tuning;
use crate::Shape;

impl Tuning<'_> {
    /// Whether a batch's matrices are so small that most of any tile would be empty.
    pub(in crate::library) fn takes_threads_for_elements(
        self,
        [batches, rows, cols]: [usize; 3],
        depth: usize,
    ) -> bool {
        batches > 1 && rows.saturating_mul(cols).saturating_mul(depth) <= 1 << 15
    }

    /// A launch with a thread for each element. With an axis for each of the tensor's, none has to divide.
    pub(in crate::library) fn for_elements(self, [batches, rows, cols]: [usize; 3]) -> Shape {
        let most = self.0.max_grid[1].min(self.0.max_grid[2]) as usize;
        match rows.max(batches) <= most && (32..=most).contains(&cols) {
            true => Shape::threads([cols, rows, batches]),
            false => Shape::threads(batches * rows * cols),
        }
    }

    /// The threads for each row of a softmax or a layer norm, and the launch.
    pub(in crate::library) fn rows(self, rows: usize, cols: usize) -> (u32, Shape) {
        let most = self.block_size(1024).min(self.lanes().pow(2));
        let team_for = |runs: usize| cols.div_ceil(4 * runs).clamp(1, most).next_power_of_two();
        // With too few rows to fill the device, more threads each take less of one.
        let wanted = self.multiprocessors() * most / 4;
        let team = wanted.div_ceil(rows.max(1)).next_power_of_two();
        let team = team.max(rows::GROUP as usize).clamp(team_for(rows::RUNS), team_for(1));
        let block = if team > self.lanes() { team } else { 128 };
        let blocks = if cols == 0 { 0 } else { rows.div_ceil(block / team) };
        (team as u32, Shape::new(blocks, block))
    }

    /// Whether a product of `f32` takes the large tiling, of which it would have so many `tiles`.
    pub(in crate::library) fn takes_large_tiles(self, tiles: usize) -> bool {
        let fills_device = tiles >= 3 * self.multiprocessors() / 2;
        self.0.is_gpu && portable::Large::THREADS <= self.most_threads() && fills_device
    }
}
