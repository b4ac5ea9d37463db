//! A kernel that runs any program of accesses and synchronisation, given as data.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use warpsmith_device::atomic::{Block, Device, Scope, fence};
use warpsmith_device::prelude::*;

/// The words in global memory. As many again follow them, in each block's shared memory.
pub const WORDS: usize = 8;

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Plain)]
#[repr(u8)]
pub enum Op {
    /// A plain read.
    Read,
    /// A plain write of the operand.
    Write,
    /// An atomic load, repeated until the word is at least the operand.
    Load,
    /// An atomic store of the operand.
    Store,
    /// An atomic addition of one.
    Add,
    /// A fence.
    Fence,
    /// The block's barrier.
    Barrier,
    /// A sync of the lanes in the operand.
    WarpSync,
}

/// One step of one thread.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
#[expect(missing_docs, reason = "`Op` says what they mean")]
pub struct Step {
    pub op: Op,
    pub word: u8,
    pub acquires: bool,
    pub releases: bool,
    pub is_block_scoped: bool,
    pub operand: u32,
}

fn atomic<S: Scope>(step: Step, word: *mut u32) -> u32 {
    let cell = unsafe { Atomic::<u32, S>::from_ptr(word) };
    let order = match (step.acquires, step.releases) {
        (false, false) => Relaxed,
        (true, false) => Acquire,
        (false, true) => Release,
        (true, true) => AcqRel,
    };
    match step.op {
        Op::Load => loop {
            let value = cell.load(order);
            if value >= step.operand {
                return value;
            }
            thread::pause(0);
        },
        Op::Add => return cell.fetch_add(1, order),
        Op::Store => cell.store(step.operand, order),
        _ => fence::<S>(order),
    }
    0
}

/// Thread `i` takes the steps from `starts[i]` to `starts[i + 1]`, and notes what each has `seen`.
///
/// # Safety
/// `global` points at [`WORDS`] words, and `seen` at one for each step.
#[kernel(cooperative)]
pub unsafe fn interpret(steps: &[Step], starts: &[u32], global: *mut u32, seen: *mut u32) {
    let (shared, own) = (shared![u32; WORDS], thread::index());
    if thread::rank() == 0 {
        shared.iter().for_each(|word| word.set(0));
    }
    block::sync();
    let first = starts[own] as usize;
    for (index, &step) in (first..).zip(&steps[first..starts[own + 1] as usize]) {
        let word = match usize::from(step.word).checked_sub(WORDS) {
            Some(word) => core::ptr::from_ref(&shared[word]).cast_mut().cast(),
            None => unsafe { global.add(step.word.into()) },
        };
        let mut value = 0;
        match step.op {
            Op::Read => value = unsafe { word.read_volatile() },
            Op::Write => unsafe { word.write_volatile(step.operand) },
            Op::Barrier => block::sync(),
            Op::WarpSync => warp::Group::from_mask(step.operand).sync(),
            _ if step.is_block_scoped => value = atomic::<Block>(step, word),
            _ => value = atomic::<Device>(step, word),
        }
        unsafe { seen.add(index).write(value) };
    }
}

/// All threads but the last read a word, and it waits for all of them but `skipped` to overwrite it.
/// Unlike [`interpret`], it has no means of ordering but flags.
#[kernel]
pub fn overwrite_after_flags(skipped: usize, word: &[Global<u32>], flags: &[Atomic<u32>]) {
    let (own, last) = (thread::index(), thread::count() - 1);
    if own < last {
        flags[own].store(word[0].get() + 1, Release);
    } else {
        for other in (0..last).filter(|&other| other != skipped) {
            while flags[other].load(Acquire) == 0 {}
        }
        word[0].set(1);
    }
}

/// A warp reads a word, and its lane 0 syncs with all lanes but `skipped` to overwrite it. It has no
/// other means of ordering.
#[kernel(block = 32)]
pub fn overwrite_after_sync(skipped: usize, out: &[Global<u32>]) {
    let own = thread::rank();
    out[1 + own].set(out[0].get());
    if own != skipped {
        warp::Group::from_mask(!(1_u64 << skipped) as u32).sync();
    }
    if own == 0 {
        out[0].set(1);
    }
}
