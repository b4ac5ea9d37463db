//! Where the blocks of a launch leave values for one another.
//!
//! Each 32 bits of a value share an atomic word with a tag, so a reader knows from one relaxed load
//! whether they are there, and no fence is needed. The host gives each launch higher tags than any
//! before, so a board is never cleared, and a launch that panicked leaves nothing in the way.

use warpsmith_device::prelude::*;

/// The tags that one launch may use, from the one that it is given.
pub const TAGS: u32 = 2;

/// The words that a `T` takes on a board.
pub const fn words<T>() -> usize {
    if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(4) }
}

/// Writes `value` to the words from `at` on.
#[inline(always)]
pub(super) fn post<T: AnyBits>(board: &[Atomic<u64>], at: usize, value: T, tag: u32) {
    let mut cells = board[at..][..words::<T>()].iter();
    let mut write = |word: u32| {
        if let Some(cell) = cells.next() {
            cell.store(u64::from(tag) << 32 | u64::from(word), Ordering::Relaxed);
        }
    };
    if size_of::<T>() == 0 { write(0) } else { value.for_each_word(write) }
}

/// The value at `at`, and the lowest tag of its words.
#[inline(always)]
pub(super) fn read<T: AnyBits>(board: &[Atomic<u64>], at: usize) -> (T, u32) {
    let (mut cells, mut tag) = (board[at..][..words::<T>()].iter(), u32::MAX);
    let mut next = || {
        let word = cells.next().map_or(0, |cell| cell.load(Ordering::Relaxed));
        tag = tag.min((word >> 32) as u32);
        word as u32
    };
    if size_of::<T>() == 0 {
        next();
    }
    (T::from_words(next), tag)
}

/// Counts this block in at `counter`. The last one to arrive gets `true`, and sees all that the
/// others' calling threads posted.
#[inline(always)]
pub(super) fn arrives_last(counter: &Atomic<u64>, tag: u32) -> bool {
    counter.fetch_max(u64::from(tag) << 32, Ordering::Relaxed);
    counter.fetch_add(1, Ordering::AcqRel) as u32 as usize == grid::dim().x - 1
}
