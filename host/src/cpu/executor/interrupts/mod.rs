//! Takes control back from kernel code that does not give it up: from a loop that waits by means
//! which we cannot see, and from a fault that would end the process.
//!
//! The [`system`] interrupts a fiber, and calls [`tick`] or [`fault`], which may suspend or end it.

pub(super) mod code;
mod sampler;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, ptr};

use self::sampler::{Sampler, States};
use super::fiber::{Context, Running, Stop, Trap};
use super::stacks::{GUARD, RESERVE};
use super::system::{self, Handlers, Interrupted, Ticker};
use crate::{Error, ErrorKind, Result};

/// The time between looks at a worker whose threads all take short turns.
const SLOW_TICK: Duration = Duration::from_millis(10);
/// The time between looks once one does not.
const FAST_TICK: Duration = Duration::from_micros(if cfg!(windows) { 500 } else { 50 });

/// What a system thread keeps from launch to launch.
struct Equipment {
    ticker: Ticker,
    states: States,
    _handlers: Handlers,
}

thread_local! {
    static EQUIPMENT: RefCell<Option<Equipment>> = const { RefCell::new(None) };
    static ACTIVE: Cell<*const Interrupts<'static>> = const { Cell::new(ptr::null()) };
}

impl Equipment {
    fn new() -> io::Result<Self> {
        code::locate();
        let _handlers = Handlers::install()?;
        Ok(Self { ticker: Ticker::new(SLOW_TICK)?, states: States::new(), _handlers })
    }
}

/// What the handlers know of the worker on their system thread.
struct Interrupts<'a> {
    running: &'a Running,
    may_preempt: bool,
    worked: &'a Cell<bool>,
    ticker: &'a Ticker,
    sampler: RefCell<Sampler<'a>>,
    is_in_tick: AtomicBool,
    /// Why the fiber is on its way to [`land`].
    trap: Cell<Trap>,
}

/// Runs `f`, during which the `running` fiber may be stopped. `worked` is set when one that keeps
/// the processor is seen to get further.
pub(super) fn supervise<R>(
    running: &Running,
    may_preempt: bool,
    worked: &Cell<bool>,
    f: impl FnOnce() -> R,
) -> Result<R> {
    struct End<'a>(&'a Ticker);
    impl Drop for End<'_> {
        fn drop(&mut self) {
            ACTIVE.set(ptr::null());
            self.0.stop();
        }
    }
    EQUIPMENT.with_borrow_mut(|equipment| {
        let Equipment { ticker, states, .. } = match equipment {
            Some(equipment) => equipment,
            None => equipment.insert(Equipment::new().map_err(|error| {
                let message = format!("cannot set up the interrupts of a kernel's thread: {error}");
                Error::new(ErrorKind::OutOfMemory, message)
            })?),
        };
        let (sampler, is_in_tick) = (RefCell::new(Sampler::new(states)), AtomicBool::new(false));
        let trap = Cell::new(Trap::Abort);
        let interrupts =
            Interrupts { running, may_preempt, worked, ticker, sampler, is_in_tick, trap };
        let _end = End(ticker);
        ACTIVE.set(ptr::from_ref(&interrupts).cast());
        ticker.start();
        Ok(f())
    })
}

fn active<'a>() -> Option<&'a Interrupts<'a>> {
    // SAFETY: `supervise` clears the pointer before what it points at ends, and a handler is over or
    // abandoned before the code that it interrupted goes on.
    unsafe { ACTIVE.get().cast::<Interrupts<'a>>().as_ref() }
}

/// What the interrupted code does after a fault.
pub(super) enum Recovery {
    Retry,
    /// It calls [`land`] with this stack pointer. The handler returns first, since the system may
    /// keep a record of one that has not.
    Land(usize),
}

/// For the handler of a tick, which runs on the interrupted stack. True if a look at the next
/// instruction would help too.
pub(super) fn tick(at: &Interrupted) -> bool {
    active().is_some_and(|active| active.tick(at))
}

/// For the handler of a fault. It gives nothing if the fault is not a fiber's.
pub(super) fn fault(at: &Interrupted, trap: Trap) -> Option<Recovery> {
    active()?.fault(at, trap)
}

