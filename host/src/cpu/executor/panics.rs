//! Catches a kernel's panic with its place in the source, which only a panic hook is told.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use warpsmith_device::cpu::Current;

use crate::KernelPanic;

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    static SEEN: RefCell<Option<KernelPanic>> = const { RefCell::new(None) };
}

/// Runs `f`, keeping its panic off standard error. The result lacks the kernel's name.
pub(super) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Box<KernelPanic>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location() {
            // A panic that aborts is never caught, so it must be printed.
            Some(at) if IN_KERNEL.get() && cfg!(panic = "unwind") => {
                let message = info.payload_as_str().unwrap_or_default();
                SEEN.set(Some(report(message, at.file(), at.line(), at.column())));
            }
            _ => previous(info),
        }));
    });

    IN_KERNEL.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    IN_KERNEL.set(false);
    result.map_err(|payload| {
        // A hook that the program set after ours has printed the place, and kept it from us.
        Box::new(SEEN.take().unwrap_or_else(|| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let message = text.or(payload.downcast_ref::<&str>().copied());
            report(message.unwrap_or_default(), "<see the panic hook's output>", 0, 0)
        }))
    })
}

fn report(message: &str, file: &str, line: u32, column: u32) -> KernelPanic {
    let (message, file) = (message.to_owned(), file.to_owned());
    let (block, thread) = Current::with(|current| (current.block_idx(), current.thread()));
    KernelPanic { kernel: String::new(), message, file, line, column, block, thread }
}
