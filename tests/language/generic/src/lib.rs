//! A library of generic kernels, whose instances other crates name.
//!
//! It also shows that the macros work under another name for the device crate, and under the
//! strictest lints.

#![no_std]
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub, unused_results)]
#![deny(unused_qualifications, unused_lifetimes, trivial_casts, trivial_numeric_casts)]
#![deny(clippy::pedantic)]

use core::ops::Add;

use gpu::prelude::*;

/// Doubles each value.
#[kernel]
pub fn double<T: Plain + Add<Output = T>>(values: Disjoint<T>) {
    for (_, value) in values {
        *value = *value + *value;
    }
}

/// Replaces each value by `f` of it.
#[kernel]
pub fn map<T: Plain>(f: impl Fn(T) -> T, values: Disjoint<T>) {
    for (_, value) in values {
        *value = f(*value);
    }
}

/// Keeps values within two bounds.
#[closure]
pub fn clamp_to(low: i32, high: i32) -> impl Fn(i32) -> i32 {
    move |x| x.clamp(low, high)
}

/// A run of ranks.
#[derive(Clone, Copy, Debug, Plain)]
pub struct Ranks {
    /// The first.
    pub start: usize,
    /// The one after the last.
    pub end: usize,
}

impl Ranks {
    /// Whether the calling thread is among them.
    #[must_use]
    pub fn has_this_thread(self) -> bool {
        (self.start..self.end).contains(&thread::rank())
    }
}

/// Counts the threads of each block that are among `ranks`.
#[kernel(max_threads = 256)]
pub fn count(ranks: Ranks, out: Disjoint<usize, PerBlock>) {
    let count = block::sum(usize::from(ranks.has_this_thread()));
    for (_, out) in out {
        *out = count;
    }
}

#[cfg(test)]
mod tests {
    use warpsmith::prelude::*;

    use super::{Ranks, count, double};

    #[test]
    fn a_helper_runs_as_the_only_thread() {
        assert!(Ranks { start: 0, end: 1 }.has_this_thread());
        assert!(!Ranks { start: 1, end: 9 }.has_this_thread());
    }

    #[test]
    fn kernels_run_on_the_cpu_with_no_image() -> warpsmith::Result<()> {
        let stream = Device::open("cpu")?.stream()?;
        let mut counts = stream.zeros(2)?;
        count(Ranks { start: 10, end: 99 }, &mut counts).launch(&stream, Shape::new(2, 40))?;
        double::<usize>(&mut counts).launch(&stream, 2)?;
        assert_eq!(stream.download(&counts)?, [60, 60]);
        Ok(())
    }
}
