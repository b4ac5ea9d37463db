//! Coroutine stacks, which cost system calls to make and so are kept between launches.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, ptr};

use corosensei::stack::StackPointer;

use crate::sync::lock;
use crate::{Error, ErrorKind, Result};

/// Sixteen times what a GPU allows, since unoptimised code copies its locals many times. Only the
/// pages that a thread touches take memory.
pub(super) const BYTES: usize = 8 << 20;
/// Lies below those, and is opened for a thread that overflows, until it can be stopped safely.
pub(super) const RESERVE: usize = 16 << 20;
/// Is never opened. It is a whole page on any system.
pub(super) const GUARD: usize = 64 << 10;
const MAPPED: usize = GUARD + RESERVE + BYTES;
/// What an unused stack may keep in memory.
const KEPT: usize = 256 << 10;

/// Where a stack is mapped.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent(usize);

impl Extent {
    pub(super) fn addresses(self) -> Range<usize> {
        self.0..self.0 + MAPPED
    }

    fn pointer(self, offset: usize) -> *mut libc::c_void {
        ptr::with_exposed_provenance_mut(self.0 + offset)
    }

    /// # Safety
    /// The stack is still mapped.
    pub(super) unsafe fn open(self, offset: usize, bytes: usize) -> bool {
        // SAFETY: the range is a part of the stack, and only gains rights.
        unsafe {
            libc::mprotect(self.pointer(offset), bytes, libc::PROT_READ | libc::PROT_WRITE) == 0
        }
    }
}

pub(super) struct Stack {
    pub(super) extent: Extent,
    /// Keeps the threads of a block from all competing for the same cache sets.
    skew: usize,
}

impl Stack {
    fn new() -> io::Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: it makes a new mapping.
        let start = unsafe { libc::mmap(ptr::null_mut(), MAPPED, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let skew = MADE.fetch_add(1, Relaxed) % 64 * 320 % 4096;
        let stack = Self { extent: Extent(start.expose_provenance()), skew };
        // SAFETY: both change only the new mapping. A huge page would cost each thread 2 MiB.
        let is_open = unsafe {
            libc::madvise(start, MAPPED, libc::MADV_NOHUGEPAGE);
            stack.extent.open(GUARD + RESERVE, BYTES)
        };
        if is_open { Ok(stack) } else { Err(io::Error::last_os_error()) }
    }

    fn release_deep_pages(&self) {
        let deep = self.extent.pointer(GUARD + RESERVE);
        // SAFETY: no thread is on the stack, so its contents do not matter.
        unsafe { libc::madvise(deep, BYTES - KEPT, libc::MADV_DONTNEED) };
    }
}

// SAFETY: both ends are aligned, and what is not writable between them is a guard.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.extent.addresses().end - self.skew).expect("it is mapped")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.extent.0).expect("it is mapped")
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no thread will run on it again.
        unsafe { libc::munmap(self.extent.pointer(0), MAPPED) };
    }
}

static FREE_LIST: Mutex<Vec<Stack>> = Mutex::new(Vec::new());

/// One worker's stacks.
pub(super) struct Stacks {
    free: Vec<Stack>,
    faults_at_start: libc::c_long,
}

impl Stacks {
    pub(super) fn new() -> Self {
        Self { free: Vec::new(), faults_at_start: page_faults() }
    }

    pub(super) fn take(&mut self) -> Result<Stack> {
        let unused = self.free.pop().or_else(|| lock(&FREE_LIST).pop());
        unused.map_or_else(Stack::new, Ok).map_err(|error| {
            let message =
                format!("cannot map a stack for a kernel's thread: {error}; use smaller blocks");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    pub(super) fn give(&mut self, stack: Stack) {
        self.free.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        // A stack can have grown only by faults, so most launches are spared a call for each.
        if page_faults() - self.faults_at_start > 256 {
            self.free.iter().for_each(Stack::release_deep_pages);
        }
        lock(&FREE_LIST).append(&mut self.free);
    }
}

fn page_faults() -> libc::c_long {
    // SAFETY: the struct is made of integers, and the call only fills it.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_minflt
    }
}
