//! Installs the handlers, and passes on the signals that are not ours.

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{io, mem, ptr};

use super::super::fiber::Trap;
use super::{active, timer};

/// Debuggers pass it on without stopping, and few programs use it.
pub(super) const TICK: c_int = libc::SIGVTALRM;
const SIGNALS: [c_int; 5] = [TICK, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; _];

/// The state of the code that a signal has interrupted.
pub(super) struct Interrupted<'a> {
    pub(super) pc: usize,
    pub(super) sp: usize,
    /// The general registers, and those for floats.
    pub(super) registers: [&'a [u64]; 2],
}

impl<'a> Interrupted<'a> {
    #[cfg(target_arch = "x86_64")]
    fn new(context: &'a libc::mcontext_t) -> Self {
        let [pc, sp] = [libc::REG_RIP, libc::REG_RSP].map(|at| context.gregs[at as usize] as usize);
        // SAFETY: the first 17 are the registers, and the system has saved the 16 vectors, aligned.
        let registers = unsafe {
            let vectors = &raw const (*context.fpregs)._xmm;
            [(context.gregs.as_ptr().cast(), 17), (vectors.cast(), 32)]
                .map(|(start, words)| std::slice::from_raw_parts(start, words))
        };
        Self { pc, sp, registers }
    }

    #[cfg(target_arch = "aarch64")]
    fn new(context: &'a libc::mcontext_t) -> Self {
        // SAFETY: the space after `pstate` starts, aligned, with 16 bytes and then the 32 vectors.
        let vectors = unsafe {
            let after = ptr::from_ref(context).cast::<u64>();
            let words = mem::offset_of!(libc::mcontext_t, pstate) / 8 + 1;
            std::slice::from_raw_parts(after.add(words.next_multiple_of(2) + 2), 64)
        };
        Self {
            pc: context.pc as usize,
            sp: context.sp as usize,
            registers: [&context.regs, vectors],
        }
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes both, and the fields that are read suit the signal and its code.
    unsafe {
        let errno = *libc::__errno_location();
        let at = Interrupted::new(&(*context.cast::<libc::ucontext_t>()).uc_mcontext);
        let fault = |trap| active().is_some_and(|active| active.fault(&at, trap));
        let is_handled = match (signal, (*info).si_code) {
            (TICK, libc::SI_TIMER) if (*info).si_value().sival_ptr == timer::mark() => {
                active().inspect(|active| active.tick(&at));
                true
            }
            (libc::SIGABRT, libc::SI_TKILL) if (*info).si_pid() == libc::getpid() => {
                fault(Trap::Abort)
            }
            // Other codes mean that a program has sent the signal.
            (libc::SIGILL, 1..) => fault(Trap::Abort),
            (libc::SIGSEGV | libc::SIGBUS, 1..) => {
                fault(Trap::BadAddress((*info).si_addr().addr()))
            }
            _ => false,
        };
        if !is_handled {
            forward(signal, info, context);
        }
        *libc::__errno_location() = errno;
    }
}

/// # Safety
/// The arguments are a handler's.
unsafe fn forward(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Plain = extern "C" fn(c_int);
    type Detailed = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let index = SIGNALS.iter().position(|&known| known == signal);
    let Some(previous) = index.and_then(|index| PREVIOUS[index].get()) else { return };
    // SAFETY: the flag tells the type of the handler, which expects just such a call.
    unsafe {
        let comes_again = signal != TICK && (*info).si_code > 0;
        match previous.sa_sigaction {
            libc::SIG_IGN if !comes_again => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if !comes_again {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Detailed>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, Plain>(handler)(signal),
        }
    }
}

/// Where the handler of a fault runs, since the fiber's own stack may be full.
pub(super) struct HandlerStack(#[expect(dead_code, reason = "the system uses it")] Vec<u8>);

impl Drop for HandlerStack {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: it is dropped by its own system thread, outside any handler.
        unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
    }
}

/// Makes this system thread ready for the signals.
pub(super) fn install() -> io::Result<HandlerStack> {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
            // A tick's frame must stay with its fiber. No signal is blocked during its handler,
            // because that may not return for a long time, or ever.
            let stack = if signal == TICK { 0 } else { libc::SA_ONSTACK };
            // SAFETY: zeros are a valid action, and `handle` has the type that its flag promises.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut action);
                previous.get_or_init(|| action);
                action = mem::zeroed();
                action.sa_sigaction = (handle as *const ()).expose_provenance();
                action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART | stack;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    });
    unblock();
    let mut memory = Vec::<u8>::with_capacity(128 << 10);
    let stack = libc::stack_t {
        ss_sp: memory.as_mut_ptr().cast(),
        ss_flags: 0,
        ss_size: memory.capacity(),
    };
    // SAFETY: the memory lasts until the result withdraws it.
    if unsafe { libc::sigaltstack(&stack, ptr::null_mut()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(HandlerStack(memory))
}

/// A thread inherits its parent's mask, and a handler that calls ours may have added to it.
pub(super) fn unblock() {
    // SAFETY: zeros are an empty set, and only this system thread's mask changes.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        for signal in SIGNALS {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}
