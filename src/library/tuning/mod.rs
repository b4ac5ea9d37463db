//! All that the library chooses by the device: algorithms, tilings, and the sizes of launches.
//!
//! Each choice is a function of the device's [`Properties`] and the problem's size. The figures for
//! CUDA were measured on an H200; the others suit any vendor's GPU, or the CPU.

mod attention;
mod matrices;
mod primitives;
mod products;
mod top_k;

pub(super) use attention::Workload;
pub(super) use products::{Instances, Plan, Problem, Storage, Tiling};
use warpsmith_kernels::primitives::tiling::MAX_WARPS;

use crate::{DeviceKind, Enqueue, Properties};

/// The choices for one device.
#[derive(Clone, Copy)]
pub(super) struct Tuning<'a>(&'a Properties);

impl<'a> Tuning<'a> {
    pub(super) fn of(on: &'a impl Enqueue) -> Self {
        Self(on.device().properties())
    }

    fn is_cuda(self) -> bool {
        self.0.kind == DeviceKind::Cuda
    }

    fn multiprocessors(self) -> usize {
        self.0.multiprocessors as usize
    }

    fn lanes(self) -> usize {
        self.0.warp_size as usize
    }

    fn shared_bytes(self) -> usize {
        self.0.max_shared_bytes as usize
    }

    /// The largest one-dimensional block whose size is a power of two.
    fn most_threads(self) -> usize {
        1 << self.0.max_threads_per_block.min(self.0.max_block[0]).ilog2()
    }

    /// The threads in a block: `tuned` on CUDA, and elsewhere as many as suit any vendor's GPU, or
    /// few enough coroutines for the CPU.
    fn block_size(self, tuned: usize) -> usize {
        if self.is_cuda() {
            return tuned;
        }
        let portable = if self.0.is_gpu { 256 } else { 128 };
        portable.min(self.most_warp_threads())
    }

    /// The same for a kernel that gains from a large block on any GPU.
    fn large_block_size(self, tuned: usize) -> usize {
        if self.0.is_gpu { tuned.min(self.most_warp_threads()) } else { self.block_size(tuned) }
    }

    /// The largest block of the kernels that combine their warps' results.
    fn most_warp_threads(self) -> usize {
        self.most_threads().min(MAX_WARPS * self.lanes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CPU's properties, for a test to change.
    pub(super) fn properties() -> Properties {
        crate::Device::open("cpu").unwrap().properties().clone()
    }

    #[test]
    fn a_block_has_no_more_warps_or_threads_than_it_may() {
        let mut device = properties();
        device.is_gpu = true;
        for (lanes, threads, width, expected) in
            [(32, 1024, 1024, 256), (4, 1024, 1024, 128), (8, 192, 192, 128), (16, 256, 128, 128)]
        {
            (device.warp_size, device.max_threads_per_block) = (lanes, threads);
            device.max_block[0] = width;
            assert_eq!(Tuning(&device).block_size(1024), expected);
        }
    }
}
