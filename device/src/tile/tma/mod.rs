//! Moves patches by the tensor memory accelerator of `sm_90a`.
//!
//! The compiler has a part in this. It gives the entry a tensor map for each view that the host can
//! describe, adds the threads that load the stages, and has each thread wait for its copies before it ends.

// The host's build leaves out the assembly, which is the only user of most values.
#![cfg_attr(not(target_arch = "nvptx64"), allow(unused))]

macro_rules! ptx {
    ($($asm:tt)*) => {{
        #[cfg(target_arch = "nvptx64")]
        core::arch::asm!($($asm)*);
    }};
}

mod location;
mod ring;

pub(super) use location::Location;
pub(super) use ring::Ring;
use warpsmith_image::abi::Role;

use crate::hardware::EMULATED;
use crate::sys;

#[inline(always)]
pub(super) fn is_available() -> bool {
    !EMULATED && sys::tile_arch() == 90
}

#[inline(always)]
fn role() -> Role {
    let mut role = Role::Alone as u32;
    if is_available() {
        // SAFETY: it only computes. The compiler knows this text.
        unsafe { ptx!("/* role {} */", out(reg32) role, options(pure, nomem)) };
    }
    // SAFETY: the compiler answers with a role.
    unsafe { core::mem::transmute(role) }
}

/// Whether the block has threads that only load its stages. It is a constant.
#[inline(always)]
pub(super) fn has_producers() -> bool {
    role() != Role::Alone
}

/// A barrier that leaves the producers out.
///
/// # Safety
/// The block has producers, and all its other threads call it together.
#[inline(always)]
pub(super) unsafe fn sync_consumers() {
    // SAFETY: the caller's promise.
    unsafe { ptx!("/* one role */ bar.sync 2, {};", in(reg32) crate::block::size() as u32) }
}

/// Whether this is the one lane of its warp that speaks for all. It is always the same one.
///
/// # Safety
/// The warp's live lanes call it together, where TMA [is available](is_available).
#[inline(always)]
pub(super) unsafe fn is_elected() -> bool {
    let mut is_elected = 0u32;
    // SAFETY: the caller's promise.
    unsafe {
        ptx!(
            "{{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 {}, 1, 0, p; }}",
            out(reg32) is_elected,
            options(nomem),
        )
    };
    is_elected != 0
}

/// Writes four matrices of 8 by 8 halves, of which each lane has two neighbours and names one row.
///
/// # Safety
/// A whole warp calls it together, where TMA [is available](is_available). Each `row` is a run of shared memory.
#[inline(always)]
pub(super) unsafe fn store_matrices(row: *mut u8, [a, b, c, d]: [u32; 4]) {
    // SAFETY: the caller's promise.
    unsafe {
        ptx!(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
            in(reg32) crate::hardware::shared_address(row),
            in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
        )
    }
}

/// Orders this thread's earlier accesses to global memory before those of TMA.
///
/// # Safety
/// TMA [is available](is_available).
#[inline(always)]
pub(super) unsafe fn publish_global() {
    // SAFETY: it only orders.
    unsafe { ptx!("fence.proxy.async.global;") }
}

/// Waits until the warp's stores have reached global memory. The compiler drops this at a kernel's end.
///
/// # Safety
/// As for [`is_elected`].
#[inline(always)]
pub(super) unsafe fn finish_stores() {
    // SAFETY: the caller's promise.
    unsafe { ptx!("cp.async.bulk.wait_group 0; bar.warp.sync 0xffffffff;") }
}
