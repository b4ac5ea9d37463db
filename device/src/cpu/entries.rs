//! The loops that run a kernel on the CPU. A debug build inlines none of their parts, since it would
//! only have more to compile for each kernel.

use core::ops::Range;

use warpsmith_image::abi::KernelOptions;

use super::{Current, interior};
use crate::Dim3;
use crate::kernel::{Args, Kernel};
use crate::position::{Fit, ThreadPosition};

/// The most blocks in one loop, whose threads are counted in 32 bits.
const MOST_BLOCKS: usize = 1 << 20;

/// The CPU version of a kernel.
///
/// Both functions take pointers to the aligned raw values of a call of the kernel, and must be
/// called inside [`Current::enter`], once for each thread of the launch.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    /// Runs the current thread.
    pub thread: unsafe fn(args: *const *const u8),
    /// Runs `count` blocks along `x`, from the current one on, as a plain loop. No thread may wait
    /// for another.
    pub blocks: unsafe fn(args: *const *const u8, count: usize),
}

impl Entries {
    pub(crate) const fn of<K: Kernel>() -> Self {
        Self { thread: thread::<K>, blocks: blocks::<K> }
    }
}

#[inline(never)]
unsafe fn thread<K: Kernel>(args: *const *const u8) {
    // SAFETY: the caller's promise.
    unsafe { K::run(Args::new(args), ThreadPosition::current()) }
}

unsafe fn blocks<K: Kernel>(args: *const *const u8, count: usize) {
    let first = row_start::<K>();
    let size = first.block_dim;
    let fits = |block: &usize| {
        let thread = Dim3 { x: size.x - 1, y: size.y - 1, z: size.z - 1 };
        let last = ThreadPosition { thread, block: Dim3 { x: *block, ..first.block }, ..first };
        // SAFETY: the caller's promise.
        unsafe { K::fits_exactly(Args::new(args), last) }
    };
    // What holds for a block's last thread holds for all the threads before it in these rows.
    let (start, end) = (first.block.x, first.block.x + count);
    let exact_end = (start..end).rev().find(fits).map_or(start, |block| block + 1);

    // Threads are numbered block after block, so in a line only flat blocks continue each other.
    // `Current` finds the block from `x` by a shift.
    let is_flat = size.y * size.z == 1 || K::OPTIONS.flags & KernelOptions::LINE == 0;
    let span = if is_flat && size.x.is_power_of_two() { MOST_BLOCKS } else { 1 };
    each_row(first, start..exact_end, span, |len| {
        // SAFETY: the caller's promise; each thread runs once, and the fit is exact.
        unsafe {
            if const { interior::axes::<K>() == 0 } {
                return edge::<K>(args, 0..len);
            }
            let inside = interior::threads::<K>(Args::new(args), row_start::<K>(), len);
            edge::<K>(args, 0..inside.start);
            if !inside.is_empty() {
                interior::<K>(args, inside.clone());
            }
            edge::<K>(args, inside.end..len);
        }
    });
    each_row(first, exact_end..end, 1, |len| {
        // SAFETY: the caller's promise; each thread runs once.
        each_thread::<K>(0..len, |_| unsafe { thread::<K>(args) });
    });
}

/// The first thread of the current row.
#[cfg_attr(not(debug_assertions), inline(always))]
fn row_start<K: Kernel>() -> ThreadPosition {
    let mut first = ThreadPosition::current();
    first.thread.x = 0;
    first.block.x = Current::with(|current| current.block_idx.get()[0]) as usize;
    with_constants::<K>(first)
}

/// The same position with an exact fit, and with the size of a block if the kernel fixes it.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_constants<K: Kernel>(position: ThreadPosition) -> ThreadPosition {
    let block_dim = match K::OPTIONS.block {
        [x @ 1..=1024, y, z] => Dim3::new(x, y, z),
        _ => position.block_dim,
    };
    ThreadPosition { block_dim, fit: Fit::Exact, ..position }
}

/// Goes along each row of threads through all the `blocks`, which is the order of their memory. It
/// makes the row current for `span` blocks at a time, and gives `run` the number of their threads.
#[cfg_attr(not(debug_assertions), inline(always))]
fn each_row(first: ThreadPosition, blocks: Range<usize>, span: usize, run: impl Fn(u32)) {
    let size = first.block_dim;
    for (z, y) in (0..size.z).flat_map(|z| (0..size.y).map(move |y| (z, y))) {
        for x in blocks.clone().step_by(span) {
            // SAFETY: it is a position in the launch.
            Current::with(|current| unsafe {
                current.set_thread([0, y as u32, z as u32]);
                current.set_block([x, first.block.y, first.block.z].map(|axis| axis as u32));
            });
            run((span.min(blocks.end - x) * size.x) as u32);
        }
    }
}

/// Runs some `threads` of the current row. Their `x` counts on through the blocks, so that there is
/// one long loop to vectorise. A view with an exact fit asks only for the index among all threads.
#[cfg_attr(not(debug_assertions), inline(always))]
fn each_thread<K: Kernel>(threads: Range<u32>, run: impl Fn(ThreadPosition)) {
    let first = row_start::<K>();
    Current::with(
        #[inline(always)]
        |current| {
            for x in threads {
                current.thread[0].set(x);
                run(ThreadPosition { thread: Dim3 { x: x as usize, ..first.thread }, ..first });
            }
        },
    );
}

/// Where the fit is never exact, this spares LLVM from optimising the copy of the kernel after it.
///
/// # Safety
/// As for [`Entries`].
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn expect_exact<K: Kernel>(args: *const *const u8) {
    // SAFETY: the caller's promise.
    assert!(unsafe { K::fits_exactly(Args::new(args), row_start::<K>()) });
}

/// # Safety
/// As for [`Entries`], and the fit is exact for these `threads`.
#[inline(never)]
unsafe fn edge<K: Kernel>(args: *const *const u8, threads: Range<u32>) {
    // SAFETY: the caller's promise.
    unsafe {
        expect_exact::<K>(args);
        K::with_copy(Args::new(args), |args| each_thread::<K>(threads, |at| K::run(args, at)));
    }
}

/// # Safety
/// As for [`edge`], and the `threads` are among [`interior::threads`].
#[inline(never)]
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
unsafe fn interior<K: Kernel>(args: *const *const u8, threads: Range<u32>) {
    // SAFETY: the caller's promise.
    unsafe {
        expect_exact::<K>(args);
        K::with_copy(
            Args::new(args),
            #[inline(always)]
            |args| {
                each_thread::<K>(
                    threads,
                    #[inline(always)]
                    |at| interior_thread::<K>(args, at),
                )
            },
        );
    }
}

/// Not `inline(always)`, so that LLVM simplifies it twice: alone, which removes the kernel's loop
/// over its one turn, and then inlined into its only caller, which removes the tests for edges.
///
/// # Safety
/// As for [`interior`].
#[inline]
unsafe fn interior_thread<K: Kernel>(args: Args<'_>, position: ThreadPosition) {
    let position = with_constants::<K>(position);
    // SAFETY: the caller's promise.
    unsafe {
        interior::assume::<K>(args, position);
        K::run(args, position);
    }
}
