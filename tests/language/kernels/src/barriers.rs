use warpsmith_device::prelude::*;

use crate::put;

#[kernel(block = 64)]
pub fn two_rounds(out: Disjoint<u32>) {
    let slot = shared![u32];
    if thread::rank() == 0 {
        slot.set(5);
    }
    block::sync();
    let first = slot.get() + thread::rank() as u32;
    block::sync();
    if thread::rank() == 0 {
        slot.set(100);
    }
    block::sync();
    put(out, first + slot.get());
}

#[kernel(block = 64)]
pub fn waits_at_the_end(out: Disjoint<u32>) {
    put(out, thread::rank() as u32);
    block::sync();
}

/// The same test before and after a barrier invites a compiler to duplicate it.
#[kernel(block = 64)]
pub fn branch_around(even: &[u32], odd: &[u32], out: Disjoint<u32>) {
    let (slots, rank) = (shared![u32; 64], thread::rank());
    let is_odd = rank % 2 == 1;
    if is_odd {
        slots[rank].set(odd[rank / 2]);
    } else {
        slots[rank].set(even[rank / 2]);
    }
    block::sync();
    let seen = slots[63 - rank].get();
    put(out, if is_odd { even[seen as usize / 2] } else { odd[seen as usize / 2] });
}

#[kernel]
pub fn counting(below: usize, out: Disjoint<[u32; 3]>) {
    let holds = thread::rank() < below;
    let count = block::sync_count(holds) as u32;
    put(out, [count, block::sync_any(holds).into(), block::sync_all(holds).into()]);
}

#[kernel]
pub fn after_some_return(stay: usize, out: Disjoint<u32>) {
    if thread::rank() < stay {
        put(out, block::sync_count(true) as u32);
    }
}

#[kernel]
pub fn broadcast(from: usize, out: Disjoint<(u64, u8)>) {
    let first = block::broadcast(thread::index() as u64, from);
    put(out, (first, block::broadcast(thread::rank() as u64, 0) as u8));
}

#[kernel]
pub fn count_threads(out: Disjoint<u32>) {
    put(out, block::sum(1));
}

/// The map `x -> a * x + b`.
pub type Affine = (u32, u32);

/// One map after the other, which is associative but not commutative.
pub fn compose((a, b): Affine, (c, d): Affine) -> Affine {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

#[kernel]
pub fn collectives(values: &[Affine], out: Disjoint<[Affine; 4]>) {
    let value = values[thread::index()];
    let (reduced, inclusive) =
        (block::reduce(value, compose), block::inclusive_scan(value, compose));
    let (exclusive, total) = block::exclusive_scan(value, (1, 0), compose);
    put(out, [reduced, inclusive, exclusive, total]);
}

/// Rotates `values` left by one place, `rounds` times.
#[kernel(cooperative)]
pub fn rotate(rounds: u32, values: &[Global<u32>], spare: &[Global<u32>]) {
    for _ in 0..rounds {
        for i in thread::indices(values.len()) {
            spare[i].set(values[(i + 1) % values.len()].get());
        }
        grid::sync();
        for i in thread::indices(values.len()) {
            values[i].set(spare[i].get());
        }
        grid::sync();
    }
}

#[kernel(cooperative)]
pub fn panic_before_grid_sync(culprit: usize, out: Disjoint<u32>) {
    assert!(thread::index() != culprit, "left the grid");
    grid::sync();
    put(out, 1);
}

/// Thread `n` stays for `n` turns, and adds up how many threads it meets.
#[kernel]
pub fn uneven_turns(out: Disjoint<u32>) {
    put(out, (0..thread::rank()).map(|_| block::sync_count(true) as u32).sum());
}

/// Only its bounds check ends the loop.
#[kernel]
pub fn run_off_the_end(values: &[u32], turns: usize, out: Disjoint<u32>) {
    let mut sum = 0;
    for turn in 0..turns {
        sum += values[turn + thread::rank()];
        block::sync();
    }
    put(out, sum);
}

/// Each block reads from memory how often it meets, after the threads with no value have panicked.
#[kernel]
pub fn turns_from_memory(values: &[u32], turns: &[u32], stride: usize, out: Disjoint<u32>) {
    let mut sum = values[thread::rank()];
    for _ in 0..turns[block::idx().x * stride] {
        sum += block::sync_count(true) as u32;
    }
    put(out, sum);
}
