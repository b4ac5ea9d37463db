//! Takes control back from kernel code that does not give it up: from a loop that waits by means
//! which we cannot see, and from a fault that would end the process.
//!
//! A signal's handler suspends the fiber that it has interrupted. Signals that do not come from a
//! fiber go to whoever had them before.

mod code;
mod sampler;
mod signals;
mod timer;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, ptr};

use self::sampler::{Sampler, States};
use self::signals::{HandlerStack, Interrupted};
use self::timer::Timer;
use super::fiber::{Context, Running, Stop, Trap};
use super::stacks::{GUARD, RESERVE};
use crate::{Error, ErrorKind, Result};

/// The processor time between looks at a worker whose threads all take short turns.
const SLOW_TICK: Duration = Duration::from_millis(10);
/// The time between looks once one does not.
const FAST_TICK: Duration = Duration::from_micros(50);

/// What a system thread keeps from launch to launch.
struct Equipment {
    slow: Timer,
    fast: Timer,
    states: States,
    _stack: HandlerStack,
}

thread_local! {
    static EQUIPMENT: RefCell<Option<Equipment>> = const { RefCell::new(None) };
    static ACTIVE: Cell<*const Interrupts<'static>> = const { Cell::new(ptr::null()) };
}

impl Equipment {
    fn new() -> io::Result<Self> {
        code::locate();
        Ok(Self {
            _stack: signals::install()?,
            slow: Timer::new(libc::CLOCK_THREAD_CPUTIME_ID)?,
            fast: Timer::new(libc::CLOCK_MONOTONIC)?,
            states: States::new(),
        })
    }
}

/// What the handlers know of the worker on their system thread.
struct Interrupts<'a> {
    running: &'a Running,
    may_preempt: bool,
    worked: &'a Cell<bool>,
    fast: &'a Timer,
    sampler: RefCell<Sampler<'a>>,
    is_in_tick: AtomicBool,
}

/// Runs `f`, during which the `running` fiber may be stopped. `worked` is set when one that keeps
/// the processor is seen to get further.
pub(super) fn supervise<R>(
    running: &Running,
    may_preempt: bool,
    worked: &Cell<bool>,
    f: impl FnOnce() -> R,
) -> Result<R> {
    struct End<'a>(&'a Timer);
    impl Drop for End<'_> {
        fn drop(&mut self) {
            ACTIVE.set(ptr::null());
            self.0.repeat(Duration::ZERO);
        }
    }
    EQUIPMENT.with_borrow_mut(|equipment| {
        let Equipment { slow, fast, states, .. } = match equipment {
            Some(equipment) => equipment,
            None => equipment.insert(Equipment::new().map_err(|error| {
                let message = format!("cannot set up the signals of a kernel's thread: {error}");
                Error::new(ErrorKind::OutOfMemory, message)
            })?),
        };
        let (sampler, is_in_tick) = (RefCell::new(Sampler::new(states)), AtomicBool::new(false));
        let interrupts = Interrupts { running, may_preempt, worked, fast, sampler, is_in_tick };
        let _end = End(slow);
        ACTIVE.set(ptr::from_ref(&interrupts).cast());
        slow.repeat(SLOW_TICK);
        Ok(f())
    })
}

fn active<'a>() -> Option<&'a Interrupts<'a>> {
    // SAFETY: `supervise` clears the pointer before what it points at ends, and a handler is over or
    // abandoned before the code that it interrupted goes on.
    unsafe { ACTIVE.get().cast::<Interrupts<'a>>().as_ref() }
}

impl Interrupts<'_> {
    /// How far above the end of its stack the fiber was, if a fiber was interrupted.
    fn height(&self, at: &Interrupted) -> Option<usize> {
        let stack = self.running.context.get().stack.addresses();
        stack.contains(&at.sp).then(|| at.sp - stack.start)
    }

    fn tick(&self, at: &Interrupted) {
        if self.is_in_tick.swap(true, Ordering::Acquire) {
            return;
        }
        let stop = self.judge(at);
        let has_reserve = self.running.context.get().has_reserve;
        let slowdown = if has_reserve { Some(1) } else { self.sampler.borrow().slowdown() };
        self.is_in_tick.store(false, Ordering::Release);
        // Never periodic, so that ticks cannot pile up under a debugger.
        slowdown.inspect(|&factor| self.fast.once(FAST_TICK * factor));
        // SAFETY: there is a stop only if the fiber was interrupted.
        if stop.is_some_and(|stop| unsafe { self.running.suspend(stop) }.is_none()) {
            // SAFETY: as above. Unwinding cannot start from just any instruction.
            unsafe { self.running.abandon(Stop::Exited) }
        }
    }

    fn judge(&self, at: &Interrupted) -> Option<Stop> {
        let height = self.height(at)?;
        // An overflow is most often met in the allocator or in printing, which hold locks.
        if height < GUARD + RESERVE
            && code::is_ours(at.pc)
            && (height < RESERVE / 4 || code::is_recursive(at.pc))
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

    /// False if the fault is not a fiber's. Otherwise it returns only if the fiber can try again.
    fn fault(&self, at: &Interrupted, mut trap: Trap) -> bool {
        /// More than the frame of a signal, for which there may have been no room.
        const SLACK: usize = 32 << 10;
        let Some(height) = self.height(at) else { return false };
        let context = self.running.context.get();
        if matches!(trap, Trap::BadAddress(_)) && height < GUARD + RESERVE + SLACK {
            // SAFETY: the fiber is on this stack.
            if !context.has_reserve && unsafe { context.stack.open(GUARD, RESERVE) } {
                self.running.context.set(Context { has_reserve: true, ..context });
                self.fast.once(FAST_TICK);
                return true;
            } else if !context.has_reserve || height < GUARD + SLACK {
                trap = Trap::StackOverflow;
            }
        }
        signals::unblock();
        // SAFETY: the fiber was interrupted.
        unsafe { self.running.abandon(Stop::Trapped(trap)) }
    }
}
