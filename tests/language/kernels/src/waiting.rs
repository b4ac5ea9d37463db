use core::sync::atomic::Ordering::{Acquire, Release};

use warpsmith_device::prelude::*;

use crate::put;

fn wait_for(cell: &Atomic<u32>, value: u32) {
    while cell.load(Acquire) != value {
        thread::pause(20);
    }
}

#[kernel]
pub fn under_a_lock(lock: &[Atomic<u32>], counter: &[Global<u32>]) {
    while lock[0].compare_exchange(0, 1, Acquire).is_err() {}
    counter[0].set(counter[0].get() + 1);
    lock[0].store(0, Release);
}

/// The last thread goes first, so each waits for one that the CPU starts after it.
#[kernel]
pub fn in_reverse(turn: &[Atomic<u32>], order: &[Global<u32>]) {
    let place = block::size() - 1 - thread::rank();
    wait_for(&turn[0], place as u32);
    order[place].set(thread::rank() as u32);
    turn[0].store(place as u32 + 1, Release);
}

/// Blocks take tickets, and each waits for the one before it, which may panic instead.
#[kernel(block = 1)]
pub fn chain(culprit: u32, cells: &[Atomic<u32>], sums: &[Global<u32>]) {
    let ticket = cells[0].fetch_add(1, Ordering::Relaxed);
    wait_for(&cells[1], ticket);
    assert!(ticket != culprit, "broke the chain");
    let before = ticket.checked_sub(1).map_or(0, |i| sums[i as usize].get());
    sums[ticket as usize].set(before + ticket);
    cells[1].store(ticket + 1, Release);
}

#[kernel]
pub fn for_ever(flag: &[Atomic<u32>]) {
    while flag[0].load(Acquire) == 0 {}
}

/// Waits in one of several ways for flags that nobody sets. The first two give up after `most` turns.
#[kernel]
pub fn in_vain(way: u32, most: u32, cells: &[Atomic<u32>], out: &[Global<u32>]) {
    let (flag, mut turns, mut next) = (&cells[0], 0u32, 0);
    match way {
        0 => {
            while flag.load(Acquire) == 0 && turns < most {
                turns += 1;
                thread::pause(20);
            }
        }
        1 => {
            while flag.compare_exchange(1, 2, Acquire).is_err() {
                turns += 1;
                assert!(turns < most, "it gave up");
            }
        }
        2 => {
            while flag.fetch_sub(1, Acquire) as i32 <= 0 {
                flag.fetch_add(1, Release);
            }
        }
        3 => {
            cells[1..4].iter().for_each(|cell| cell.store(1, Release));
            while !cells[1..].iter().all(|cell| cell.load(Acquire) == 1) {}
        }
        4 => {
            while next < cells.len() {
                if cells[next].load(Acquire) == 1 {
                    out[0].set(next as u32);
                    next += 1;
                }
            }
        }
        5 => while block::broadcast(flag.load(Acquire), 0) == 0 {},
        _ => {
            while flag.load(Acquire) == 0 {
                cells[1].fetch_add(1, Ordering::Relaxed);
            }
        }
    }
    out[0].set(turns);
}

/// Takes `count` items from a queue, and then searches for that number.
#[kernel]
pub fn busy(count: u32, cells: &[Atomic<u32>], out: &[Global<u32>]) {
    while let item = cells[0].load(Acquire)
        && item < count
    {
        _ = cells[0].compare_exchange(item, item + 1, Acquire);
    }
    let mut guess = 0;
    while cells[1].load(Acquire) == 0 {
        guess += 1;
        if guess == count {
            cells[1].store(1, Release);
        }
    }
    out[0].set(guess);
}

#[kernel]
pub fn barrier_against_shuffle(split: usize, out: Disjoint<u32>) {
    put(
        out,
        if thread::rank() < split { warp::shuffle(1, 0) } else { block::sync_count(true) as u32 },
    );
}

/// Lanes leave a search of atomics at different times, and then share a counter and part ways again.
#[kernel]
pub fn after_a_search(next: &[Atomic<u32>], table: &[u32], turns: u32, out: Disjoint<u32>) {
    for (index, out) in out {
        let mut at = index as u32;
        for _ in 0..1000 {
            match next[at as usize].load(Ordering::Relaxed) {
                0 => break,
                further => at = further,
            }
        }
        *out = mix_in_turns(at, table, turns);
    }
}

pub fn mix_in_turns(mut hash: u32, table: &[u32], turns: u32) -> u32 {
    for turn in 0..turns {
        hint::unroll::<1>();
        for _ in 0..hash & 3 {
            hint::unroll::<1>();
            hash ^= table[hash as u8 as usize];
        }
        hash = hash.wrapping_mul(31).wrapping_add(turn);
    }
    hash
}
