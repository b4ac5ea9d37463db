//! Who has touched each word of memory during this launch.

use std::ops::Range;

use super::order::{Order, Stamp};
use crate::site::Action;

pub const PAGE: u64 = 1024;

/// Pages appear as they are touched.
pub struct Shadow(Vec<Option<Box<Page>>>);

/// Two accesses that stand for all those of one kind since the last plain write.
type Pair = [Stamp; 2];

/// The vectors have one entry for each cell, or none until they are needed.
struct Page {
    /// A cell has `1 << shift` bytes: a word, until something smaller is accessed.
    shift: u32,
    writes: Vec<Stamp>,
    reads: Vec<Pair>,
    atomic_reads: Vec<Pair>,
    atomic_writes: Vec<Pair>,
}

/// What an access met.
#[derive(Default)]
pub struct Met {
    /// An earlier access that it races with, and where.
    pub rival: Option<(Stamp, u64)>,
    /// Whether nothing in this launch had written some of its bytes.
    pub unwritten: bool,
}

/// An access that is being recorded.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub order: &'a Order,
    pub stamp: Stamp,
    pub action: Action,
    /// For an atomic: whether the scopes of it and of another block's keep them from being atomic.
    pub is_out_of_scope: &'a dyn Fn(Stamp) -> bool,
}

impl Shadow {
    pub fn new(bytes: u64) -> Self {
        Self(std::iter::repeat_with(|| None).take(bytes.div_ceil(PAGE) as usize).collect())
    }

    /// Forgets all accesses, and keeps the pages.
    pub fn clear(&mut self) {
        for page in self.0.iter_mut().flatten() {
            page.writes.fill(Stamp::default());
            for pairs in [&mut page.reads, &mut page.atomic_reads, &mut page.atomic_writes] {
                pairs.fill(Pair::default());
            }
        }
    }

    /// Records an access to `bytes`, and adds the memory that this takes to `used`.
    #[inline(always)]
    pub fn record(&mut self, bytes: Range<u64>, visit: Visit<'_>, used: &mut usize) -> Met {
        let (mut met, mut at) = (Met::default(), bytes.start);
        loop {
            let page = self.0[(at / PAGE) as usize].get_or_insert_with(Page::new);
            while (at | bytes.end) & ((1 << page.shift) - 1) != 0 {
                page.halve_cells(used);
            }
            if let Some(rival) =
                page.record((at % PAGE) as usize >> page.shift, visit, &mut met, used)
            {
                met.rival.get_or_insert((rival, at));
            }
            at += 1 << page.shift;
            if at >= bytes.end {
                return met;
            }
        }
    }

    /// The usual read, of one word that needs no second look. If it is not that, nothing happens.
    #[inline(always)]
    pub fn try_read_word(
        &mut self,
        at: u64,
        order: &Order,
        stamp: Stamp,
        was_written: bool,
    ) -> bool {
        let Some(Some(page)) = self.0.get_mut((at / PAGE) as usize) else { return false };
        let cell = (at % PAGE / 4) as usize;
        let write = page.writes.get(cell).copied().unwrap_or_default();
        let is_usual = page.shift == 2
            && page.atomic_writes.is_empty()
            && if write.exists() { order.follows(write) } else { was_written };
        match page.reads.get_mut(cell) {
            Some(pair) if is_usual => add(pair, order, stamp),
            _ => return false,
        }
        true
    }

    pub fn is_written(&self, at: u64) -> bool {
        let page = self.0[(at / PAGE) as usize].as_ref();
        page.is_some_and(|page| page.is_written((at % PAGE) as usize >> page.shift))
    }

    /// The runs of bytes that have been written.
    pub fn for_each_written(&self, mut f: impl FnMut(Range<u64>)) {
        for (start, page) in (0..).step_by(PAGE as usize).zip(&self.0) {
            let Some(page) = page else { continue };
            let mut first = 0;
            for cell in (0..=page.cells()).filter(|&cell| !page.is_written(cell)) {
                if first < cell {
                    f(start + (first << page.shift) as u64..start + (cell << page.shift) as u64);
                }
                first = cell + 1;
            }
        }
    }
}

