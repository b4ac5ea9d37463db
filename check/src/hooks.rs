//! The one interface between the checker's halves: `compile` emits calls of these functions, and
//! `run` defines them.

use std::ffi::c_char;

/// What instrumented code calls. Every argument is a 64-bit word, and so is every result. A `site`
/// is an index into [`Program::sites`](crate::program::Program::sites).
///
/// Each hook runs on the stack of the running thread, which it may suspend. One that finds a fault
/// after which the launch cannot go on does not return.
pub struct Hooks {
    /// Comes before a plain access, and gives the host's address for it. So do the next two.
    pub read: extern "C" fn(address: u64, size: u64, site: u64) -> u64,
    pub write: extern "C" fn(address: u64, size: u64, site: u64) -> u64,
    pub before_atomic: extern "C" fn(address: u64, size: u64, site: u64) -> u64,
    pub after_atomic:
        extern "C" fn(address: u64, size: u64, old: u64, wrote: u64, site: u64) -> u64,
    pub fence: extern "C" fn(site: u64) -> u64,
    /// An access has missed a local variable or a constant of `len` bytes.
    pub outside_local: extern "C" fn(offset: u64, size: u64, len: u64, site: u64) -> u64,

    /// Gives the sum of all threads' values.
    pub barrier: extern "C" fn(value: u64, site: u64) -> u64,
    pub warp: extern "C" fn(collective: Collective, mask: u64, value: u64, site: u64) -> u64,
    pub shuffle:
        extern "C" fn(mode: u64, mask: u64, value: u64, operand: u64, width: u64, site: u64) -> u64,
    pub reduce: extern "C" fn(op: u64, mask: u64, value: u64, site: u64) -> u64,
    pub sleep: extern "C" fn() -> u64,

    /// Gives the 32-bit form of an address in shared memory, which is the `to` of a copy.
    pub shared_offset: extern "C" fn(address: u64) -> u64,
    pub is_global: extern "C" fn(address: u64) -> u64,
    /// Starts to fill `size` bytes with `bytes` bytes and then zeros.
    pub start_copy:
        extern "C" fn(to: u64, from: u64, size: u64, bytes: u64, write: u64, read: u64) -> u64,
    pub commit_copies: extern "C" fn() -> u64,
    pub wait_for_copies: extern "C" fn(pending_groups: u64) -> u64,

    /// Takes a [`Register`] plus an axis.
    pub register: extern "C" fn(which: u64) -> u64,
    pub clock: extern "C" fn() -> u64,
    /// Comes before a call that was not inlined, and gives what `leave` takes after it.
    pub enter: extern "C" fn(site: u64) -> u64,
    pub leave: extern "C" fn(outer: u64) -> u64,
    /// Is called only for the memory report.
    pub branch: extern "C" fn(choice: u64, site: u64) -> u64,

    /// Only the device crate ends a thread early, and only after a panic that it has written down.
    pub exit: extern "C" fn() -> u64,
    /// Takes an index into the program's panic sites, and the values of the message.
    pub panic: extern "C" fn(index: u64, a: u64, b: u64, c: u64, d: u64) -> u64,
    pub unreachable: extern "C" fn(site: u64) -> u64,

    pub malloc: extern "C" fn(size: u64) -> u64,
    pub free: extern "C" fn(address: u64, site: u64) -> u64,
    /// CUDA's `vprintf`.
    pub print: extern "C" fn(format: *const c_char, arguments: *const *const c_char) -> u64,
}

/// An operation that threads do together.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u64)]
pub enum Collective {
    #[default]
    Barrier,
    Sync,
    Ballot,
    Match,
    Shuffle,
    Reduce,
}

/// What a thread can ask about itself. Those with axes are followed by their other two.
#[derive(Clone, Copy)]
pub enum Register {
    Thread = 0,
    Block = 3,
    BlockDim = 6,
    GridDim = 9,
    Lane = 12,
    SharedBytes = 13,
    State = 14,
}
