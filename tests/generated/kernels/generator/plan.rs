//! How many kernels there are, and how they are divided among images.

use std::env;

/// The kernel crate has a feature for each.
const MAX_SHARDS: usize = 8;

pub struct Plan {
    pub count: usize,
    pub shards: usize,
}

/// A number from the environment, on which the build then depends.
pub fn setting(name: &str, default: usize) -> usize {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

impl Plan {
    /// The numbers of a shard's kernels.
    pub fn numbers(&self, shard: usize) -> impl Iterator<Item = usize> {
        (shard..self.count).step_by(self.shards)
    }

    pub fn from_environment() -> Self {
        let count = setting("WARPSMITH_GENERATED", 40);
        Self { count, shards: if count > 250 { MAX_SHARDS } else { 2 } }
    }
}

/// Whether a shard keeps to what every Vulkan device computes exactly.
pub fn is_portable(shard: usize) -> bool {
    shard.is_multiple_of(4) || setting("WARPSMITH_PORTABLE", 0) == 1
}
