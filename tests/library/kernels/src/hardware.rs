//! Small kernels on the hardware wrappers.

use warpsmith_device::f16;
use warpsmith_device::hardware::tma::{self, Sink, Source};
use warpsmith_device::hardware::warpgroup::{self, Operand};
use warpsmith_device::hardware::{self, Barrier, Feature, Tile, async_copy, cluster};
use warpsmith_device::prelude::*;

/// Reports the architecture, and whether it has `wgmma`.
#[kernel]
pub fn architecture(out: Disjoint<[u32; 2]>) {
    for (_, out) in out {
        *out = [hardware::arch(), Feature::Warpgroup.is_available().into()];
    }
}

/// Reverses the order of 32 runs of 4 values, counting those past the end of `x` as zeros.
#[kernel(block = 32)]
pub fn reverse_runs(x: &[u32], out: Disjoint<[u32; 4]>) {
    assert!(Feature::AsyncCopy.is_available() || cfg!(not(target_arch = "nvptx64")));
    let (runs, own) = (shared![[u32; 4]; 32], thread::rank());
    async_copy::start(&runs[own], x.get(4 * own..).unwrap_or_default());
    async_copy::commit();
    async_copy::wait::<0>();
    block::sync();
    for (i, out) in out {
        *out = runs[31 - i].each_ref().map(Shared::get);
    }
}

/// Adds to each element of one tile its column, through a load and a store by TMA.
///
/// # Safety
/// The launch has one block.
#[kernel(block = 32)]
pub unsafe fn add_column<const COLS: usize>(x: Source<u32, 8, COLS>, out: Sink<u32, 8, COLS>) {
    assert!(Feature::Tma.is_available());
    let (tile, slot, col) = (shared![Tile<u32, 8, COLS>], shared![u64], thread::rank());
    // SAFETY: one thread sets the barrier up, starts each copy, and waits for its end.
    unsafe {
        let loaded = Barrier::at(slot);
        if col == 0 {
            loaded.init(1);
            loaded.arrive_expecting(Tile::<u32, 8, COLS>::BYTES);
            x.load((0, 0), tile, loaded);
        }
        block::sync();
        loaded.wait(0);
        for row in (0..8).filter(|_| col < COLS) {
            tile.at(row, col).update(|value| value + col as u32);
        }
        tma::publish();
        block::sync();
        if col == 0 {
            out.store((0, 0), tile);
            tma::commit();
            tma::wait_read::<0>();
        }
    }
}

instantiate!(unsafe add_column::<32>, add_column::<16>);

/// Each block gives the next of its cluster its number, and reads what the one after that got.
#[kernel(block = 1, cluster = 4)]
pub fn pass_round(out: Disjoint<u32>) {
    assert!(Feature::Cluster.is_available());
    let (cell, after) = (shared![u32], |steps| (cluster::rank() + steps) % cluster::size());
    cluster::sync();
    // SAFETY: the ranks exist, and each access lies between two syncs.
    let found = unsafe {
        cluster::write(cell, after(1), block::rank() as u32);
        cluster::sync();
        cluster::read(cell, after(2))
    };
    cluster::sync();
    for (_, out) in out {
        *out = found;
    }
}

/// Each of two blocks multiplies its 64 rows of `a` by `b`, which the first loads for both. Each thread gives
/// its sums.
///
/// # Safety
/// The launch has two blocks.
#[kernel(block = 128, cluster = 2)]
pub unsafe fn multiply_in_pair(
    a: Source<f16, 64, 64>,
    b: Source<f16, 64, 64>,
    out: Disjoint<[f32; 32]>,
) {
    assert!(Feature::Warpgroup.is_available());
    let (left, right) = (shared![Tile<f16, 64, 64>; 1], shared![Tile<f16, 64, 64>; 1]);
    let (slot, is_first, mut sums) = (shared![u64], thread::rank() == 0, [[0.0; 32]]);
    // SAFETY: both barriers expect their bytes before any load starts, the whole block multiplies, and
    // neither block ends before the other has its tiles.
    unsafe {
        let loaded = Barrier::at(slot);
        if is_first {
            loaded.init(1);
            loaded.arrive_expecting(2 * Tile::<f16, 64, 64>::BYTES);
        }
        cluster::meet();
        if is_first {
            a.load((64 * cluster::rank() as i32, 0), &left[0], loaded);
            if cluster::rank() == 0 {
                b.multicast((0, 0), &right[0], loaded, 0b11);
            }
        }
        loaded.wait_or(0, cluster::meet);
        cluster::meet();
        let (a, b) = (Operand::<_, 1, true>::new(left), Operand::<_, 1, false>::new(right));
        warpgroup::multiply(&mut sums, a, b, false);
        warpgroup::finish(&mut sums);
    }
    for (_, out) in out {
        *out = sums[0];
    }
}

/// Reverses `from` and adds 1. The last blocks dawdle, and the first need what those wrote in the
/// launch before.
#[kernel(block = 64, overlap)]
pub fn reverse_and_count(from: &[u32], dawdle: u32, to: Disjoint<u32>) {
    for (i, to) in to {
        let value = from[from.len() - 1 - i];
        let turns = if i > from.len() / 2 { dawdle } else { 0 };
        *to = (0..turns).fold(value, |value, _| core::hint::black_box(value)) + 1;
    }
}
