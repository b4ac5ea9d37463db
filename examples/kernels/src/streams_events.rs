//! The kernel of `streams_events`.

use warpsmith_device::prelude::*;

/// Replaces each number by the steps that its Collatz sequence takes to reach 1.
#[kernel]
pub fn count_steps(numbers: Disjoint<u64>) {
    for (_, n) in numbers {
        *n = steps(*n);
    }
}

/// The steps from `n` to 1.
pub fn steps(mut n: u64) -> u64 {
    let mut steps = 0;
    while n > 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}
