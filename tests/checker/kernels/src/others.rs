//! Kernels that try the checker itself.

use warpsmith_device::prelude::*;

/// Each block adds to the running total of the one before it.
#[kernel]
pub fn chained_sum(ticket: &[Atomic<u32>], ready: &[Atomic<u32>], sums: &[Global<u32>]) {
    let own = ticket[0].fetch_add(1, Ordering::Relaxed) as usize;
    if own > 0 {
        while ready[own - 1].load(Ordering::Acquire) == 0 {
            thread::pause(20);
        }
    }
    // The first total is ordered only through all the blocks between.
    let before = if own > 0 { sums[own - 1].get() + sums[0].get() } else { 1 };
    sums[own].set(before);
    ready[own].store(1, Ordering::Release);
}

/// Neighbouring threads write the bytes of one word.
#[kernel]
pub fn own_bytes(out: Disjoint<u8>) {
    for (i, out) in out {
        *out = i as u8;
    }
}

/// Copies values with padding through shared memory.
#[kernel(block = 32)]
pub fn padded_values(out: Disjoint<[(u8, u64); 3]>) {
    let (slots, t) = (shared![[(u8, u64); 3]; 32], thread::rank());
    slots[t].iter().for_each(|slot| slot.set((t as u8, 7)));
    block::sync();
    for (_, out) in out {
        *out = slots[31 - t].each_ref().map(Shared::get);
    }
}

/// Writes down the order in which the threads run.
#[kernel]
pub fn arrival_order(count: &[Atomic<u32>], order: &[Global<u32>]) {
    order[count[0].fetch_add(1, Ordering::Relaxed) as usize].set(thread::index() as u32);
}

/// Half of each warp takes a branch.
#[kernel]
pub fn odd_lanes(out: &[Global<u32>]) {
    if thread::index() % 2 == 1 {
        out[thread::index()].set(1);
    }
}

static CALLS: Atomic<u32> = Atomic::new(0);

/// Adds to a static.
#[kernel]
pub fn count_call() {
    CALLS.fetch_add(1, Ordering::Relaxed);
}

/// Reads the static.
#[kernel]
pub fn read_calls(out: &[Global<u32>]) {
    out[0].set(CALLS.load(Ordering::Relaxed));
}

/// Has inline PTX on a path that only some GPUs take.
#[kernel]
pub fn with_tuned_path(out: Disjoint<u32>) {
    #[cfg(target_arch = "nvptx64")]
    if warpsmith_device::sys::arch() >= 80 {
        unsafe { core::arch::asm!("membar.cta;") };
    }
    out.into_iter().for_each(|(_, out)| *out = 6);
}

/// Rounds a product and then a sum.
#[kernel]
pub fn multiply_and_add(a: f32, b: f32, out: &[Global<f32>]) {
    out[0].set(a * a + b);
}

/// Has an instruction that the checker cannot run.
#[kernel]
pub fn with_assembly(out: Disjoint<u32>) {
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!("membar.cta;");
    }
    out.into_iter().for_each(|(_, out)| *out = 5);
}
