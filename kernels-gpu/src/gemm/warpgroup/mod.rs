//! The product on the tensor cores of `sm_90a`, by TMA and `wgmma`.
//!
//! One block stays on each multiprocessor and takes tile after tile. One thread of its first
//! warpgroup keeps the stages of a pipeline full; each other warpgroup multiplies 64 rows, and
//! hands them to a `Store`. The blocks of a cluster either take tiles one below the other, and each
//! loads a share of `b` for all, or they split the depth of one tile.

mod parts;
mod store;
#[doc(hidden)]
pub mod tiling;

use core::marker::PhantomData;

use warpsmith_device::hardware::mma::Half;
use warpsmith_device::hardware::tma::{Sink, Source};
use warpsmith_device::hardware::warpgroup::{self, Accumulators, Operand, Subtile};
use warpsmith_device::hardware::{Barrier, Feature, Tile, cluster};
use warpsmith_device::prelude::*;

use self::store::Store;
#[doc(inline)]
pub use self::tiling::{Deep, Large, Medium, Small, Tiling, Wide};
use super::epilogue::Output;
use super::{Epilogue, Layout, tile_position};
use crate::float::Float;

const MOST_STAGES: usize = 8;

/// `c = epilogue(a * b)`.
///
/// # Safety
/// The shapes agree under `layout`, but that `c` may have spare columns, which get zeros. No side
/// is above 2^30, and the launch is along x alone, with no more clusters than tiles. A
/// tiling with parts needs one for each.
#[kernel(block = L::THREADS, min_blocks = L::PARTS.div_ceil(2), cluster = L::CLUSTER, overlap)]
pub unsafe fn gemm<T: Half, O: Float, E: Epilogue, L: Tiling>(
    a: Source<T, 64, 64>,
    b: Source<T, 64, 64>,
    layout: Layout,
    c: Sink<O, 16, 64>,
    epilogue: E,
    side: &[f32],
) {
    assert!(Feature::Warpgroup.is_available(), "this kernel is not for this architecture");
    let (subtiles, strips) = (shared![Tile<T, 64, 64>; ..], shared![Tile<O, 16, 64>; ..]);
    let strips = &strips[..L::SHARED_BYTES / size_of::<Tile<O, 16, 64>>()];
    let slots = shared![[u64; MOST_STAGES]; 3];
    let pipeline = Pipeline::<T, L> {
        subtiles: &subtiles[..L::STAGES * (L::HEIGHT + L::WIDTH)],
        slots,
        stage: 0,
        phase: 0,
        tiling: PhantomData,
    };
    let (rows, cols) = (c.rows().div_ceil(L::ROWS) as u32, c.cols().div_ceil(L::COLS) as u32);
    let (down, across) = tile_position((block::idx().x / L::CLUSTER) as u32, rows, cols);
    let work = Work {
        rows,
        cols,
        // The shuffles keep the divisions here, where they overlap the kernel before this one.
        first: (warp::shuffle(down, 0), warp::shuffle(across, 0)),
        k_tiles: if layout.a_k_major { a.cols() } else { a.rows() }.div_ceil(64 * L::PARTS) as u32,
        layout,
    };

    // SAFETY: one thread sets the barriers up, and the cluster meets before their use and before
    // any block ends. Each role is one whole warpgroup, whose threads take the same branches.
    unsafe {
        if thread::rank() == 32 {
            a.prefetch();
            b.prefetch();
            c.prefetch();
        } else if thread::rank() == 64 {
            pipeline.init();
        }
        if L::PAIRED > 1 {
            cluster::meet()
        } else {
            block::sync()
        }
        // The shuffle tells the compiler that the warp agrees, so it can use uniform registers.
        let warp = warp::shuffle(thread::rank() as u32 / 32, 0) as usize % (L::THREADS / 32);
        if warp < 4 {
            if L::HEIGHT > 1 {
                warpgroup::release_registers::<24>();
            }
            if thread::rank() == 0 {
                produce(pipeline, work, a, b);
            }
        } else {
            if L::HEIGHT > 1 {
                warpgroup::claim_registers::<240>();
            }
            let (first, borrow) = (c.as_ptr().cast_mut(), PhantomData);
            let (rows, stride) = (c.rows(), c.stride());
            let cols = if layout.b_k_major { b.rows() } else { b.cols() };
            let output = Output { first, rows, cols, stride, epilogue, side, borrow };
            let own = L::STAGES * L::STAGE_BYTES + (warp - 4) * L::STAGING;
            let [start, len] = [own, L::STAGING].map(|bytes| bytes / size_of::<Tile<O, 16, 64>>());
            let (strips, warp) = (&strips[start..][..len], warp - 4);
            match L::WIDTH {
                2 => consume::<T, O, E, L, 2>(pipeline, work, warp, output, Store::new(c, strips)),
                3 => consume::<T, O, E, L, 3>(pipeline, work, warp, output, Store::new(c, strips)),
                _ => consume::<T, O, E, L, 4>(pipeline, work, warp, output, Store::new(c, strips)),
            }
        }
        if L::PAIRED > 1 {
            cluster::meet();
        }
    }
}

