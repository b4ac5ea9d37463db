//! The choices for reductions, scans, selections, histograms and sorts.

use warpsmith_kernels::primitives::sort::{DIGITS, onesweep, tile, tiled};
use warpsmith_kernels::primitives::tiling::per_thread;
use warpsmith_kernels::primitives::{histogram, reduce, select, status};

use super::Tuning;
use crate::{DeviceKind, Shape};

/// The most static shared memory that `select` or `sweep` has beside its dynamic.
const STATIC_SHARED_BYTES: usize = 3 << 10;
/// The most elements for a block or a thread whose counters have 32 bits.
const LONGEST_CHUNK: usize = 1 << 31;

/// How a pass of a sort finds each key's place.
pub(in crate::library) enum SortAlgorithm {
    /// By look-back, which needs forward progress and warps of 32 lanes.
    Onesweep,
    /// By counting first, with a block for each chunk.
    Tiled,
    /// By counting first, with a thread for each chunk.
    Serial,
}

impl Tuning<'_> {
    /// The blocks of a kernel that strides over its input: enough to keep the memory busy.
    fn resident_blocks(self, threads: usize) -> usize {
        self.multiprocessors() * if self.0.is_gpu { 1024 / threads } else { 4 }
    }

    /// The blocks of a reduction, and the threads in each.
    pub(in crate::library) fn reduce<T>(self, len: usize) -> (usize, usize) {
        let threads = self.block_size(512);
        let turns = len.div_ceil(threads * reduce::per_turn::<T>());
        (turns.clamp(1, self.resident_blocks(threads).min(status::MAX_ARRIVALS)), threads)
    }

    /// The threads in a block of a scan. Larger blocks have fewer predecessors to wait for, but each
    /// multiprocessor should get several.
    pub(in crate::library) fn scan_threads<T>(self, len: usize) -> usize {
        let per_multiprocessor = len / per_thread::<T>() / self.multiprocessors();
        self.block_size(if per_multiprocessor > 2048 { 512 } else { 256 })
    }

    /// The same for a selection, unless not even one warp's elements fit in shared memory.
    pub(in crate::library) fn select_threads<T>(self, len: usize) -> Option<usize> {
        let per_warp = 32 * select::shared_bytes_per_thread::<T>();
        let warps = (self.shared_bytes() - STATIC_SHARED_BYTES) / per_warp.max(1);
        (warps > 0).then(|| self.scan_threads::<T>(len).min(32 * warps))
    }

    /// How many elements ahead of its own a block prefetches: enough to cover the memory's latency,
    /// on the GPUs whose L2 cache holds several times that.
    pub(in crate::library) fn prefetch_distance<T>(self) -> usize {
        let has_room = self.0.compute_capability.is_some_and(|c| c == (8, 0) || c >= (8, 9));
        if has_room { self.multiprocessors() * (64 << 10) / size_of::<T>().max(1) } else { 0 }
    }

    /// The launch, and the copies of each bin, for samples that each add to `adds` of the bins.
    pub(in crate::library) fn histogram<T>(
        self,
        len: usize,
        adds: usize,
        bins: usize,
    ) -> (Shape, u32) {
        let bytes = |copies| histogram::shared_bytes(bins, copies);
        let mut fitting =
            [32, 16, 8, 4, 2, 1].into_iter().filter(|&n| bytes(n) <= self.shared_bytes());
        // Only a GPU has banks, and clearing and summing the copies must not outweigh the counting.
        let adds_per_multiprocessor = len.saturating_mul(adds) / self.multiprocessors();
        let pays = |n: u32| self.is_cuda() && n as usize * bins * 4 <= adds_per_multiprocessor;
        let copies = fitting.find(|&n| n == 1 || pays(n)).unwrap_or(0);

        let threads = self.block_size(1024);
        let turns = len.div_ceil(threads * histogram::per_turn::<T>());
        let blocks = turns.min(self.resident_blocks(threads)).max(len.div_ceil(LONGEST_CHUNK));
        (Shape::new(blocks, threads).shared_bytes(bytes(copies)), copies)
    }

    pub(in crate::library) fn sort_algorithm(self) -> SortAlgorithm {
        match self.0.is_gpu {
            true if self.0.forward_progress && self.lanes() == 32 => SortAlgorithm::Onesweep,
            false if self.0.kind == DeviceKind::Cpu => SortAlgorithm::Serial,
            _ => SortAlgorithm::Tiled,
        }
    }

    /// The threads in a block of a onesweep sort whose threads take `items` keys.
    pub(in crate::library) fn onesweep_threads<K, V>(self, items: usize) -> usize {
        let threads = onesweep::threads::<K, V>();
        let bytes = tile::shared_bytes::<K, V>(threads / 32, threads * items);
        if bytes + STATIC_SHARED_BYTES <= self.shared_bytes() { threads } else { DIGITS }
    }

    /// The warps in a block of a tiled sort, and the keys in its chunk.
    pub(in crate::library) fn tiled_sort<K, V>(self, len: usize) -> (usize, usize) {
        let tile_len = |warps: usize| warps * self.lanes() * tiled::ITEMS;
        let fits = |&warps: &usize| {
            let bytes = tile::shared_bytes::<K, V>(warps, tile_len(warps));
            warps * self.lanes() <= self.most_threads()
                && bytes + tiled::STATIC_SHARED_BYTES <= self.shared_bytes()
        };
        let warps = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
        // Several rounds of blocks, so that little of the device idles through the last.
        let chunk_len = len.div_ceil(16 * self.multiprocessors()).clamp(1, LONGEST_CHUNK);
        (warps, chunk_len.next_multiple_of(tile_len(warps)))
    }

    /// The keys in a thread's chunk of a serial sort. With fewer, its counts would be more work
    /// than its keys.
    pub(in crate::library) fn serial_sort(self, len: usize) -> usize {
        len.div_ceil(4 * self.multiprocessors()).clamp(4 * DIGITS, LONGEST_CHUNK)
    }
}
