//! Debugging and timing.

/// Stops in a debugger. Without one, it ends the launch with an error.
#[inline(always)]
pub fn breakpoint() {
    // SAFETY: it touches no memory.
    ptx!([] unsafe { core::arch::asm!("brkpt;") })
}

/// Adds one to a counter that a profiler shows.
///
/// # Panics
/// Unless `counter` is from 0 to 7.
#[inline(always)]
#[track_caller]
pub fn profiler_counter(counter: u32) {
    assert!(counter < 8, "the profiler's counters are numbered 0 to 7");
    #[cfg(target_arch = "nvptx64")]
    macro_rules! events {
        ($($number:literal)*) => {$(
            if counter == $number {
                // SAFETY: it touches no memory.
                unsafe { core::arch::asm!(concat!("pmevent ", $number, ";")) }
            }
        )*};
    }
    #[cfg(target_arch = "nvptx64")]
    events!(0 1 2 3 4 5 6 7);
}

/// The multiprocessor's cycle counter.
#[inline(always)]
pub fn clock() -> u64 {
    warpsmith_device::thread::clock()
}
