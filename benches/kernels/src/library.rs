//! What the library's benchmarks add to it.

use warpsmith_device::prelude::*;

/// Holds for half of all numbers.
#[closure]
pub fn is_odd() -> impl Fn(u32) -> bool {
    |number| number & 1 == 1
}

warpsmith_kernels::instantiate_primitives!(select<u32, IsOdd>);

/// Adds the number of places where `ours` and `theirs` differ to `count[0]`.
#[kernel]
pub fn count_differences(ours: &[u32], theirs: &[u32], count: &[Atomic<u64>]) {
    for index in thread::indices(ours.len()) {
        if ours[index] != theirs[index] {
            count[0].fetch_add(1, Ordering::Relaxed);
        }
    }
}
