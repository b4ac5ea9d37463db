//! Loops on atomics that never call `thread::pause`: some wait, and some only look as if they did.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use warpsmith_device::prelude::*;

/// The ways in which [`spin`] can wait.
pub const FORMS: u32 = 10;

#[inline(never)]
fn is_raised(flag: &Atomic<u32>) -> bool {
    flag.load(Acquire) != 0
}

/// Waits in the given form for flags that nobody raises, after the first 32 threads have panicked
/// with `code`, unless that is 0. A thread that outlasts `most_turns` sets `flags[0]`.
#[kernel(block = 64)]
pub fn spin(form: u32, code: u32, most_turns: u32, flags: &[Atomic<u32>]) {
    let (word, mut turns) = (shared![u32; 1], 0);
    word[0].set(0);
    block::sync();
    assert!(code == 0 || thread::rank() >= 32, "code {code}.");
    let ([outlasted, flag, ..], others) = (flags, &flags[1..]) else { return };
    let mut turn = || {
        turns += 1;
        if turns == most_turns {
            outlasted.store(1, Relaxed);
            panic!("gave up");
        }
    };
    // SAFETY: both are views of one word, which nothing writes.
    let (core, raw) = unsafe { (AtomicU32::from_ptr(flag.as_ptr()), flag.as_ptr()) };
    macro_rules! wait_while {
        ($condition:expr) => {
            while $condition {
                turn();
            }
        };
    }
    match form {
        0 => wait_while!(flag.load(Acquire) == 0),
        // SAFETY: as above.
        1 => wait_while!(unsafe { raw.read_volatile() } == 0),
        2 => wait_while!(core.compare_exchange_weak(1, 2, Acquire, Relaxed).is_err()),
        3 => wait_while!(others.iter().map(|flag| flag.load(Acquire)).sum::<u32>() == 0),
        4 => wait_while!(!is_raised(flag)),
        5 => wait_while!({
            let seen = flag.load(Relaxed);
            seen == 0 || flag.compare_exchange(seen, 0, Acquire).is_err()
        }),
        6 => wait_while!({
            block::sync();
            word[0].get() == 0
        }),
        7 => {
            let mut next = 0;
            wait_while!({
                if others[next].fetch_max(0, Acquire) != 0 {
                    next += 1;
                }
                next < others.len()
            });
        }
        8 => wait_while!({
            let seen = flag.load(Relaxed);
            flag.compare_exchange(seen, seen, Acquire).is_ok()
        }),
        _ => {
            for _ in 0..most_turns {
                if flag.load(Acquire) != 0 {
                    break;
                }
            }
        }
    }
    outlasted.store(1, Relaxed);
}

/// Each of its loops ends whatever other threads do.
#[kernel]
pub fn never_waits(
    x: &[u32],
    words: &[Atomic<u32>],
    floats: &[Atomic<f32>],
    longs: &[Atomic<u64>],
    bytes: &[Atomic<i8>],
    out: Append<u32>,
) {
    // SAFETY: it is another view of the same atomic.
    let core = unsafe { AtomicU32::from_ptr(words[1].as_ptr()) };
    for i in thread::indices(x.len()) {
        let _ = core.fetch_update(Relaxed, Relaxed, |old| old.checked_mul(x[i]));
        let mut old = words[0].load(Relaxed);
        while let Err(now) = words[0].compare_exchange(old, old * 3, Relaxed) {
            old = now;
        }
        loop {
            let old = floats[0].load(Relaxed);
            if floats[0].compare_exchange(old, old * 0.5, Relaxed).is_ok() {
                break;
            }
        }
        floats[x[i] as usize].fetch_max(i as f32, Relaxed);
        longs[0].fetch_update(Relaxed, |old| old * 5);
        bytes[0].fetch_update(Relaxed, |old| old / 3);
        out.push(words[2].fetch_add(1, Relaxed));
    }
    x.iter().filter(|&&x| x > 7).for_each(|&x| out.push(x));
    out.push(words.iter().position(|word| word.load(Relaxed) == 0).unwrap_or(0) as u32);
    let sums = shared![u32; 64];
    let mut step = 32;
    while step > 0 {
        block::sync();
        sums[thread::rank()].set(sums[step].get());
        step /= 2;
    }
}

/// The forms of [`follow`].
pub const WALKS: u32 = 4;

/// Each form ends only if `links` is as it should be, and not if it is all zeros.
#[kernel]
pub fn follow(form: u32, links: &[u32], out: Disjoint<u32>) {
    for (_, out) in out {
        let (mut at, mut turns) = (links[0], 0u32);
        macro_rules! until {
            ($end:expr, $next:expr) => {
                while !$end {
                    (at, turns) = ($next, turns.wrapping_add(1));
                }
            };
        }
        match form {
            0 => until!(at == 1, links[at as usize]),
            1 => until!(at >= 4, at + links[at as usize]),
            2 => until!(at == 1, if at % 2 == 0 { at / 2 } else { 3 * at + 1 }),
            _ => until!(links[at as usize] == 1, (at + 3) % 4),
        }
        *out = turns;
    }
}

/// Each of its loops ends on any data.
#[kernel]
pub fn never_follows(a: &[u32], b: &[u32], out: Disjoint<usize>) {
    for (i, out) in out {
        let (mut i, mut j, mut digits) = (a[i] as usize, 0, b[i]);
        while i < a.len() && j < b.len() {
            if a[i] < b[j] { i += 1 } else { j += 1 }
        }
        while a[j] != 0 {
            j += 1;
        }
        while digits > 0 {
            (digits, j) = (digits / 10, j + 1);
        }
        let run = a[a[0] as usize..a[1] as usize].iter().step_by(32).sum::<u32>();
        *out = i + j + b.partition_point(|&it| it < run);
    }
}
