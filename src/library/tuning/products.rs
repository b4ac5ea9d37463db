//! The tiling of a product on tensor cores, whether it is split along its depth, and which factors are copied.
//!
//! Times are in cycles, and fit what an H200 takes.

use warpsmith_kernels::gemm::tiles::{PANELS, turns_left, turns_right};

use super::Tuning;
use crate::Shape;

/// What a launch adds to a sequence of them, however little it does.
const LAUNCH: f64 = 3500.0;
/// The bytes that the device's memory gives in a cycle.
const BANDWIDTH: f64 = 2300.0;

/// The kernels of `tiled_gemm!`, as values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    Large,
    Wide,
    Medium,
    Small,
    Tiny,
    Skinny,
    Thin,
    Warps,
    Anywhere,
}

/// A set of kernels that differ only in their tiling.
#[derive(Clone, Copy)]
pub enum Instances {
    /// The library's, for a result of the factors' type.
    Own,
    /// The library's, for the sums themselves.
    Unrounded,
    /// Those of an epilogue. They are few, since each edit of it compiles them again.
    Fused,
}

impl Tiling {
    const FOR_WARPGROUPS: [Self; 7] =
        [Self::Large, Self::Wide, Self::Medium, Self::Small, Self::Tiny, Self::Skinny, Self::Thin];

    /// Whether those `instances` have it, for elements of so many `bytes`.
    pub const fn is_in(self, instances: Instances, bytes: usize) -> bool {
        match (instances, self) {
            (_, Self::Warps) => bytes == 2,
            (_, Self::Anywhere) => bytes == 1,
            (Instances::Own, _)
            | (Instances::Unrounded, Self::Medium | Self::Skinny)
            | (Instances::Fused, Self::Medium) => true,
            // Sums of 8-bit floats take twice the registers.
            (Instances::Fused, Self::Large | Self::Small) => bytes == 2,
            _ => false,
        }
    }

    /// The kernel's rows and columns, and the bytes of its depth.
    fn sizes(self) -> [usize; 3] {
        match self {
            Self::Large => [128, 256, 128],
            Self::Wide => [128, 192, 128],
            Self::Medium | Self::Warps => [128, 128, 128],
            Self::Small => [64, 128, 128],
            Self::Tiny => [64, 64, 256],
            Self::Skinny => [64, 32, 256],
            Self::Thin => [64, 8, 256],
            Self::Anywhere => [128, 64, 128],
        }
    }

    /// Whether it makes the transpose of the result, from `b` times `a`. The tensor cores take no fewer than
    /// 64 rows, but as few as 8 columns.
    pub fn is_turned(self) -> bool {
        matches!(self, Self::Skinny | Self::Thin)
    }

    /// The steps of each part, for a `depth` of elements of so many `bytes`.
    pub fn steps(self, depth: usize, bytes: usize, parts: usize) -> usize {
        depth.div_ceil(self.sizes()[2] / bytes).div_ceil(parts).max(1)
    }

    /// Two things that go with the result's rows and columns, in the kernel's order.
    fn order<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_turned() { [second, first] } else { [first, second] }
    }

    fn patches(self, [batches, rows, cols]: [usize; 3]) -> usize {
        let ([rows, cols], [height, width, _]) = (self.order([rows, cols]), self.sizes());
        batches * rows.div_ceil(height) * cols.div_ceil(width)
    }
}

/// How a factor lies in memory.
#[derive(Clone, Copy)]
pub struct Storage {
    pub matrices: usize,
    pub is_k_major: bool,
    /// Whether the tensor cores can load it as it is.
    pub is_aligned: bool,
    /// Whether its rows start inside cache lines.
    pub straddles: bool,
}

#[derive(Clone, Copy)]
pub struct Problem {
    /// That of the result.
    pub shape: [usize; 3],
    pub depth: usize,
    pub element_bytes: usize,
    pub factors: [Storage; 2],
    /// The shared memory of an epilogue's inputs, beside a tile of the result.
    pub side_bytes: fn([usize; 2]) -> usize,
    pub instances: Instances,
    /// The tiling of a device that lacks `wgmma`.
    pub only: Option<Tiling>,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub tiling: Tiling,
    /// Into which the depth is split.
    pub parts: usize,
    /// Whether each factor is first copied to aligned rows.
    pub copies: [bool; 2],
    pub launch: Shape,
    time: f64,
}

