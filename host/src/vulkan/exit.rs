//! Keeps our threads out of the driver while the process ends, when drivers and layers tear down
//! their own state.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// While it lives, the process's end waits.
pub(super) struct Inside(());

/// For driver calls that a background thread may make. Once the process is ending, it never returns.
pub(super) fn enter() -> Inside {
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        THREADS_INSIDE.fetch_add(1, SeqCst);
        if IS_EXITING.load(SeqCst) {
            THREADS_INSIDE.fetch_sub(1, SeqCst);
            loop {
                thread::park();
            }
        }
    }
    Inside(())
}

impl Drop for Inside {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            THREADS_INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

/// Called after a device is made, so that the handler runs before those of its driver.
pub(super) fn guard() {
    extern "C" fn at_exit() {
        // The exiting thread itself may still drop things.
        DEPTH.set(DEPTH.get() + 1);
        IS_EXITING.store(true, SeqCst);
        // Bounded, because a thread inside may be waiting for a lock that a parked one holds.
        for _ in 0..2000 {
            if THREADS_INSIDE.load(SeqCst) == 0 {
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
    // SAFETY: the handler neither unwinds nor exits.
    unsafe { libc::atexit(at_exit) };
}
