//! Catches a kernel's panic with its place in the source, which only a panic hook is told.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use warpsmith_device::cpu::Current;

use super::fiber::Trap;
use super::{stacks, system};
use crate::KernelPanic;

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// The first panic, of which any later one is only a consequence.
    static SEEN: RefCell<Option<KernelPanic>> = const { RefCell::new(None) };
}

/// Runs `f`, keeping its panic off standard error. The result lacks the kernel's name.
pub(super) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Box<KernelPanic>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location() {
            Some(at) if IN_KERNEL.get() => {
                note(info.payload_as_str().unwrap_or_default(), at.file(), at.line(), at.column());
                system::before_unwinding(info);
            }
            _ => previous(info),
        }));
    });

    SEEN.take();
    IN_KERNEL.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    IN_KERNEL.set(false);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = text.or(payload.downcast_ref::<&str>().copied());
        Box::new(SEEN.take().unwrap_or_else(|| unplaced(message.unwrap_or_default())))
    })
}

/// Keeps a panic of the running thread, unless there has been one.
pub(super) fn note(message: &str, file: &str, line: u32, column: u32) {
    SEEN.with_borrow_mut(|seen| {
        _ = seen.get_or_insert_with(|| report(message, file, line, column))
    });
}

/// The panic that has led the running thread into `trap`, or else the trap as a panic.
pub(super) fn of_trap(trap: Trap) -> KernelPanic {
    let message = match trap {
        _ if let Some(panic) = SEEN.take() => return panic,
        _ if std::thread::panicking() => return unplaced("it panicked"),
        Trap::StackOverflow => format!(
            "stack overflow: a thread has {} MiB on the CPU; recurse less deeply, or use smaller \
             local variables; the device `check` finds the line of a recursion",
            stacks::BYTES >> 20
        ),
        Trap::BadAddress(address) => {
            format!("illegal memory access at {address:#x}; the device `check` finds its line")
        }
        Trap::Abort | Trap::StuckUnwinding => {
            "a memory allocation failed, or the thread aborted; standard error has the details"
                .into()
        }
    };
    report(&message, "<unknown>", 0, 0)
}

/// A hook that the program set after ours has printed the place, and kept it from us.
fn unplaced(message: &str) -> KernelPanic {
    report(message, "<see the panic hook's output>", 0, 0)
}

fn report(message: &str, file: &str, line: u32, column: u32) -> KernelPanic {
    let (message, file) = (message.to_owned(), file.to_owned());
    let (block, thread) = Current::with(|current| (current.block_idx(), current.thread()));
    KernelPanic { kernel: String::new(), message, file, line, column, block, thread }
}