impl Tuning<'_> {
    /// The fastest plan that writes the result at once, unless two passes are faster.
    pub(in crate::library) fn one_pass(self, problem: Problem) -> Option<Plan> {
        let plan = self.fastest(problem, false)?;
        let first = self.first_pass(problem);
        (plan.time <= first.time + LAUNCH).then_some(plan)
    }

    /// The fastest plan that writes the sums, in parts if that helps.
    pub(in crate::library) fn first_pass(self, problem: Problem) -> Plan {
        let problem = Problem { side_bytes: |_| 0, instances: Instances::Unrounded, ..problem };
        self.fastest(problem, true).expect("some tiling takes each layout")
    }

    fn fastest(self, problem: Problem, may_split: bool) -> Option<Plan> {
        let [batches, rows, cols] = problem.shape;
        let tilings =
            problem.only.as_ref().map_or(&Tiling::FOR_WARPGROUPS[..], std::slice::from_ref);
        let mut best: Option<Plan> = None;
        for &tiling in
            tilings.iter().filter(|it| it.is_in(problem.instances, problem.element_bytes))
        {
            let steps = tiling.steps(problem.depth, problem.element_bytes, 1);
            let most =
                (self.multiprocessors() / tiling.patches(problem.shape).max(1)).min(steps / 4);
            let parts = if may_split && batches == 1 { most.max(1) } else { 1 };
            for copies in [[false, false], [false, true], [true, false], [true, true]] {
                let Some(mut plan) = self.plan(problem, tiling, parts, copies) else { continue };
                if may_split {
                    plan.time += 8.0 * (parts * batches * rows * cols) as f64 / BANDWIDTH;
                }
                best = best.filter(|best| best.time <= plan.time).or(Some(plan));
            }
        }
        best
    }

    /// `None` if the kernel cannot do it so. A step lasts as long as its products or its loads do.
    fn plan(
        self,
        problem: Problem,
        tiling: Tiling,
        parts: usize,
        copies: [bool; 2],
    ) -> Option<Plan> {
        let Problem { shape: shape @ [_, rows, cols], depth, element_bytes, factors, .. } = problem;
        let ([height, width, step_bytes], [left, right]) = (tiling.sizes(), tiling.order(factors));
        let can_load = |index: usize| {
            if copies[index] { factors[index].straddles } else { factors[index].is_aligned }
        };
        let can_turn = (left.is_k_major || turns_left(height, width))
            && (right.is_k_major || turns_right(width));
        let stage = ((height + width) * step_bytes).max((problem.side_bytes)([height, width]));
        let patches = tiling.patches(shape) * parts;
        let (launch, stages) = match problem.only {
            // A block stays on each multiprocessor, and loads for its next patch during the last.
            None => {
                let room = self.shared_bytes() - 1024 - PANELS * height * 128;
                (Shape::blocks(patches.min(self.multiprocessors())), room / stage)
            }
            // Two blocks share one, if they fit.
            Some(_) => {
                let stages = (self.shared_bytes().saturating_sub(1024) / 2 / stage).max(1);
                let blocks = Shape::blocks(patches);
                // The launch refuses a device that has no room even for the factors.
                let fits = (problem.side_bytes)([height, width]) <= self.shared_bytes();
                (blocks.shared_bytes(stages * stage), if fits { 4 } else { 0 })
            }
        };
        (can_load(0) && can_load(1) && can_turn && stages >= 2).then_some(())?;

        // A line of 128 bytes comes sooner if fewer blocks share the L2 cache. It takes longer if it
        // straddles two, and longest if it lies beyond the edge.
        let busy = (patches as f64 / self.multiprocessors() as f64).clamp(0.65, 1.0);
        let load = |index: usize, lines: usize, size: usize| {
            let there = size as f64 / size.div_ceil(lines).max(1) as f64;
            let straddles = factors[index].straddles && !copies[index];
            there * if straddles { 3.4 } else { 1.9 * busy } + (lines as f64 - there) * 5.0
        };
        let [down, across] = tiling.order([height, width]);
        let loads = load(0, down, rows) + load(1, across, cols);
        // Small tiles leave the tensor cores less slack.
        let products = (height * width) as f64 / 32.0;
        let step = (loads.max(products) + 0.1 * loads.min(products)) * (step_bytes / 128) as f64;
        let step = step * if stages < 4 { 1.0 + 0.15 * (4 - stages) as f64 } else { 1.0 };
        let rounds = patches.div_ceil(self.multiprocessors()) as f64;
        let steps = tiling.steps(depth, element_bytes, parts) as f64;
        let time =
            rounds * (steps * step + 300.0) + (rounds + 2.0) * (height * width) as f64 / 48.0;

        let bytes = |index: usize| {
            [factors[index].matrices, shape[1 + index], depth, element_bytes]
                .map(|it| it as f64)
                .iter()
                .product::<f64>()
        };
        let copying = (0..2)
            .filter(|&index| copies[index])
            .map(|index| LAUNCH + 2.0 * bytes(index) / BANDWIDTH);
        // Each factor comes from memory once.
        let time = time.max((bytes(0) + bytes(1)) / BANDWIDTH + 0.1 * time) + copying.sum::<f64>();
        Some(Plan { tiling, parts, copies, launch, time })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/library` relies on these sizes to reach each tiling on 132 multiprocessors.
    #[test]
    fn the_plan_fills_the_device() {
        let mut device = super::super::tests::properties();
        (device.multiprocessors, device.max_shared_bytes) = (132, 227 << 10);
        let plan = |rows, cols, depth| {
            let factor =
                Storage { matrices: 1, is_k_major: true, is_aligned: true, straddles: false };
            let problem = Problem {
                shape: [1, rows, cols],
                depth,
                element_bytes: 2,
                factors: [factor; 2],
                side_bytes: |_| 0,
                instances: Instances::Own,
                only: None,
            };
            let tuning = Tuning(&device);
            let plan = tuning.one_pass(problem).unwrap_or_else(|| tuning.first_pass(problem));
            (plan.tiling, plan.parts > 1)
        };
        assert_eq!(plan(4090, 4072, 584), (Tiling::Large, false));
        assert_eq!(plan(1400, 2290, 584), (Tiling::Wide, false));
        assert_eq!(plan(1270, 1544, 584), (Tiling::Medium, false));
        assert_eq!(plan(1000, 1000, 584), (Tiling::Small, false));
        assert_eq!(plan(700, 696, 584), (Tiling::Tiny, false));
        assert_eq!(plan(120, 2000, 584), (Tiling::Skinny, false));
        assert_eq!(plan(128, 2048, 8192), (Tiling::Tiny, false));
        assert_eq!(plan(7, 4000, 584), (Tiling::Thin, false));
        assert_eq!(plan(9, 300, 20000), (Tiling::Skinny, true));
        assert_eq!(plan(250, 376, 40000), (Tiling::Medium, true));
    }
}
