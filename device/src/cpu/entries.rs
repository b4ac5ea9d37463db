use super::Current;
use crate::Dim3;
use crate::kernel::{Args, Kernel};
use crate::place::{Fit, Place};

/// The CPU version of a kernel.
///
/// Both functions take pointers to the aligned raw values of a call of the kernel, and must be
/// called inside [`Current::enter`], once for each thread of the launch.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    /// Runs the current thread.
    pub thread: unsafe fn(args: *const *const u8),
    /// Runs the current block's threads as a plain loop. None may wait for another.
    pub block: unsafe fn(args: *const *const u8),
}

impl Entries {
    pub(crate) const fn of<K: Kernel>() -> Self {
        Self { thread: thread::<K>, block: block::<K> }
    }
}

#[inline(never)]
unsafe fn thread<K: Kernel>(args: *const *const u8) {
    // SAFETY: the caller's promise.
    unsafe { K::run(Args::new(args), Place::current()) }
}

unsafe fn block<K: Kernel>(args: *const *const u8) {
    let place = Place::current();
    let Dim3 { x, y, z } = place.block_dim;
    let last = Place { thread: Dim3 { x: x - 1, y: y - 1, z: z - 1 }, ..place };
    // SAFETY: the caller's promise; each thread runs once, and the fit is exact where it says so.
    unsafe {
        if K::fits_exactly(Args::new(args), last) {
            K::with_copy(Args::new(args), |args| {
                each_thread(place.block_dim, |thread| {
                    K::run(args, Place { thread, fit: Fit::Exact, ..place })
                });
            });
        } else {
            each_thread(place.block_dim, |_| thread::<K>(args));
        }
    }
}

#[inline(always)]
fn each_thread(size: Dim3, run: impl Fn(Dim3)) {
    Current::with(|current| {
        for z in 0..size.z {
            for y in 0..size.y {
                current.thread[1].set(y as u32);
                current.thread[2].set(z as u32);
                for x in 0..size.x {
                    current.thread[0].set(x as u32);
                    run(Dim3 { x, y, z });
                }
            }
        }
    });
}
