//! The choices for attention.

use warpsmith_kernels::attention::{ROWS, SHORT, TALL};

use super::Tuning;
use crate::Shape;

/// What a block spends on starting and ending, as so many positions.
const OVERHEAD: f64 = 220.0;

/// The scores of a pass, as the blocks share them out.
#[derive(Clone, Copy)]
pub(in crate::library) struct Workload {
    /// Over the whole batch.
    pub heads: usize,
    /// The positions that are cut into patches, and those that a block goes through for each.
    pub own: usize,
    pub others: usize,
    pub is_causal: bool,
}

impl Workload {
    fn patches(self, rows: usize) -> usize {
        self.heads.saturating_mul(self.own.div_ceil(rows))
    }

    /// The positions that the mean patch goes through.
    fn mean_length(self, rows: usize) -> f64 {
        let skipped = if self.is_causal {
            self.own.next_multiple_of(rows).saturating_sub(rows) / 2
        } else {
            0
        };
        self.others.saturating_sub(skipped) as f64
    }
}

impl Tuning<'_> {
    fn is_hopper(self) -> bool {
        self.0.compute_capability == Some((9, 0))
    }

    /// Whether narrow heads should take tall patches, if the code for those is there. Their third
    /// warpgroup keeps the tensor cores busier, but they waste more at the end and on the diagonal.
    pub(in crate::library) fn takes_tall_patches(self, work: Workload) -> bool {
        let cost = |rows: usize| {
            let rounds = work.patches(rows).div_ceil(self.multiprocessors()) as f64;
            let masked = if work.is_causal && rows == TALL { 100.0 } else { 0.0 };
            rounds * rows as f64 * (work.mean_length(rows) + masked + OVERHEAD)
        };
        self.is_hopper() && cost(TALL) < 1.13 * cost(ROWS)
    }

    /// The same for short patches, which spread little work over more multiprocessors. Causal ones differ
    /// in length, so some can follow others.
    pub(in crate::library) fn takes_short_patches(self, work: Workload) -> bool {
        let units = self.multiprocessors();
        self.is_hopper()
            && work.patches(SHORT) <= units + if work.is_causal { units / 2 } else { 0 }
    }

    /// The launch for patches of `rows`. A block that stays loads its next patch while it finishes one,
    /// but its share is fixed, where new blocks go to whichever multiprocessor is free.
    pub(in crate::library) fn attention_grid(self, work: Workload, rows: usize) -> Shape {
        let (patches, units) = (work.patches(rows), self.multiprocessors());
        let idle = match work.is_causal {
            true => {
                ((2 * units - patches % (2 * units)) % (2 * units)) as f64 * work.mean_length(rows)
            }
            false => 0.0,
        };
        let stays = self.is_hopper() && idle < OVERHEAD * patches as f64;
        Shape::blocks(patches.min(if stays { units } else { self.0.max_grid[0] as usize }))
    }

    /// The parts into which decoding splits a cache of `keys`, if each part takes so many `blocks`.
    pub(in crate::library) fn cache_parts(self, blocks: usize, keys: usize) -> usize {
        /// A shorter part would spend more on its start and its end than on its keys.
        const SHORTEST: usize = 256;
        // With TMA, one block keeps a multiprocessor's share of the memory busy.
        let wanted = self.multiprocessors() * if self.is_hopper() { 1 } else { 2 };
        (wanted / blocks.max(1)).min(keys.div_ceil(SHORTEST)).max(1)
    }

    /// The launch that decodes `parts` in all, each in `blocks`.
    pub(in crate::library) fn decoding_grid(self, parts: usize, blocks: usize) -> Shape {
        let [_, height, depth] = self.0.max_grid.map(|size| size as usize);
        let shape = Shape::blocks([1, blocks.min(height), parts.min(depth)]);
        // Two blocks share the memory only on CUDA, which has enough.
        if self.is_cuda() {
            shape
        } else {
            shape.shared_bytes(self.shared_bytes().min(32 << 10) - 1024)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_patches_are_for_work_that_would_leave_the_device_idle() {
        let mut device = super::super::tests::properties();
        (device.compute_capability, device.multiprocessors) = (Some((9, 0)), 132);
        let is_short = |heads, is_causal| {
            Tuning(&device).takes_short_patches(Workload {
                heads,
                own: 1024,
                others: 1024,
                is_causal,
            })
        };
        assert!(is_short(8, false) && is_short(12, true));
        assert!(!is_short(9, false) && !is_short(13, true));
    }

    /// `tests/attention` relies on the last three to reach those patches, in blocks that stay.
    #[test]
    fn tall_patches_are_for_work_that_fills_them() {
        let mut device = super::super::tests::properties();
        (device.compute_capability, device.max_grid[0]) = (Some((9, 0)), i32::MAX as u32);
        for (units, heads, [own, others], is_causal, is_tall, blocks) in [
            (132, 12, [1024; 2], false, false, 96),
            (132, 512, [1024; 2], true, false, 132),
            (132, 64, [8192; 2], false, true, 132),
            (132, 32, [16384; 2], true, true, 2752),
            (2, 4, [570, 200], false, true, 2),
            (2, 4, [570, 800], true, true, 2),
            (2, 4, [250, 800], true, false, 2),
        ] {
            device.multiprocessors = units;
            let (tuning, work) = (Tuning(&device), Workload { heads, own, others, is_causal });
            assert_eq!(tuning.takes_tall_patches(work), is_tall, "{heads} heads of {own}");
            let grid = tuning.attention_grid(work, if is_tall { TALL } else { ROWS });
            assert_eq!(grid, Shape::blocks(blocks), "{heads} heads of {own}");
        }
    }
}
