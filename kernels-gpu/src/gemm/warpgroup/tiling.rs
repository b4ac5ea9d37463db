//! The tilings of the product on `wgmma`. A launch lasts as many rounds as its busiest block has
//! tiles, so the host picks the one that wastes the least of its last round.

use warpsmith_device::hardware::warpgroup;

/// The size of a block's tile, in subtiles of 64 by 64, and of its buffers.
pub trait Tiling: 'static {
    /// The subtiles down: one for each multiplying warpgroup.
    const HEIGHT: usize;
    /// The subtiles across: 2 to 4.
    const WIDTH: usize;
    /// The blocks that take tiles one below the other, and share the loads of `b`: 1 or 2.
    const PAIRED: usize;
    /// The blocks that each take a part of one tile's depth: 1, or one for each multiplying warp.
    const PARTS: usize;
    /// The stages of the pipeline, at most 8.
    const STAGES: usize;
    /// The bytes in which each warp stages its results.
    const STAGING: usize = 4096;

    /// The blocks in a cluster.
    const CLUSTER: usize = Self::PAIRED * Self::PARTS;
    /// The threads in a block.
    const THREADS: usize = warpgroup::SIZE * (1 + Self::HEIGHT);
    /// The rows of a cluster's tile.
    const ROWS: usize = 64 * Self::HEIGHT * Self::PAIRED;
    /// Its columns.
    const COLS: usize = 64 * Self::WIDTH;
    /// The bytes in one stage: a k-tile of each factor.
    const STAGE_BYTES: usize = 8192 * (Self::HEIGHT + Self::WIDTH);
    /// The dynamic shared memory of a block.
    const SHARED_BYTES: usize = Self::STAGES * Self::STAGE_BYTES + 4 * Self::HEIGHT * Self::STAGING;
}

macro_rules! tilings {
    ($($(#[$doc:meta])* $name:ident: $height:literal by $width:literal,
        paired $paired:literal, parts $parts:literal, stages $stages:literal;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Tiling for $name {
            const HEIGHT: usize = $height;
            const WIDTH: usize = $width;
            const PAIRED: usize = $paired;
            const PARTS: usize = $parts;
            const STAGES: usize = $stages;
        }
    )*};
}

tilings! {
    /// 64 by 128, in four parts: for a result too small to fill the device, with a great depth. Two blocks
    /// fit on a multiprocessor, since clusters of four cannot use all multiprocessors evenly.
    Deep: 1 by 2, paired 1, parts 4, stages 4;
    /// 64 by 128: enough tiles to fill a device with a small result. Such a launch is so short that
    /// starting and ending a cluster would cost more than sharing `b` saves.
    Small: 1 by 2, paired 1, parts 1, stages 6;
    /// 128 by 128: the smallest whose loads keep up with the tensor cores.
    Medium: 2 by 2, paired 2, parts 1, stages 6;
    /// 128 by 192: for results that would leave most of a round of large tiles empty.
    Wide: 2 by 3, paired 2, parts 1, stages 4;
    /// 128 by 256: the largest whose sums fit in registers, so the least traffic for each product.
    Large: 2 by 4, paired 2, parts 1, stages 4;
}
