use warpsmith_device::hardware::tma::{self, Sink, Source};
use warpsmith_device::hardware::{Barrier, Feature, Tile, async_copy};
use warpsmith_device::prelude::*;

#[kernel(block = 32)]
pub fn reverse_runs(input: &[f32], out: Disjoint<[f32; 4]>) {
    let (tile, run) = (shared![[f32; 4]; 32], thread::rank());
    if Feature::AsyncCopy.is_available() {
        async_copy::start(&tile[run], &input[4 * run..]);
        async_copy::commit();
        async_copy::wait::<0>();
    } else {
        tile[run].store(0, input.load_or::<4>(4 * run, 0.0));
    }
    block::sync();
    for (i, out) in out {
        *out = tile[31 - i].each_ref().map(Shared::get);
    }
}

/// # Safety
/// The launch has one block.
#[kernel(block = 32)]
pub unsafe fn double(x: Source<f32, 8, 32>, out: Sink<f32, 8, 32>) {
    assert!(Feature::Tma.is_available());
    let (tile, slot, col) = (shared![Tile<f32, 8, 32>], shared![u64], thread::rank());
    // SAFETY: one thread sets the barrier up, starts each copy, and waits for its end.
    unsafe {
        let loaded = Barrier::at(slot);
        if col == 0 {
            loaded.init(1);
            loaded.arrive_expecting(Tile::<f32, 8, 32>::BYTES);
            x.load((0, 0), tile, loaded);
        }
        block::sync();
        loaded.wait(0);
        (0..8).for_each(|row| tile.at(row, col).update(|x| 2.0 * x));
        tma::publish();
        block::sync();
        if col == 0 {
            out.store((0, 0), tile);
            tma::commit();
            tma::wait_read::<0>();
        }
    }
}
