//! Threads that wait for others in every way, and never call `thread::pause`.

use core::hint::{black_box, spin_loop};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use warpsmith_device::prelude::*;

/// The ways in which [`wait_for_last`] can wait.
pub const FORMS: u32 = 8;

/// The first thread waits, in the given form, until the last has raised all the flags.
#[kernel]
pub fn wait_for_last(form: u32, flags: &[Atomic<u32>], out: &[Global<u32>]) {
    let flag = &flags[flags.len() - 1];
    let core = unsafe { AtomicU32::from_ptr(flag.as_ptr()) };
    if thread::index() == thread::count() - 1 {
        flags.iter().for_each(|flag| flag.store(1, Release));
    } else if thread::index() == 0 {
        match form {
            0 => {
                while flags.iter().map(|flag| flag.load(Acquire) as usize).sum::<usize>()
                    < flags.len()
                {}
            }
            1 => while flag.fetch_max(0, Acquire) == 0 {},
            2 => while flag.fetch_sub(0, Acquire) == 0 {},
            3 => while flag.fetch_and(1, Acquire) == 0 {},
            4 => {
                while core.load(Acquire) == 0 {
                    spin_loop();
                }
            }
            5 => while core.compare_exchange_weak(1, 1, Acquire, Relaxed).is_err() {},
            6 => {
                let mut turns = 0_u64;
                while core.load(Acquire) == 0 {
                    turns = black_box(turns + 1);
                }
            }
            _ => {
                while core.load(Acquire) == 0 {
                    black_box(alloc::vec![form; 3]);
                }
            }
        }
        out[0].set(form + 1);
    }
}

/// A semaphore that only the last thread opens. Its counters are all that the kernel waits on.
#[kernel]
pub fn take_a_permit(permits: &[Atomic<i32>], out: &[Global<u32>]) {
    if thread::index() == thread::count() - 1 {
        permits[0].fetch_add(1, Relaxed);
    } else if thread::index() == 0 {
        while permits[0].fetch_sub(1, Relaxed) <= 0 {
            permits[0].fetch_add(1, Relaxed);
        }
        out[0].set(1);
    }
}

/// Each of its polls changes the flag's low bits.
#[kernel]
pub fn count_while_waiting(flag: &[Atomic<u64>], out: &[Global<u32>]) {
    if thread::index() == thread::count() - 1 {
        flag[0].fetch_add(1 << 63, Relaxed);
    } else if thread::index() == 0 {
        while flag[0].fetch_add(1, Relaxed) >> 63 == 0 {}
        out[0].set(1);
    }
}

/// Races on purpose, as CUDA C++ often does.
///
/// # Safety
/// `flag` points at a zero.
#[kernel]
pub unsafe fn poll_volatile(flag: *mut u32, out: &[Global<u32>]) {
    if thread::index() == thread::count() - 1 {
        unsafe { flag.write_volatile(1) };
    } else if thread::index() == 0 {
        while unsafe { flag.read_volatile() } == 0 {}
        out[0].set(1);
    }
}

/// After a barrier, the threads take turns from the last to the first.
#[kernel]
pub fn take_turns(turn: &[AtomicU32], order: &[Global<u32>]) {
    let own = (block::size() - 1 - thread::rank()) as u32;
    block::sync();
    while turn[0].load(Acquire) != own {}
    order[own as usize].set(thread::rank() as u32);
    turn[0].store(own + 1, Release);
}

/// Waits for a flag that nobody raises, while the thread `culprit` panics.
#[kernel]
pub fn wait_in_vain(culprit: usize, flag: &[AtomicU32]) {
    assert!(thread::index() != culprit, "gave up");
    while flag[0].load(Acquire) == 0 {}
}