impl Page {
    #[cold]
    fn new() -> Box<Self> {
        let (writes, reads, atomic_reads, atomic_writes) = Default::default();
        Box::new(Self { shift: 2, writes, reads, atomic_reads, atomic_writes })
    }

    fn cells(&self) -> usize {
        PAGE as usize >> self.shift
    }

    #[cold]
    fn halve_cells(&mut self, used: &mut usize) {
        fn double<T: Copy>(entries: &mut Vec<T>) -> usize {
            *entries = entries.iter().map(|&entry| [entry; 2]).collect::<Vec<_>>().into_flattened();
            size_of_val(entries.as_slice()) / 2
        }
        self.shift -= 1;
        *used += double(&mut self.writes) + double(&mut self.reads);
        *used += double(&mut self.atomic_reads) + double(&mut self.atomic_writes);
    }

    #[inline(always)]
    fn is_written(&self, cell: usize) -> bool {
        self.writes.get(cell).is_some_and(|write| write.exists())
            || self.atomic_writes.get(cell).is_some_and(|pair| pair[0].exists())
    }

    /// Gives an earlier access that this one races with.
    #[inline(always)]
    fn record(
        &mut self,
        cell: usize,
        visit: Visit<'_>,
        met: &mut Met,
        used: &mut usize,
    ) -> Option<Stamp> {
        let Visit { order, stamp, action, is_out_of_scope } = visit;
        met.unwritten |= !self.is_written(cell);
        let races = |other: &Stamp| !order.follows(*other);
        let races_atomic = |other: &Stamp| {
            races(other)
                && (!action.is_atomic() || (!order.is_own_block(*other) && is_out_of_scope(*other)))
        };
        let mut rival = self.writes.get(cell).copied().filter(races);
        rival = rival.or_else(|| self.atomic_writes.get(cell)?.iter().copied().find(races_atomic));
        if action.writes() {
            rival = rival.or_else(|| self.reads.get(cell)?.iter().copied().find(races));
            rival =
                rival.or_else(|| self.atomic_reads.get(cell)?.iter().copied().find(races_atomic));
        }

        let cells = self.cells();
        match action {
            Action::Write => {
                *entry(&mut self.writes, cell, cells, used) = stamp;
                for pairs in [&mut self.reads, &mut self.atomic_reads, &mut self.atomic_writes] {
                    if let Some(pair) = pairs.get_mut(cell) {
                        *pair = Pair::default();
                    }
                }
            }
            Action::Read => add(entry(&mut self.reads, cell, cells, used), order, stamp),
            Action::AtomicRead => {
                add(entry(&mut self.atomic_reads, cell, cells, used), order, stamp)
            }
            _ => add(entry(&mut self.atomic_writes, cell, cells, used), order, stamp),
        }
        rival
    }
}

#[inline(always)]
fn entry<'a, T: Copy + Default>(
    entries: &'a mut Vec<T>,
    cell: usize,
    cells: usize,
    used: &mut usize,
) -> &'a mut T {
    if cell >= entries.len() {
        *entries = vec![T::default(); cells];
        *used += cells * size_of::<T>();
    }
    &mut entries[cell]
}

/// An access that `stamp` follows need not be kept. Of three that are unordered, the two whose
/// threads lie farthest apart stay: a tile, warp or block that has both of those has the third too.
#[inline(always)]
fn add(pair: &mut Pair, order: &Order, stamp: Stamp) {
    let [first, second] = *pair;
    if order.follows(first) {
        pair[0] = stamp;
    } else if order.follows(second)
        || (first.thread ^ stamp.thread) >= (first.thread ^ second.thread)
    {
        pair[1] = stamp;
    }
}
