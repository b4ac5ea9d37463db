//! Blocks that run side by side and reach each other's shared memory. A kernel asks for them with
//! `#[kernel(cluster = N)]`; without that, each block is a cluster of one.

use crate::{AnyBits, Shared};

macro_rules! register {
    ($name:literal) => {{
        let mut value = 0u32;
        // SAFETY: it only reads a special register.
        unsafe {
            ptx!(Cluster, concat!("mov.u32 {}, %", $name, ";"), out(reg32) value, options(pure, nomem));
        }
        value as usize
    }};
}

/// This block's number in its cluster.
#[inline(always)]
pub fn rank() -> usize {
    register!("cluster_ctarank")
}

/// The blocks in the cluster.
#[inline(always)]
pub fn size() -> usize {
    register!("cluster_nctarank")
}

/// Waits for all the cluster's threads that have not ended, and shows them each other's writes.
#[inline(always)]
pub fn sync() {
    // SAFETY: without `.aligned`, threads may come to it by different paths.
    unsafe { ptx!(Cluster, "barrier.cluster.arrive.release;", "barrier.cluster.wait.acquire;") }
}

/// A [`sync`] that publishes no writes, but for the setting up of barriers. It is much quicker.
#[inline(always)]
pub fn meet() {
    // SAFETY: as in `sync`.
    unsafe {
        ptx!(
            Cluster,
            "fence.mbarrier_init.release.cluster;",
            "barrier.cluster.arrive.relaxed;",
            "barrier.cluster.wait;",
        )
    }
}

/// Reads what the cluster's block `rank` holds in its own `cell`.
///
/// # Safety
/// That block exists, has started, and does not end before the read is done: put a [`sync`] before
/// and after.
#[inline(always)]
pub unsafe fn read<T: AnyBits>(cell: &Shared<T>, rank: usize) -> T {
    // SAFETY: the caller's promise, and any bits are a `T`.
    unsafe { remote(cell, rank).read() }
}

/// Writes `cell` of the cluster's block `rank`.
///
/// # Safety
/// As for [`read`].
#[inline(always)]
pub unsafe fn write<T: AnyBits>(cell: &Shared<T>, rank: usize, value: T) {
    // SAFETY: the caller's promise.
    unsafe { value.write_fields(remote(cell, rank)) }
}

#[inline(always)]
fn remote<T: AnyBits>(cell: &Shared<T>, rank: usize) -> *mut T {
    let mut pointer = cell.as_ptr();
    // SAFETY: it only computes.
    unsafe {
        ptx!(
            Cluster,
            "mapa.u64 {0}, {0}, {1};",
            inout(reg64) pointer,
            in(reg32) rank as u32,
            options(pure, nomem),
        );
    }
    pointer
}
