//! What `compile` makes of a kernel, and `run` runs.

use std::sync::Arc;

use warpsmith_image::PanicSite;
use warpsmith_image::abi::LaunchState;

use crate::site::{Frame, Site};

/// Runs one thread.
pub type Entry = unsafe extern "C" fn(args: *const *const u8, state: *mut LaunchState);

/// A kernel as host code that calls the [hooks](crate::hooks).
pub struct Program {
    pub entry: Entry,
    pub is_cooperative: bool,
    pub sites: Vec<Site>,
    pub panic_sites: Arc<[PanicSite]>,
    /// The dynamic array comes first.
    pub shared: Vec<SharedArray>,
    pub statics: Vec<Static>,
    pub synchronization: Synchronization,
    /// The local variables of all its functions together.
    pub local_bytes: u64,
    /// The stack that a GPU gives it if it recurses.
    pub recursion_bytes: u64,
}

/// The means finer than a barrier that a kernel uses. The fewer, the less must be remembered.
#[derive(Clone, Copy, Default)]
pub struct Synchronization {
    pub has_releases: bool,
    pub has_warp_syncs: bool,
    pub has_block_atomics: bool,
}

/// One array in each block's shared memory.
pub struct SharedArray {
    /// Nothing for the dynamic one, whose size the launch gives.
    pub bytes: u64,
    pub declared: Option<Frame>,
}

impl SharedArray {
    const FIRST: u64 = 1 << 62;
    const SPACING: u64 = 1 << 44;

    /// Kernels see addresses that no memory has, and that the hooks translate. They lie so far
    /// apart that a stray index still tells which array was meant.
    pub fn address(index: usize) -> u64 {
        Self::FIRST + index as u64 * Self::SPACING + Self::SPACING / 2
    }

    pub fn index(address: u64) -> Option<usize> {
        Some((address.checked_sub(Self::FIRST)? / Self::SPACING) as usize)
    }
}

/// A variable of the module.
pub struct Static {
    pub name: String,
    pub start: u64,
    pub bytes: u64,
    pub is_mutable: bool,
}
