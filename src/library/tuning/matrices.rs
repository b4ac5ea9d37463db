//! The choices for matrix products, softmax and layer norm.

use warpsmith_kernels::gemm::portable::{self, Tiling as _};
use warpsmith_kernels::gemm::tiled;
#[cfg(feature = "cuda")]
use warpsmith_kernels::gemm::warpgroup::{Deep, Large, Medium, Small, Tiling, Wide};
use warpsmith_kernels::rows;

use super::Tuning;
use crate::Shape;

/// A tiling of the product on `wgmma`, as a value.
#[cfg(feature = "cuda")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::library) enum WarpgroupTiling {
    Deep,
    Small,
    Medium,
    Wide,
    Large,
}

/// How a batch of products is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::library) enum BatchPlan {
    /// Once, with a thread for each element.
    Direct,
    /// Once, with a block for each tile.
    Tiles,
    /// As so many single products.
    OneByOne,
}

impl Tuning<'_> {
    /// The plan for `[batches, m, n, k]`. `are_matrices` says that each operand's strides suit a single
    /// product. The bounds are estimates, from the rates of the kernels and the cost of a launch.
    pub(in crate::library) fn batch_plan(
        self,
        [batches, m, n, k]: [usize; 4],
        has_tensor_cores: bool,
        are_matrices: bool,
    ) -> BatchPlan {
        let terms = m.saturating_mul(n).saturating_mul(k);
        let tiles = m.div_ceil(tiled::ROWS).saturating_mul(n.div_ceil(tiled::WIDE));
        let is_alone = batches == 1 || tiles >= self.multiprocessors();
        if batches == 0 || terms <= 1 << 15 {
            BatchPlan::Direct
        } else if are_matrices && (is_alone || !has_tensor_cores && terms > 1 << 24) {
            BatchPlan::OneByOne
        } else if has_tensor_cores {
            BatchPlan::Tiles
        } else {
            BatchPlan::Direct
        }
    }

    /// The launch of a product on tiles, for a result of `[batches, m, n]`. The blocks of the wide tiling
    /// stay, so that each loads its next tile while it finishes one.
    pub(in crate::library) fn tiled_grid(
        self,
        [batches, m, n]: [usize; 3],
        is_wide: bool,
    ) -> Shape {
        let (cols, most) = match is_wide {
            true => (tiled::WIDE, self.multiprocessors()),
            false => (tiled::NARROW, self.0.max_grid[0] as usize),
        };
        Shape::blocks((batches * m.div_ceil(tiled::ROWS) * n.div_ceil(cols)).min(most))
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

#[cfg(feature = "cuda")]
impl Tuning<'_> {
    /// The tiling for a result of `sizes`, summed over `depth`. `straddles` says of each factor whether
    /// its rows start inside cache lines.
    pub(in crate::library) fn warpgroup_tiling(
        self,
        sizes: [usize; 2],
        depth: usize,
        straddles: [bool; 2],
    ) -> WarpgroupTiling {
        // Adding the parts up takes as long as about 12 k-tiles do.
        let blocks = sizes[0].div_ceil(Deep::ROWS) * sizes[1].div_ceil(Deep::COLS) * Deep::PARTS;
        let sharing = blocks.div_ceil(self.multiprocessors());
        if sharing <= 2 && depth.div_ceil(64) * (Deep::PARTS - sharing) / Deep::PARTS >= 12 {
            return WarpgroupTiling::Deep;
        }
        let costs = [
            (WarpgroupTiling::Large, self.cost::<Large>(sizes, straddles)),
            (WarpgroupTiling::Wide, self.cost::<Wide>(sizes, straddles)),
            (WarpgroupTiling::Medium, self.cost::<Medium>(sizes, straddles)),
            (WarpgroupTiling::Small, self.cost::<Small>(sizes, straddles)),
        ];
        costs.into_iter().min_by_key(|cost| cost.1).expect("there are four").0
    }

    /// The blocks that share so many `tiles` of clusters: at most one to a multiprocessor, unless they
    /// take parts.
    pub(in crate::library) fn warpgroup_blocks<L: Tiling>(self, tiles: usize) -> usize {
        let most = if L::PARTS > 1 { tiles } else { self.multiprocessors() / L::CLUSTER };
        tiles.min(most) * L::CLUSTER
    }

    /// A measure of the time that one k-tile of the whole product takes. Multiplying a subtile costs
    /// twice what loading one does, and lasts as long in a round that leaves multiprocessors idle.
    /// Loads share the L2 cache, so only their total counts; those that straddle its lines count twice.
    fn cost<L: Tiling>(self, [rows, cols]: [usize; 2], straddles: [bool; 2]) -> usize {
        let blocks = rows.div_ceil(L::ROWS) * cols.div_ceil(L::COLS) * L::CLUSTER;
        let [a, b] = straddles.map(|straddles| 1 + usize::from(straddles));
        let multiplying =
            blocks.next_multiple_of(self.multiprocessors()) * 2 * L::HEIGHT * L::WIDTH;
        multiplying + blocks * (a * L::HEIGHT + b * L::WIDTH)
    }
}

#[cfg(all(test, feature = "cuda"))]
mod tests {
    use super::*;

    /// `tests/library` relies on the first three sizes to reach each plan.
    #[test]
    fn a_batch_is_one_launch_unless_each_product_fills_the_device() {
        let mut device = super::super::tests::properties();
        device.multiprocessors = 132;
        let plans = |sizes, are_matrices| {
            [true, false].map(|is_half| Tuning(&device).batch_plan(sizes, is_half, are_matrices))
        };
        assert_eq!(plans([5, 3, 4, 7], true), [BatchPlan::Direct; 2]);
        assert_eq!(plans([70, 130, 136, 72], true), [BatchPlan::Tiles, BatchPlan::Direct]);
        assert_eq!(plans([2, 1700, 1600, 9], true), [BatchPlan::OneByOne; 2]);
        assert_eq!(plans([2, 1700, 1600, 9], false), [BatchPlan::Tiles, BatchPlan::Direct]);
        assert_eq!(plans([9, 512, 512, 512], true), [BatchPlan::Tiles, BatchPlan::OneByOne]);
    }

    /// `tests/library` relies on these sizes to reach each tiling on 132 multiprocessors.
    #[test]
    fn the_tiling_fills_the_last_round() {
        let mut device = super::super::tests::properties();
        device.multiprocessors = 132;
        let best = |rows, cols| Tuning(&device).warpgroup_tiling([rows, cols], 1001, [true; 2]);
        assert_eq!(best(200, 1000), WarpgroupTiling::Deep);
        assert_eq!(best(760, 1000), WarpgroupTiling::Small);
        assert_eq!(best(1270, 1544), WarpgroupTiling::Medium);
        assert_eq!(best(3060, 3048), WarpgroupTiling::Wide);
        assert_eq!(best(4090, 4072), WarpgroupTiling::Large);
    }
}
