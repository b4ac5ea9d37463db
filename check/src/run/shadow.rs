//! Who has touched each word of memory during this launch.

use std::ops::Range;

use super::history::{History, Visit, double, entry};
use super::order::Stamp;
use crate::site::Action;

pub const PAGE: u64 = 1024;

/// Pages appear as they are touched.
pub struct Shadow(Vec<Option<Box<Page>>>);

/// Each cell's last plain write, and its other accesses since then.
struct Page {
    /// A cell has `1 << shift` bytes: a word, until something smaller is accessed.
    shift: u32,
    writes: Vec<Stamp>,
    reads: History,
    atomic_reads: History,
    atomic_writes: History,
}

/// What an access met.
#[derive(Default)]
pub struct Found {
    /// An earlier access that it races with, and where.
    pub earlier: Option<(Stamp, u64)>,
    /// Whether nothing in this launch had written some of its bytes.
    pub unwritten: bool,
}

impl Shadow {
    pub fn new(bytes: u64) -> Self {
        Self(std::iter::repeat_with(|| None).take(bytes.div_ceil(PAGE) as usize).collect())
    }

    /// Forgets all accesses, and keeps the pages.
    pub fn clear(&mut self) {
        for page in self.0.iter_mut().flatten() {
            page.writes.fill(Stamp::default());
            page.histories().into_iter().for_each(History::clear);
        }
    }

    /// Records an access to `bytes`, and adds the memory that this takes to `used`.
    #[inline(always)]
    pub fn record(&mut self, bytes: Range<u64>, visit: Visit<'_>, used: &mut usize) -> Found {
        let (mut found, mut at) = (Found::default(), bytes.start);
        loop {
            let page = self.0[(at / PAGE) as usize].get_or_insert_with(Page::new);
            while (at | bytes.end) & ((1 << page.shift) - 1) != 0 {
                page.halve_cells(used);
            }
            if let Some(earlier) =
                page.record((at % PAGE) as usize >> page.shift, visit, &mut found, used)
            {
                found.earlier.get_or_insert((earlier, at));
            }
            at += 1 << page.shift;
            if at >= bytes.end {
                return found;
            }
        }
    }

    /// The usual read, of one word that needs no second look. If it is not that, nothing happens.
    #[inline(always)]
    pub fn try_read_word(
        &mut self,
        at: u64,
        visit: Visit<'_>,
        was_written: bool,
        used: &mut usize,
    ) -> bool {
        let Some(Some(page)) = self.0.get_mut((at / PAGE) as usize) else { return false };
        let cell = (at % PAGE / 4) as usize;
        let write = page.writes.get(cell).copied().unwrap_or_default();
        let is_usual = page.shift == 2
            && page.atomic_writes.is_empty()
            && if write.exists() { visit.order.follows(write) } else { was_written };
        if is_usual {
            page.reads.add(cell, PAGE as usize / 4, visit, used);
        }
        is_usual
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
        self.shift -= 1;
        *used += double(&mut self.writes);
        *used += self.histories().into_iter().map(History::halve_cells).sum::<usize>();
    }

    #[inline(always)]
    fn histories(&mut self) -> [&mut History; 3] {
        [&mut self.reads, &mut self.atomic_reads, &mut self.atomic_writes]
    }

    #[inline(always)]
    fn is_written(&self, cell: usize) -> bool {
        self.writes.get(cell).is_some_and(|write| write.exists()) || self.atomic_writes.has(cell)
    }

    /// Gives an earlier access that this one races with.
    #[inline(always)]
    fn record(
        &mut self,
        cell: usize,
        visit: Visit<'_>,
        found: &mut Found,
        used: &mut usize,
    ) -> Option<Stamp> {
        let Visit { order, stamp, action, .. } = visit;
        found.unwritten |= !self.is_written(cell);
        let mut earlier = self.writes.get(cell).copied().filter(|&write| !order.follows(write));
        earlier = earlier.or_else(|| self.atomic_writes.race(cell, visit, action.is_atomic()));
        if action.writes() {
            earlier = earlier.or_else(|| self.reads.race(cell, visit, false));
            earlier = earlier.or_else(|| self.atomic_reads.race(cell, visit, action.is_atomic()));
        }

        let cells = self.cells();
        match action {
            Action::Write => {
                *entry(&mut self.writes, cell, cells, used) = stamp;
                self.histories().into_iter().for_each(|history| history.forget(cell));
            }
            Action::Read => self.reads.add(cell, cells, visit, used),
            Action::AtomicRead => self.atomic_reads.add(cell, cells, visit, used),
            _ => self.atomic_writes.add(cell, cells, visit, used),
        }
        earlier
    }
}
