//! Grid-stride loops, which share a range out among peers so that each unit falls to exactly one.

use crate::position::{Fit, Rank, is_narrow};

/// The turns of the first of some peers.
pub trait Coverage {
    /// Whether all the peers' turns are the same under [`Fit::Lean`].
    fn are_lean(&self) -> bool;
}

impl Coverage for GridStride {
    #[inline(always)]
    fn are_lean(&self) -> bool {
        self.end <= self.step && is_narrow(self.step)
    }
}

impl Coverage for GridStride2d {
    #[inline(always)]
    fn are_lean(&self) -> bool {
        self.rows.are_lean() && self.cols.are_lean()
    }
}

/// The units that fall to one peer, and to no other.
#[derive(Clone, Copy)]
pub struct GridStride {
    next: usize,
    step: usize,
    end: usize,
    /// There is no second turn. A constant, which removes the loop over turns.
    once: bool,
}

impl GridStride {
    /// The turns of `peer` among `units`, which is at most `isize::MAX`.
    #[inline(always)]
    pub(crate) fn new(peer: Rank, units: usize, fit: Fit) -> Self {
        let Rank { index, count } = peer;
        let (next, end) = match fit {
            Fit::Any => (index, units),
            Fit::Lean => (index as u32 as usize, units as u32 as usize),
            // SAFETY: an index is below 2^62.
            Fit::Exact => (index, unsafe { index.unchecked_add(1) }),
        };
        Self { next, step: count, end, once: fit != Fit::Any }
    }

    #[inline(always)]
    fn is_over(&self) -> bool {
        self.next >= self.end
    }

    #[inline(always)]
    pub(crate) fn take(&mut self) -> Option<usize> {
        if self.is_over() {
            return None;
        }
        let unit = self.next;
        // SAFETY: `unit` is below `isize::MAX`, and the step is at most 2^62.
        self.next = unsafe { unit.unchecked_add(self.step) };
        if self.once {
            self.end = 0;
        }
        Some(unit)
    }
}

/// Every pair of a turn among rows and a turn among columns.
pub struct GridStride2d {
    rows: GridStride,
    cols: GridStride,
    first_col: usize,
}

impl GridStride2d {
    #[inline(always)]
    pub(crate) fn new(mut rows: GridStride, cols: GridStride) -> Self {
        if cols.is_over() {
            rows.end = 0;
        }
        Self { rows, cols, first_col: cols.next }
    }

    #[inline(always)]
    pub(crate) fn take(&mut self) -> Option<(usize, usize)> {
        if self.rows.is_over() {
            return None;
        }
        let at = (self.rows.next, self.cols.next);
        // SAFETY: as in `GridStride::take`, since neither is over.
        unsafe {
            self.cols.next = at.1.unchecked_add(self.cols.step);
            if self.cols.is_over() {
                self.cols.next = self.first_col;
                self.rows.next = at.0.unchecked_add(self.rows.step);
            }
        }
        if self.rows.once {
            self.rows.end = 0;
        }
        Some(at)
    }
}
