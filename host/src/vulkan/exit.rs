//! Keeps our threads and our work out of the driver while the process ends, when drivers and layers
//! tear down their own state.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;
use std::{mem, process, thread};

use super::fence::Semaphore;
use crate::sync::{lock, push_weak};

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);
/// Those that the process's end waits for, and that process: a forked child has no driver threads.
static AWAITED: OnceLock<(u32, Mutex<Vec<Weak<Semaphore>>>)> = OnceLock::new();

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

/// Has the process's end wait for the batches that have been submitted with `semaphore` by then.
pub(super) fn wait_for(semaphore: &Arc<Semaphore>) {
    let (_, all) = AWAITED.get_or_init(|| (process::id(), Mutex::default()));
    push_weak(&mut lock(all), semaphore);
}

/// Stops every other thread from entering, and waits for those inside.
extern "C" fn close() {
    // The exiting thread itself may still drop things.
    DEPTH.set(DEPTH.get() + 1);
    if IS_EXITING.swap(true, SeqCst) {
        return;
    }
    // Bounded, because a thread inside may be waiting for a lock that a parked one holds.
    for _ in 0..2000 {
        if THREADS_INSIDE.load(SeqCst) == 0 {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    let Some((_, all)) = AWAITED.get().filter(|(owner, _)| *owner == process::id()) else { return };
    let all = mem::take(&mut *lock(all));
    // On a lost device nothing runs any more.
    all.iter().filter_map(Weak::upgrade).for_each(|semaphore| _ = semaphore.wait_for_submitted());
}

/// Called after a device is made, so that the handler runs before those of its driver.
pub(super) fn guard() {
    // SAFETY: the handler neither unwinds nor exits.
    unsafe { libc::atexit(close) };
}

/// A driver goes on adding handlers, one for each C++ static that it first uses, and those would run
/// before ours. But glibc's `exit` drops the calling thread's locals before it runs any handler.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod main_thread {
    struct End;

    impl Drop for End {
        fn drop(&mut self) {
            super::close();
        }
    }

    thread_local! {
        static END: End = const { End };
    }

    #[used]
    // SAFETY: the section holds pointers to C functions, whose arguments this one ignores.
    #[unsafe(link_section = ".init_array")]
    static WATCH: extern "C" fn() = watch;

    extern "C" fn watch() {
        // SAFETY: neither call has duties. Another thread, which may load a library, ends earlier.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() } {
            END.with(|_| ());
        }
    }

    #[test]
    fn no_thread_is_inside_when_a_later_handler_runs() {
        use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
        use std::{env, process::Command, thread, time::Duration};

        const CHILD: &str = "WARPSMITH_TEST_EXIT";
        static VISITS: AtomicUsize = AtomicUsize::new(0);

        extern "C" fn tear_down() {
            let before = VISITS.load(SeqCst);
            thread::sleep(Duration::from_millis(50));
            // SAFETY: it has no duties.
            unsafe { libc::_exit(if VISITS.load(SeqCst) == before { 42 } else { 1 }) }
        }

        if env::var_os(CHILD).is_none() {
            let mut child = Command::new(env::current_exe().unwrap());
            child.args(["--exact", thread::current().name().unwrap()]).env(CHILD, "1");
            return assert_eq!(child.output().unwrap().status.code(), Some(42));
        }
        super::guard();
        // SAFETY: the handler does not unwind.
        unsafe { libc::atexit(tear_down) };
        thread::spawn(|| {
            loop {
                let _inside = super::enter();
                thread::sleep(Duration::from_millis(1));
                VISITS.fetch_add(1, SeqCst);
            }
        });
    }
}
