//! The CPU's definitions of the [`intrinsics`](mod@warpsmith_image::intrinsics), whose table
//! documents each.

use std::sync::LazyLock;
use std::time::Instant;

use warpsmith_image::abi::{LaunchState, code};

pub use super::atomics::{atomic_cas, atomic_load, atomic_store, atomic_update, fence};
#[cfg(feature = "half")]
pub use super::packed::packed_half;
use super::{Block, Current, Exchange, SharedKey};

#[inline(always)]
fn with_block<R>(f: impl FnOnce(&dyn Block) -> R) -> R {
    Current::with(|current| {
        f(current
            .block()
            .expect("barriers, warps and shared memory work only in a launched kernel"))
    })
}

#[inline(always)]
pub fn thread_idx(axis: u32) -> u32 {
    Current::with(|current| current.thread()[axis as usize])
}

#[inline(always)]
pub fn block_idx(axis: u32) -> u32 {
    Current::with(|current| current.block_idx()[axis as usize])
}

#[inline(always)]
pub fn block_dim(axis: u32) -> u32 {
    Current::with(|current| current.block_dim.get()[axis as usize])
}

#[inline(always)]
pub fn grid_dim(axis: u32) -> u32 {
    Current::with(|current| current.grid_dim.get()[axis as usize])
}

#[inline(always)]
pub fn lane() -> u32 {
    crate::thread::rank() as u32 % warp_size()
}

#[inline(always)]
pub fn warp_size() -> u32 {
    32
}

#[inline(always)]
pub fn arch() -> u32 {
    0
}

#[inline(always)]
pub fn arch_is_specific() -> bool {
    false
}

/// Warpsmith's own tests choose the tensor cores that are emulated. 0 stands for Vulkan's.
#[inline(always)]
fn emulated() -> Option<u32> {
    static CHOSEN: LazyLock<Option<u32>> = LazyLock::new(|| {
        let arch = std::env::var("WARPSMITH_TILE_ARCH").ok()?;
        Some(arch.parse().expect("0, 75, 80 or 90"))
    });
    if cfg!(feature = "emulation") { *CHOSEN } else { None }
}

#[inline(always)]
pub fn tile_arch() -> u32 {
    emulated().unwrap_or(0)
}

#[inline(always)]
pub fn has_matrices(_format: u32) -> bool {
    emulated().is_some()
}

pub fn matrix_product(_format: u32, _sums: u128, _a: u128, _b: u64) -> u128 {
    unreachable!("the CPU emulates `mma.sync` in its place")
}

#[inline(always)]
pub fn collective(_is_once: bool, _operand: usize) -> bool {
    false
}

pub fn require_arch(_arch: u32, _specific: bool, _feature: *const u8, _feature_len: usize) {
    unreachable!("the CPU's architecture is 0")
}

#[inline]
pub fn barrier() {
    barrier_count(false);
}

#[inline]
pub fn barrier_count(predicate: bool) -> u32 {
    with_block(|block| block.barrier(predicate))
}

#[inline]
pub unsafe fn warp_sync(mask: u32) {
    with_block(|block| block.exchange(mask, 0, Exchange::Sync));
}

pub unsafe fn shuffle(mode: u32, mask: u32, value: u32, operand: u32, width: u32) -> u32 {
    let (lane, operand) = (lane(), operand % 32);
    let first = lane & !(width - 1);
    let source = match mode {
        code::SHUFFLE_INDEX => Some(first + operand % width),
        code::SHUFFLE_UP => lane.checked_sub(operand).filter(|&source| source >= first),
        code::SHUFFLE_DOWN => Some(lane + operand),
        _ => Some(lane ^ operand),
    };
    let source = source.filter(|&source| source < first + width).unwrap_or(lane);
    with_block(|block| block.exchange(mask, value.into(), Exchange::Shuffle(source)))
}

#[inline]
pub unsafe fn ballot(mask: u32, predicate: bool) -> u32 {
    with_block(|block| block.exchange(mask, predicate.into(), Exchange::Ballot))
}

#[inline]
pub unsafe fn match_any(mask: u32, value: u64, bits: u32) -> u32 {
    with_block(|block| block.exchange(mask, value & u64::MAX >> (64 - bits), Exchange::Match))
}

pub unsafe fn warp_reduce(_op: u32, _mask: u32, _value: u32) -> u32 {
    unreachable!("the CPU's architecture is 0")
}

/// Lanes take turns on the CPU, so each runs alone.
#[inline]
pub fn active_mask() -> u32 {
    1 << lane()
}

#[inline]
pub fn shared(site: *const u8, size: usize, align: usize, layout: u64) -> *mut u8 {
    with_block(|block| block.shared(SharedKey { site, size, align, layout }))
}

#[inline]
pub fn dynamic_shared() -> *mut u8 {
    with_block(|block| block.dynamic_shared().0)
}

#[inline]
pub fn dynamic_shared_bytes() -> u32 {
    with_block(|block| block.dynamic_shared().1)
}

#[cfg(not(feature = "half"))]
pub fn packed_half(_format: u32, _op: u32, _a: u32, _b: u32, _c: u32) -> u32 {
    unreachable!("only the feature `half` has pairs")
}

#[inline]
pub fn byte_perm(x: u32, y: u32, selector: u32) -> u32 {
    let bytes = (u64::from(y) << 32 | u64::from(x)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|shift| bytes[(selector >> shift & 7) as usize]))
}

#[inline(always)]
pub fn unroll(_times: u32) {}

#[inline(always)]
pub fn prefetch(_address: *const u8) {}

pub fn sleep(_nanoseconds: u32) {
    Current::with(|current| current.block().map(Block::stall));
}

pub fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

pub fn launch_state() -> *mut LaunchState {
    Current::with(|current| current.block().map_or(core::ptr::null_mut(), Block::launch_state))
}

/// The CPU knows which launch a panic belongs to without one.
pub fn launch_tag() -> u64 {
    0
}

pub fn require_cooperative() {
    assert!(
        with_block(|block| block.is_cooperative()),
        "`grid::sync` needs a kernel that is marked `#[kernel(cooperative)]`"
    );
}

pub fn exit() -> ! {
    with_block(|block| block.exit())
}

pub fn trap() -> ! {
    panic!("the kernel aborted")
}
