//! Kernels for the autotuner.

use warpsmith_device::prelude::*;

/// Adds 1 to each value, which must be below `limit`.
#[kernel]
pub fn increment<const UNROLL: u32>(values: Disjoint<u32>, limit: u32) {
    for (_, value) in values {
        hint::unroll::<UNROLL>();
        assert!(*value < limit, "the value has been incremented before");
        *value += 1;
    }
}

instantiate!(increment::<1>, increment::<4>);
