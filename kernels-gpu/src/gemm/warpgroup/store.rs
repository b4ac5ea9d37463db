//! One warp's way out for its 16 rows of each tile: in *strips* of 16 by 64, through shared memory.
//!
//! All blocks finish a tile at about the same time, and the L2 cache takes long to accept so much
//! at once. So results that do not fit in shared memory wait in registers, and leave one strip at a
//! time while the tensor cores work on the next tile.

use warpsmith_device::hardware::Tile;
use warpsmith_device::hardware::tma::{self, Sink};
use warpsmith_device::hardware::warpgroup::Accumulators;
use warpsmith_device::prelude::*;

use crate::float::Float;
use crate::gemm::Epilogue;
use crate::gemm::epilogue::Output;

/// A lane's pairs of neighbours in a strip.
const PAIRS: usize = 16;

pub(super) struct Store<'k, O, const WIDTH: usize> {
    sink: Sink<'k, O, 16, 64>,
    /// The strips in shared memory, which are used in turn; one or two.
    staging: &'k [Shared<Tile<O, 16, 64>>],
    turn: u32,
    /// The first `waiting` of these are still to be sent, each pair in a word.
    held: [[u32; PAIRS]; WIDTH],
    waiting: u32,
    /// Where the next strip goes.
    corner: (i32, i32),
}

impl<'k, O: Float, const WIDTH: usize> Store<'k, O, WIDTH> {
    /// Two strips fit in shared memory, and there are no registers to spare for results of 32 bits.
    const HOLDS: bool = WIDTH > 2 && size_of::<O>() == 2;

    #[inline(always)]
    pub(super) fn new(sink: Sink<'k, O, 16, 64>, staging: &'k [Shared<Tile<O, 16, 64>>]) -> Self {
        Self { sink, staging, turn: 0, held: [[0; PAIRS]; WIDTH], waiting: 0, corner: (0, 0) }
    }

    /// Puts a tile's sums through the epilogue, and sends them now or later.
    ///
    /// # Safety
    /// The elements are this warp's, which calls [`finish`](Self::finish) before it ends.
    #[inline(always)]
    pub(super) unsafe fn take<E: Epilogue>(
        &mut self,
        output: &Output<O, E>,
        (top, left): (usize, usize),
        sums: &Accumulators<WIDTH>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.send_all();
            self.corner = (top as i32, left as i32);
            for (strip, sums) in sums.iter().enumerate() {
                hint::unroll_fully();
                let left = left + 64 * strip;
                let pairs = if output.is_inside(top + 16, left + 64) {
                    pairs::<O>(
                        sums,
                        #[inline(always)]
                        |row, col, sum| output.finish_inside(top + row, left + col, sum),
                    )
                } else {
                    pairs::<O>(
                        sums,
                        #[inline(always)]
                        |row, col, sum| output.finish(top + row, left + col, sum),
                    )
                };
                let staged = (!Self::HOLDS).then(|| self.free_staging());
                for (i, &pair) in pairs.iter().enumerate() {
                    hint::unroll_fully();
                    let (row, col) = place(i);
                    match staged {
                        Some(staged) => staged.store(row, col, pair),
                        None => self.held[strip][i] = core::mem::transmute_copy(&pair),
                    }
                }
                if let Some(staged) = staged {
                    self.send(staged);
                }
            }
        }
        self.waiting = if Self::HOLDS { WIDTH as u32 } else { 0 };
    }

    /// Sends a strip, if one waits.
    ///
    /// # Safety
    /// The warp calls it together.
    #[inline(always)]
    pub(super) unsafe fn send_one(&mut self) {
        if !Self::HOLDS || self.waiting == 0 {
            return;
        }
        let staged = self.free_staging();
        for (i, word) in self.held[0].iter().enumerate() {
            hint::unroll_fully();
            let (row, col) = place(i);
            // SAFETY: the word was made of such a pair.
            staged.store::<2>(row, col, unsafe { core::mem::transmute_copy(word) });
        }
        // SAFETY: the promise of `take`.
        unsafe { self.send(staged) };
        // Registers cannot be indexed, so the rest move up.
        for i in 0..(WIDTH - 1) * PAIRS {
            hint::unroll_fully();
            self.held[i / PAIRS][i % PAIRS] = self.held[i / PAIRS + 1][i % PAIRS];
        }
        self.waiting -= 1;
    }

    /// # Safety
    /// The warp calls it together.
    #[inline(always)]
    pub(super) unsafe fn finish(&mut self) {
        // SAFETY: the caller's promise.
        unsafe { self.send_all() };
        tma::wait_read::<0>();
    }

    /// # Safety
    /// The warp calls it together.
    #[inline(always)]
    unsafe fn send_all(&mut self) {
        while Self::HOLDS && self.waiting > 0 {
            hint::unroll::<1>();
            // SAFETY: the caller's promise.
            unsafe { self.send_one() };
        }
    }

    /// The next strip of shared memory, once the copy engine has finished with it.
    #[inline(always)]
    fn free_staging(&mut self) -> &'k Shared<Tile<O, 16, 64>> {
        match self.staging.len() {
            1 => tma::wait_read::<0>(),
            _ => tma::wait_read::<1>(),
        }
        warp::sync();
        self.turn += 1;
        &self.staging[self.turn as usize % self.staging.len()]
    }

    /// # Safety
    /// As for [`take`](Self::take).
    #[inline(always)]
    unsafe fn send(&mut self, staged: &Shared<Tile<O, 16, 64>>) {
        tma::publish();
        warp::sync();
        if thread::rank().is_multiple_of(32) {
            // SAFETY: the caller's promise.
            unsafe { self.sink.store(self.corner, staged) };
            tma::commit();
        }
        self.corner.1 += 64;
    }
}

/// What `finish` makes of this lane's sums, given the row and column of each in its strip.
#[inline(always)]
fn pairs<O: Float>(
    sums: &[f32; 2 * PAIRS],
    finish: impl Fn(usize, usize, f32) -> f32,
) -> [[O; 2]; PAIRS] {
    let mut pairs = [[O::narrow(0.0); 2]; PAIRS];
    for (i, pair) in pairs.iter_mut().enumerate() {
        hint::unroll_fully();
        let (row, col) = place(i);
        *pair =
            O::narrow_pair([finish(row, col, sums[2 * i]), finish(row, col + 1, sums[2 * i + 1])]);
    }
    pairs
}

/// The row and column in its strip of this lane's `pair`-th pair.
#[inline(always)]
fn place(pair: usize) -> (usize, usize) {
    let lane = thread::rank() % 32;
    (lane / 4 + pair % 2 * 8, pair / 2 * 8 + lane % 4 * 2)
}