/// The product, counted in the tiles of clusters and in k-tiles of depth 64.
#[derive(Clone, Copy)]
struct Work {
    rows: u32,
    cols: u32,
    /// Those of one part. What lies beyond the depth loads as zeros.
    k_tiles: u32,
    layout: Layout,
    /// The place of this block's first tile.
    first: (u32, u32),
}

impl Work {
    /// The corners of this block's tiles.
    #[inline(always)]
    fn tiles<L: Tiling>(self) -> impl Iterator<Item = (usize, usize)> {
        let mut index = (block::idx().x / L::CLUSTER) as u32;
        let mut next = self.first;
        core::iter::from_fn(move || {
            let (down, across) = (index < self.rows * self.cols).then_some(next)?;
            index += (warpsmith_device::grid::dim().x / L::CLUSTER) as u32;
            next = tile_position(index.min(self.rows * self.cols - 1), self.rows, self.cols);
            let top = down as usize * L::ROWS + block::idx().x % L::PAIRED * 64 * L::HEIGHT;
            Some((top, across as usize * L::COLS))
        })
    }
}

/// The stages, their barriers, and one role's place among them.
struct Pipeline<'k, T, L> {
    subtiles: &'k [Subtile<T>],
    slots: &'k [[Shared<u64>; MOST_STAGES]; 3],
    stage: u32,
    phase: u32,
    tiling: PhantomData<L>,
}

impl<'k, T: Half, L: Tiling> Pipeline<'k, T, L> {
    /// Ends a phase when a stage has been loaded.
    const FULL: usize = 0;
    /// Ends a phase when all the cluster's multiplying warps have finished with a stage.
    const EMPTY: usize = 1;
    /// Ends a phase when no thread of a warpgroup has panicked in a tile's epilogue.
    const ALIVE: usize = 2;

