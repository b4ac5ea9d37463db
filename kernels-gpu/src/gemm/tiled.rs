//! The tilings of the products that are written on `tile`.

use warpsmith_device::tile::{Patches, has_warpgroups};

/// The rows of a block's part of the result.
pub const ROWS: usize = 128;
/// Its columns on `sm_90a`.
pub const WIDE: usize = 128;
/// Its columns elsewhere, with which a stage fits the 31 KiB of shared memory that any device has.
pub const NARROW: usize = 64;

/// As many as fit.
pub(super) const STAGES: usize = 8;

/// The blocks' parts, in bands that share their factors in the L2 cache.
pub type Parts<const COLS: usize> = Patches<ROWS, COLS, 8>;

/// Leaves each tiling's code out of the builds that do not use it.
#[inline(always)]
pub(super) fn require_tiling<const COLS: usize>() {
    assert!((COLS == WIDE) == has_warpgroups(), "this tiling is not for this device");
}
