//! The product on the tensor cores of `sm_75` and later, by `mma.sync`.
//!
//! A block's 8 warps take 64 by 32 each of a 128 by 128 tile, which fits two blocks on every
//! multiprocessor. K-tiles keep their stored orientation, and `ldmatrix` turns them.

use warpsmith_device::hardware::mma::{self, Half};
use warpsmith_device::hardware::{self, Feature, async_copy};
use warpsmith_device::prelude::*;

use super::epilogue::Output;
use super::{Epilogue, Layout, tile_position};
use crate::float::Float;

/// The rows and the columns of a block's tile.
pub const SIDE: usize = 128;
const DEPTH: usize = 32;
const THREADS: usize = 256;
/// A line is padded by one run of 8, so that the 8 lines of a fragment fall in different banks.
const K_TILE: usize = SIDE * (DEPTH + 8);

/// What the kernel needs for factors of type `T`.
#[inline(always)]
pub const fn feature<T: Half>() -> Feature {
    if T::IS_BF16 { Feature::MmaBf16 } else { Feature::Mma }
}

/// `c = epilogue(a * b)`.
///
/// # Safety
/// The shapes agree under `layout`, the factors' rows are aligned to 16 bytes, and the launch has
/// one block along x for each tile.
#[kernel(block = THREADS, min_blocks = 2)]
pub unsafe fn gemm<T: Half, O: Float, E: Epilogue>(
    a: Matrix<T>,
    b: Matrix<T>,
    layout: Layout,
    c: DisjointMatrix<O>,
    epilogue: E,
    side: &[f32],
) {
    // Code that has `wgmma` never runs this kernel, so the driver need not compile it.
    let is_used = feature::<T>().is_available() && !Feature::Warpgroup.is_available();
    assert!(is_used || is_emulated(), "this kernel is not for this architecture");

    let c = Output::new(c, epilogue, side);
    let tiles = (c.rows.div_ceil(SIDE) as u32, c.cols.div_ceil(SIDE) as u32);
    let (down, across) = tile_position(block::idx().x as u32, tiles.0, tiles.1);
    let k_tiles = if layout.a_k_major { a.cols() } else { a.rows() }.div_ceil(DEPTH);
    let a = Factor { matrix: a, is_k_major: layout.a_k_major, start: down as usize * SIDE };
    let b = Factor { matrix: b, is_k_major: layout.b_k_major, start: across as usize * SIDE };
    let (row, col) = (thread::rank() / 128 * 64, thread::rank() / 32 % 4 * 32);

    let stages = shared![[[T; K_TILE]; 2]; 2];
    let mut sums = [[[0.0; 4]; 4]; 4];
    for k_tile in 0..k_tiles + 1 {
        hint::unroll::<1>();
        if has_async_copy() {
            async_copy::commit();
            async_copy::wait::<0>();
        }
        block::sync();
        if k_tile < k_tiles {
            a.fetch(k_tile, &stages[k_tile % 2][0]);
            b.fetch(k_tile, &stages[k_tile % 2][1]);
        }
        if k_tile == 0 {
            continue;
        }
        let [a_k_tile, b_k_tile] = &stages[(k_tile - 1) % 2];
        for depth in [0, 16] {
            hint::unroll_fully();
            // SAFETY: all the block's threads take every branch around this alike.
            unsafe {
                let b = [b.fragments(b_k_tile, col, depth), b.fragments(b_k_tile, col + 16, depth)];
                for (i, sums) in sums.iter_mut().enumerate() {
                    hint::unroll_fully();
                    let a = a.fragments(a_k_tile, row + 16 * i, depth);
                    for (j, sums) in sums.iter_mut().enumerate() {
                        hint::unroll_fully();
                        mma::multiply_add::<T>(sums, a, [b[j / 2][j % 2], b[j / 2][j % 2 + 2]]);
                    }
                }
            }
        }
    }

    let lane = thread::rank() % 32;
    let (row, col) = (a.start + row + lane / 4, b.start + col + lane % 4 * 2);
    for (i, &pair) in sums.as_flattened().as_flattened().as_chunks::<2>().0.iter().enumerate() {
        hint::unroll_fully();
        // SAFETY: each thread of each block has its own elements.
        unsafe { c.store(row + i / 8 * 16 + i % 2 * 8, col + i / 2 % 4 * 8, pair) };
    }
}

#[inline(always)]
fn is_emulated() -> bool {
    cfg!(not(target_arch = "nvptx64")) && hardware::arch() == 0
}

#[inline(always)]
fn has_async_copy() -> bool {
    Feature::AsyncCopy.is_available() || is_emulated()
}

struct Factor<'k, T> {
    matrix: Matrix<'k, T>,
    is_k_major: bool,
    /// The tile's first row or column of the result.
    start: usize,
}

impl<T: Half> Factor<'_, T> {
    /// Starts to load this thread's two runs of k-tile `index`, with zeros outside the matrix.
    #[inline(always)]
    fn fetch(&self, index: usize, k_tile: &[Shared<T>; K_TILE]) {
        for run in [thread::rank(), thread::rank() + THREADS] {
            hint::unroll_fully();
            let place = |width: usize, top: usize, left: usize| {
                let (line, offset) = (run / (width / 8), run % (width / 8) * 8);
                (line * (width + 8) + offset, top + line, left + offset)
            };
            let (at, row, col) = match self.is_k_major {
                true => place(DEPTH, self.start, index * DEPTH),
                false => place(SIDE, index * DEPTH, self.start),
            };
            let exists = (row < self.matrix.rows()) & (col < self.matrix.cols());
            let from = if exists { &self.matrix.row(row)[col..] } else { &[] };
            let to = run_at(k_tile, at);
            if has_async_copy() {
                async_copy::start(to, from);
            } else {
                // SAFETY: any bits are a `T`.
                let values: [T; 8] = from.load_or(0, unsafe { core::mem::zeroed() });
                to.iter().zip(values).for_each(|(cell, value)| cell.set(value));
            }
        }
    }

    /// The fragments of the 16 by 16 elements at `place` along the tile's side, and at `depth`.
    ///
    /// # Safety
    /// The whole warp calls it together.
    #[inline(always)]
    unsafe fn fragments(
        &self,
        k_tile: &[Shared<T>; K_TILE],
        place: usize,
        depth: usize,
    ) -> [u32; 4] {
        let lane = thread::rank() % 32;
        let (place, depth, line) = (place + lane / 8 % 2 * 8, depth + lane / 16 * 8, lane % 8);
        // SAFETY: the caller's promise; k-tiles, pitches and offsets are multiples of 16 bytes.
        unsafe {
            match self.is_k_major {
                true => mma::load::<T, false>(run_at(k_tile, (place + line) * (DEPTH + 8) + depth)),
                false => mma::load::<T, true>(run_at(k_tile, (depth + line) * (SIDE + 8) + place)),
            }
        }
    }
}

#[inline(always)]
fn run_at<T>(k_tile: &[Shared<T>; K_TILE], start: usize) -> &[Shared<T>; 8] {
    &k_tile.as_chunks().0[start / 8]
}
