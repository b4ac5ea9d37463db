use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use warpsmith_device::atomic::{AtomicInteger, AtomicValue, Block, Device, System};
use warpsmith_device::prelude::*;

use crate::put;

#[kernel]
pub fn arithmetic<T: AtomicValue>(values: &[T], cells: &[Atomic<T>]) {
    for i in thread::indices(values.len()) {
        cells[0].fetch_add(values[i], Relaxed);
        cells[1].fetch_sub(values[i], Acquire);
        cells[2].fetch_min(values[i], Release);
        cells[3].fetch_max(values[i], AcqRel);
    }
}

#[kernel]
pub fn bitwise<T: AtomicInteger>(values: &[T], cells: &[Atomic<T, System>]) {
    for i in thread::indices(values.len()) {
        cells[0].fetch_and(values[i], Relaxed);
        cells[1].fetch_or(values[i], SeqCst);
        cells[2].fetch_xor(values[i], Relaxed);
    }
}

instantiate!(arithmetic::<u8>, arithmetic::<i8>, arithmetic::<i16>, arithmetic::<u32>);
instantiate!(arithmetic::<i32>, arithmetic::<u64>, arithmetic::<i64>);
instantiate!(arithmetic::<f32>, arithmetic::<f64>);
instantiate!(bitwise::<u8>, bitwise::<u16>, bitwise::<u32>, bitwise::<u64>);

/// Each thread gets a ticket, an earlier thread's number, and whether it won the race.
#[kernel]
pub fn exchanges(cells: &[Atomic<u32>], out: Disjoint<[u32; 3]>) {
    let own = thread::index() as u32 + 1;
    let ticket = cells[0].fetch_update(Relaxed, |count| count + 1);
    let won = cells[2].compare_exchange(0, own, AcqRel).is_ok();
    put(out, [ticket, cells[1].swap(own, Relaxed), won.into()]);
}

#[kernel]
pub fn histogram(bytes: &[u8], bins: &[Global<u32>], total: &[Atomic<f32>]) {
    let (local, sum) = (shared![u32; 256], shared![f32]);
    let share = || (thread::rank()..256).step_by(block::size());
    share().for_each(|bin| local[bin].set(0));
    if thread::rank() == 0 {
        sum.set(0.0);
    }
    block::sync();
    for i in thread::indices(bytes.len()) {
        local[usize::from(bytes[i])].atomic().fetch_add(1, Relaxed);
        sum.atomic().fetch_add(bytes[i].into(), Relaxed);
    }
    block::sync();
    for bin in share() {
        bins[bin].atomic().fetch_add(local[bin].get(), Relaxed);
    }
    if thread::rank() == 0 {
        total[0].fetch_add(sum.get(), Relaxed);
    }
}

fn last_arrival_sums(is_last: impl FnOnce() -> bool, stores: &[Global<u32>], sum: &[Global<u32>]) {
    stores[block::rank()].set(block::rank() as u32 + 1);
    if is_last() {
        sum[0].set(stores.iter().map(Global::get).sum());
    }
}

#[kernel(block = 1)]
pub fn arrive(counter: &[Atomic<u32>], stores: &[Global<u32>], sum: &[Global<u32>]) {
    last_arrival_sums(|| counter[0].fetch_add(1, AcqRel) as usize == grid::size() - 1, stores, sum);
}

#[kernel(block = 1)]
pub fn arrive_core(counter: &[AtomicU32], stores: &[Global<u32>], sum: &[Global<u32>]) {
    last_arrival_sums(|| counter[0].fetch_add(1, AcqRel) as usize == grid::size() - 1, stores, sum);
}

#[kernel(block = 1)]
pub fn arrive_fenced(counter: &[Atomic<u32>], stores: &[Global<u32>], sum: &[Global<u32>]) {
    let is_last = || {
        atomic::fence::<Device>(SeqCst);
        let before = counter[0].fetch_add(1, Relaxed);
        core::sync::atomic::fence(SeqCst);
        before as usize == grid::size() - 1
    };
    last_arrival_sums(is_last, stores, sum);
}

#[kernel]
pub fn store_then_load(value: u32, cells: &[Atomic<u32, Block>], out: Disjoint<u32>) {
    cells[0].store(value, Release);
    atomic::fence::<Block>(AcqRel);
    put(out, cells[0].load(Acquire));
}

#[kernel]
pub fn core_widths(flags: &[AtomicBool], bytes: &[AtomicU8], words: &[AtomicU64]) {
    let i = thread::index();
    if !flags[i % 3].swap(true, Relaxed) {
        words[0].fetch_add(1 << 40, SeqCst);
    }
    bytes[i % 3].fetch_add(1, Relaxed);
    core::sync::atomic::compiler_fence(SeqCst);
    words[1].fetch_max(i as u64, Relaxed);
    let _ = words[2].try_update(AcqRel, Acquire, |word| Some(word + 3));
    if i == 0 {
        words[3].fetch_nand(0xff, Relaxed);
    }
}
