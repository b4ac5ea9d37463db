use core::ops::Range;

use super::Current;
use crate::Dim3;
use crate::kernel::{Args, Kernel};
use crate::position::{Fit, ThreadPosition};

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
    let mut first = ThreadPosition::current();
    if let [x @ 1..=1024, y, z] = K::OPTIONS.block {
        // The same size, as a constant.
        first.block_dim = Dim3::new(x, y, z);
    }
    let Dim3 { x, y, z } = first.block_dim;
    let fits = |block: &usize| {
        let thread = Dim3 { x: x - 1, y: y - 1, z: z - 1 };
        let last = ThreadPosition { thread, block: Dim3 { x: *block, ..first.block }, ..first };
        // SAFETY: the caller's promise.
        unsafe { K::fits_exactly(Args::new(args), last) }
    };
    // What holds for a block's last thread holds for all the threads before it in these rows.
    let (start, end) = (first.block.x, first.block.x + count);
    let exact_end = (start..end).rev().find(fits).map_or(start, |block| block + 1);
    // SAFETY: the caller's promise; each thread runs once, and the fit is exact where it says so.
    unsafe {
        K::with_copy(Args::new(args), |args| {
            let first = ThreadPosition { fit: Fit::Exact, ..first };
            each_thread(first, start..exact_end, |position| K::run(args, position));
        });
        each_thread(first, exact_end..end, |_| thread::<K>(args));
    }
}

/// Goes along each row of threads through all the `blocks`, which is the order of their memory.
#[inline(always)]
fn each_thread(first: ThreadPosition, blocks: Range<usize>, run: impl Fn(ThreadPosition)) {
    let size = first.block_dim;
    Current::with(|current| {
        for (z, y) in (0..size.z).flat_map(|z| (0..size.y).map(move |y| (z, y))) {
            current.thread[1].set(y as u32);
            current.thread[2].set(z as u32);
            for block in blocks.clone().map(|x| Dim3 { x, ..first.block }) {
                current.block_idx.set([block.x, block.y, block.z].map(|axis| axis as u32));
                for x in 0..size.x {
                    current.thread[0].set(x as u32);
                    run(ThreadPosition { thread: Dim3 { x, y, z }, block, ..first });
                }
            }
        }
    });
}