    #[inline(always)]
    fn barrier(&self, kind: usize, index: u32) -> Barrier<'k> {
        // SAFETY: the kernel calls `init` and syncs before all else.
        unsafe { Barrier::at(&self.slots[kind][index as usize % MOST_STAGES]) }
    }

    /// # Safety
    /// The barriers are not in use.
    #[inline(always)]
    unsafe fn init(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            for stage in 0..L::STAGES as u32 {
                self.barrier(Self::FULL, stage).init(1);
                self.barrier(Self::EMPTY, stage).init((4 * L::HEIGHT * L::PAIRED) as u32);
            }
            (0..L::HEIGHT as u32).for_each(|group| self.barrier(Self::ALIVE, group).init(4));
        }
    }

    /// The current stage's subtiles of `a` and of `b`.
    #[inline(always)]
    fn k_tiles(&self) -> (&'k [Subtile<T>], &'k [Subtile<T>]) {
        let (len, start) = (L::HEIGHT + L::WIDTH, self.stage as usize * (L::HEIGHT + L::WIDTH));
        // SAFETY: `advance` keeps the stage within the pipeline.
        unsafe { self.subtiles.get_unchecked(start..start + len) }.split_at(L::HEIGHT)
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.stage += 1;
        if self.stage == L::STAGES as u32 {
            (self.stage, self.phase) = (0, self.phase ^ 1);
        }
    }

    /// Tells each block's producer that this warp has finished with `stage`.
    ///
    /// # Safety
    /// The warp does so once in each phase.
    #[inline(always)]
    unsafe fn release(&self, stage: u32) {
        let (empty, lane) = (self.barrier(Self::EMPTY, stage), thread::rank() % 32);
        if lane < L::PAIRED {
            // SAFETY: the caller's promise; no block ends before the cluster's last meeting.
            unsafe { if L::PAIRED > 1 { empty.arrive_in(lane) } else { empty.arrive() } }
        }
    }
}

/// Waits for a phase. After a panic in an epilogue it may never end; then both blocks of a pair stop
/// first, since neither may end while the other still reaches into it.
#[inline(always)]
fn wait<L: Tiling>(barrier: Barrier<'_>, phase: u32) {
    if L::PAIRED > 1 { barrier.wait_or(phase, cluster::meet) } else { barrier.wait(phase) }
}

/// # Safety
/// One thread of each block calls it, beside [`consume`].
#[inline(always)]
unsafe fn produce<T: Half, L: Tiling>(
    mut pipeline: Pipeline<T, L>,
    work: Work,
    a: Source<T, 64, 64>,
    b: Source<T, 64, 64>,
) {
    let (share, rank) = (L::WIDTH / L::PAIRED, block::idx().x % L::PAIRED);
    let first = (block::idx().x % L::PARTS) as u32 * work.k_tiles;
    for (top, left) in work.tiles::<L>() {
        for k_tile in first..first + work.k_tiles {
            hint::unroll::<1>();
            let corner = |place: usize, is_k_major| match is_k_major {
                true => (place as i32, 64 * k_tile as i32),
                false => (64 * k_tile as i32, place as i32),
            };
            // The first time round, this is the phase before the first, which counts as ended.
            wait::<L>(
                pipeline.barrier(Pipeline::<T, L>::EMPTY, pipeline.stage),
                pipeline.phase ^ 1,
            );
            let (full, (a_k_tile, b_k_tile)) =
                (pipeline.barrier(Pipeline::<T, L>::FULL, pipeline.stage), pipeline.k_tiles());
            // SAFETY: the stage is free in every block, each of which expects a whole stage.
            unsafe {
                full.arrive_expecting(L::STAGE_BYTES);
                for (i, subtile) in a_k_tile.iter().enumerate() {
                    a.load(corner(top + 64 * i, work.layout.a_k_major), subtile, full);
                }
                let load_b = |i: usize| {
                    let corner = corner(left + 64 * i, work.layout.b_k_major);
                    match L::PAIRED {
                        1 => b.load(corner, &b_k_tile[i], full),
                        _ => b.multicast(corner, &b_k_tile[i], full, (1 << L::PAIRED) - 1),
                    }
                };
                (0..share).for_each(|i| load_b(rank * share + i));
                // The blocks take turns at an odd subtile.
                if !L::WIDTH.is_multiple_of(L::PAIRED) && k_tile as usize % L::PAIRED == rank {
                    load_b(L::WIDTH - 1);
                }
            }
            pipeline.advance();
        }
    }
}

