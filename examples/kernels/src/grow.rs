//! The kernel of `grow`.

use warpsmith_device::prelude::*;

/// Adds 1 to every element.
#[kernel]
pub fn age(years: Disjoint<u32>) {
    for (_, years) in years {
        *years += 1;
    }
}