/// Ends the fiber that has had a fault.
///
/// # Safety
/// A [`Recovery`] asks for it.
pub(super) unsafe extern "C" fn land() -> ! {
    let active = active().expect("the fault was a fiber's");
    Handlers::recover(active.trap.get());
    // SAFETY: this is the fiber's stack.
    unsafe { active.running.abandon(Stop::Trapped(active.trap.get())) }
}

/// Ends the running fiber, whose panic cannot unwind.
///
/// # Safety
/// The caller runs on it.
pub(super) unsafe fn abort() -> ! {
    // SAFETY: the caller's promise.
    unsafe { active().expect("a fiber is running").running.abandon(Stop::Trapped(Trap::Abort)) }
}

impl Interrupts<'_> {
    /// How far above the end of its stack the fiber was, if a fiber was interrupted.
    fn height(&self, at: &Interrupted) -> Option<usize> {
        let stack = self.running.context.get().stack.addresses();
        stack.contains(&at.sp).then(|| at.sp - stack.start)
    }

    fn tick(&self, at: &Interrupted) -> bool {
        if self.is_in_tick.swap(true, Ordering::Acquire) {
            return false;
        }
        let stop = self.judge(at);
        let has_reserve = self.running.context.get().has_reserve;
        let slowdown = if has_reserve { Some(1) } else { self.sampler.borrow().slowdown() };
        self.is_in_tick.store(false, Ordering::Release);
        // Never periodic, so that ticks cannot pile up under a debugger.
        slowdown.inspect(|&factor| self.ticker.once(FAST_TICK * factor));
        // SAFETY: there is a stop only if the fiber was interrupted.
        if stop.is_some_and(|stop| unsafe { self.running.suspend(stop) }.is_none()) {
            // SAFETY: as above. Unwinding cannot start from just any instruction.
            unsafe { self.running.abandon(Stop::Exited) }
        }
        slowdown.is_some() && stop.is_none()
    }

    fn judge(&self, at: &Interrupted) -> Option<Stop> {
        let height = self.height(at)?;
        // An overflow is most often met in the allocator or in printing, which hold locks.
        if height < GUARD + RESERVE
            && code::is_ours(at.pc)
            && (height < RESERVE / 4 || code::is_recursive(at))
        {
            return Some(Stop::Trapped(Trap::StackOverflow));
        }
        let is_unwinding = std::thread::panicking();
        if !self.may_preempt && !is_unwinding {
            return None;
        }
        let top = self.running.context.get().stack.addresses().end;
        // SAFETY: the fiber's stack is readable from its pointer up, unless that has just passed
        // into the guard, which it would touch before a small frame is complete.
        let sample = unsafe { self.sampler.borrow_mut().sample(at, top, self.running.turn.get()) };
        if sample.is_new {
            self.worked.set(true);
        }
        let stop = if is_unwinding { Stop::Trapped(Trap::StuckUnwinding) } else { Stop::Preempted };
        sample.may_switch.then_some(stop)
    }

    fn fault(&self, at: &Interrupted, mut trap: Trap) -> Option<Recovery> {
        /// More than the frame of a handler, for which there may have been no room.
        const SLACK: usize = 64 << 10;
        /// More than the stack's skew and what the coroutine keeps at its base.
        const HEAD: usize = 8 << 10;
        let height = self.height(at)?;
        let context = self.running.context.get();
        let is_access = matches!(trap, Trap::BadAddress(_) | Trap::StackOverflow);
        if is_access && height < GUARD + RESERVE + SLACK {
            // SAFETY: the fiber is on this stack.
            if !context.has_reserve && unsafe { system::open_reserve(context.stack) } {
                self.running.context.set(Context { has_reserve: true, ..context });
                self.ticker.once(FAST_TICK);
                return Some(Recovery::Retry);
            } else if !context.has_reserve || height < GUARD + SLACK {
                trap = Trap::StackOverflow;
            }
        }
        self.trap.set(trap);
        Some(Recovery::Land(context.stack.addresses().end - HEAD))
    }
}