/// # Safety
/// Each multiplying warpgroup calls it together, beside [`produce`].
#[inline(always)]
unsafe fn consume<T: Half, O: Float, E: Epilogue, L: Tiling, const WIDTH: usize>(
    mut pipeline: Pipeline<T, L>,
    work: Work,
    warp: usize,
    output: Output<O, E>,
    mut store: Store<O, WIDTH>,
) {
    let (group, mut sums) = (warp / 4, [[0.0; 32]; WIDTH]);
    // With one tile there is no loop to keep the zeros ahead of the branch on the layout.
    if L::PARTS > 1 {
        warpgroup::pin(&mut sums);
    }
    for (turn, (top, left)) in work.tiles::<L>().enumerate() {
        let (pipeline, sums, store) = (&mut pipeline, &mut sums, &mut store);
        // SAFETY: the caller's promise. A thread that panics in the epilogue ends, so the rest go
        // on to act together only when `ALIVE` has shown that they are all there.
        unsafe {
            let is_whole = match (work.layout.a_k_major, work.layout.b_k_major) {
                (true, true) => {
                    multiply::<T, O, L, WIDTH, true, true>(pipeline, work, group, sums, store)
                }
                (true, false) => {
                    multiply::<T, O, L, WIDTH, true, false>(pipeline, work, group, sums, store)
                }
                (false, true) => {
                    multiply::<T, O, L, WIDTH, false, true>(pipeline, work, group, sums, store)
                }
                (false, false) => {
                    multiply::<T, O, L, WIDTH, false, false>(pipeline, work, group, sums, store)
                }
            };
            if L::PARTS > 1 {
                if parts::add_up::<L, WIDTH>(sums, warp) {
                    store.take(&output, (top + 16 * warp, left), sums);
                }
                break;
            }
            let alive = pipeline.barrier(Pipeline::<T, L>::ALIVE, group as u32);
            store.take(&output, (top + 16 * warp, left), sums);
            if warp::ballot(is_whole) == u32::MAX && thread::rank().is_multiple_of(32) {
                alive.arrive();
            }
            wait::<L>(alive, turn as u32);
        }
    }
    // SAFETY: the warp is whole, and ends after this.
    unsafe { store.finish() };
}

/// Multiplies one tile. One k-tile's products stay in flight while the next is awaited.
///
/// It gives `false` if a panic has stopped the loads. The thread ends only after the epilogue,
/// since CUDA 12.0 and 12.2 serialise products from which a path leads to an exit.
///
/// # Safety
/// As for [`consume`].
#[inline(always)]
unsafe fn multiply<
    T: Half,
    O: Float,
    L: Tiling,
    const WIDTH: usize,
    const A: bool,
    const B: bool,
>(
    pipeline: &mut Pipeline<T, L>,
    work: Work,
    group: usize,
    sums: &mut Accumulators<WIDTH>,
    store: &mut Store<O, WIDTH>,
) -> bool {
    // The last tile's strips leave at even intervals, which disturbs the loads least.
    let interval = (work.k_tiles / WIDTH as u32).max(1);
    let (mut previous, mut due, mut is_whole) = (0, interval / 2, true);
    // SAFETY: the caller's promise; a stage is released once, after its products have finished.
    unsafe {
        // A tensor map is never empty.
        core::hint::assert_unchecked(work.k_tiles > 0);
        for k_tile in 0..work.k_tiles {
            hint::unroll::<1>();
            let full = pipeline.barrier(Pipeline::<T, L>::FULL, pipeline.stage);
            if !full.wait_unless_panicked(pipeline.phase) {
                is_whole = false;
                break;
            }
            let (a, b) = pipeline.k_tiles();
            let a = Operand::<T, 1, A>::new(core::array::from_ref(&a[group % L::HEIGHT]));
            let b = Operand::<T, WIDTH, B>::new(&b.as_chunks().0[0]);
            warpgroup::multiply(sums, a, b, k_tile > 0);
            warpgroup::wait::<1>();
            if k_tile > 0 {
                pipeline.release(previous);
            }
            previous = pipeline.stage;
            pipeline.advance();
            if k_tile == due {
                store.send_one();
                due += interval;
            }
        }
        warpgroup::finish(sums);
        if is_whole {
            pipeline.release(previous);
        }
    }
    is_whole
}
