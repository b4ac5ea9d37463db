//! Matrices that a whole block works on at once, and multiplies on tensor cores.
//!
//! A kernel says `#[kernel(tile_rows = 128)]`, and is then written as if the block were one thread.
//!
//! | Where | Type | Comes from |
//! |---|---|---|
//! | a tensor, to read | [`Patch`] | [`Tensor::patch`](crate::Tensor::patch) |
//! | a tensor, to write | [`PatchMut`] | iterating over a `DisjointTensor<T, N, Patches<R, C>>` |
//! | shared memory | [`SharedTile`] | a [`Pipeline`] or a [`Slot`] of the block's [`Memory`] |
//! | registers | [`Tile`], [`PerRow`], [`PerColumn`] | products, loads, closures and reductions |
//!
//! ```
//! use warpsmith_device::prelude::*;
//! use warpsmith_device::tile::{Memory, Patches, Tile};
//! use warpsmith_device::bf16;
//!
//! #[kernel(tile_rows = 128)]
//! pub fn matmul(a: Tensor<bf16, 2>, b: Tensor<bf16, 2>, c: DisjointTensor<f32, 2, Patches<128, 64>>) {
//!     let mut memory = Memory::take();
//!     for ([row, col], mut c) in c {
//!         let depths = (0..a.shape()[1]).step_by(64);
//!         let loads = depths.map(|k| (a.patch::<128, 64>([row, k]), b.patch::<64, 64>([k, col])));
//!         let (mut stages, mut sums) = (memory.pipeline(4, loads), Tile::zeros());
//!         while let Some((a, b)) = stages.next() {
//!             sums.add_product(a, b);
//!         }
//!         c.store(sums);
//!     }
//! }
//! ```
//!
//! Products, reductions and all that uses shared memory are *collective*. It is a build error if only
//! some of a block's threads could reach one.

mod band;
mod broadcast;
mod element;
mod force;
mod fp8;
mod layout;
mod memory;
mod order;
mod outlet;
mod patch;
mod patches;
mod pipeline;
mod product;
mod reduce;
mod registers;
mod shared;
mod tma;

pub use broadcast::{Broadcast, PerColumn, PerRow};
pub use element::{Element, Float, Tf32};
pub use fp8::{E4m3, E5m2};
pub use memory::{Memory, Slot};
pub use order::{BottomUp, LongestFirst, TopDown};
pub use outlet::{Outlet, Rest};
pub use patch::{Patch, PatchMut};
pub use patches::Patches;
pub use pipeline::{Loads, Pipeline};
pub use product::{Added, Adder, Factor, Left};
pub use registers::Tile;
pub use shared::SharedTile;

use crate::{block, hint, sys};

/// Marks a place that all the block's threads must reach together.
#[inline(always)]
fn together() {
    sys::collective(false, 0);
}

/// The same, which also fails the whole block if one of its threads has panicked. That costs nothing
/// where none can have.
#[inline(always)]
#[track_caller]
fn require_all_threads() {
    if sys::collective(false, 0) & (sys::tile_arch() > 0) {
        block::sync_whole();
    }
}

/// Whether tiles load by TMA and multiply by `wgmma` in this code, which is so on `sm_90a`. It is a
/// constant. A kernel that is only for those GPUs builds sooner if it asserts this first.
#[inline(always)]
pub fn has_warpgroups() -> bool {
    sys::tile_arch() == 90
}

/// Calls `f` with each number below `count`, a constant, in code that has no loop. That keeps the
/// arrays that it indexes in registers.
#[inline(always)]
fn each(count: usize, mut f: impl FnMut(usize)) {
    let mut index = 0;
    while index < count {
        // A loop of one turn is gone before its hint is read, which would then go to the loop around it.
        if count > 1 {
            hint::unroll_fully();
        }
        f(index);
        index += 1;
    }
}
