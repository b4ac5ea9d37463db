//! The owner of all modules, types and constants, and the capture of LLVM's errors.

use std::cell::RefCell;
use std::sync::{Once, mpsc};
use std::thread;

use crate::ffi::{self, P, Str, call};
use crate::{Error, Result};

thread_local! {
    static DIAGNOSTICS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static FATAL: RefCell<Option<mpsc::Sender<String>>> = const { RefCell::new(None) };
}

/// A handle to an LLVM context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(pub(crate) P);

impl Context {
    /// Makes a context, which lives until [`Context::dispose`].
    ///
    /// # Safety
    /// Every handle of this crate comes from a context, and none is checked. The caller promises
    /// for all of them that none is used after what it names has been deleted, and that each
    /// method is called only on the kind of value or type that it describes.
    pub unsafe fn new() -> Self {
        let context = call!(LLVMContextCreate());
        call!(LLVMContextSetDiagnosticHandler(context, record, std::ptr::null_mut()));
        Self(context)
    }

    /// Frees the context. Its modules must have been dropped.
    pub fn dispose(self) {
        call!(LLVMContextDispose(self.0));
    }

    /// The C API's reference.
    pub fn raw(self) -> P {
        self.0
    }

    /// The number of a synchronisation scope, such as `block`. The system's name is empty.
    pub fn sync_scope(self, name: &str) -> u32 {
        call!(LLVMGetSyncScopeID(self.0, name.as_ptr().cast(), name.len()))
    }
}

extern "C" fn record(diagnostic: P, _: P) {
    const ERROR: u32 = 0;
    if call!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        let text = ffi::take_message(call!(LLVMGetDiagInfoDescription(diagnostic)));
        DIAGNOSTICS.with_borrow_mut(|all| all.push(text));
    }
}

/// Fails if the operation just made has `failed`, or has reported errors on its way.
pub(crate) fn check(failed: bool, operation: &str) -> Result<()> {
    let errors = DIAGNOSTICS.take();
    if failed || !errors.is_empty() {
        return Err(Error(format!("{operation}: {}", errors.join("\n").trim())));
    }
    Ok(())
}

/// Runs `work` on a thread with a deep stack, and turns a fatal LLVM error into an `Err`.
///
/// LLVM ends the process when its fatal-error handler returns, and cannot be unwound. So the thread
/// that meets such an error sleeps for ever, and its memory is not freed.
pub fn guarded<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| call!(LLVMInstallFatalErrorHandler(fatal)));

    let (sender, receiver) = mpsc::channel();
    let worker = thread::Builder::new().stack_size(256 << 20).spawn(move || {
        FATAL.set(Some(sender));
        work()
    });
    let worker = worker.map_err(|error| Error(format!("cannot start a thread: {error}")))?;
    match receiver.recv() {
        Ok(message) => Err(Error(message)),
        // The sender goes when its thread ends.
        Err(_) => Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
    }
}

extern "C" fn fatal(reason: Str) {
    let reason = ffi::terminated(reason);
    match FATAL.take() {
        Some(sender) if sender.send(reason.clone()).is_ok() => loop {
            thread::park();
        },
        _ => eprintln!("LLVM ERROR: {reason}"),
    }
}
