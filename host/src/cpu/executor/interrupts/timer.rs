//! A timer whose signal goes to the system thread that made it.

use std::ffi::c_void;
use std::time::Duration;
use std::{io, mem, ptr};

use super::signals::TICK;

pub(super) struct Timer(libc::timer_t);

/// Tells our timers' signals from the program's own.
pub(super) fn mark() -> *mut c_void {
    static MARK: u8 = 0;
    (&raw const MARK).cast_mut().cast()
}

impl Timer {
    pub(super) fn new(clock: libc::clockid_t) -> io::Result<Self> {
        // SAFETY: zeros are a valid event, and the call only writes the timer's id.
        unsafe {
            let (mut event, mut id): (libc::sigevent, _) = (mem::zeroed(), ptr::null_mut());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, TICK);
            (event.sigev_notify_thread_id, event.sigev_value.sival_ptr) = (libc::gettid(), mark());
            if libc::timer_create(clock, &mut event, &mut id) != 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(Self(id))
        }
    }

    pub(super) fn once(&self, delay: Duration) {
        self.set(delay, Duration::ZERO);
    }

    /// Zero stops it.
    pub(super) fn repeat(&self, period: Duration) {
        self.set(period, period);
    }

    fn set(&self, first: Duration, period: Duration) {
        let [it_value, it_interval] = [first, period].map(|time| libc::timespec {
            tv_sec: time.as_secs() as _,
            tv_nsec: time.subsec_nanos().into(),
        });
        let setting = libc::itimerspec { it_value, it_interval };
        // SAFETY: the timer exists.
        unsafe { libc::timer_settime(self.0, 0, &setting, ptr::null_mut()) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}
