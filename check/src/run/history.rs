//! The accesses of one kind that a later one may still race with, however many there are.
//!
//! An access need not be kept once another of its kind follows it. Of those that stay unordered, the
//! two whose threads lie farthest apart mostly stand for all: whoever is in the warp or the block of
//! both is in that of the others too. Where threads can be ordered one by one, the rest are kept.

use super::order::{Order, Stamp};
use crate::site::Action;

/// An access that is being recorded.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub order: &'a Order,
    pub stamp: Stamp,
    pub action: Action,
    /// For an atomic that may meet another block's with a scope that keeps the two from being
    /// atomic: whether a site has the scope `Block`.
    pub scopes: Option<&'a dyn Fn(u32) -> bool>,
}

impl Visit<'_> {
    #[inline(always)]
    fn is_block_scoped(self, stamp: Stamp) -> bool {
        self.scopes.is_some_and(|is_block_scoped| is_block_scoped(stamp.site))
    }

    /// Whether all that races with `old` from now on also races with this access.
    #[inline(always)]
    fn supersedes(self, old: Stamp) -> bool {
        self.order.follows(old)
            && (self.scopes.is_none()
                || !old.exists()
                || self.order.is_own_block(old)
                    && (self.is_block_scoped(self.stamp) || !self.is_block_scoped(old)))
    }

    /// Whether this atomic and an `other` are atomic to each other.
    fn is_atomic_with(self, other: Stamp) -> bool {
        self.order.is_own_block(other)
            || !(self.is_block_scoped(self.stamp) || self.is_block_scoped(other))
    }
}

/// The vectors have one entry for each cell of a page, or none until they are needed.
#[derive(Default)]
pub struct History {
    pairs: Vec<[Stamp; 2]>,
    overflows: Vec<Overflow>,
}

impl History {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    #[inline(always)]
    pub fn has(&self, cell: usize) -> bool {
        self.pairs.get(cell).is_some_and(|pair| pair[0].exists())
    }

    pub fn clear(&mut self) {
        self.pairs.fill(Default::default());
        self.overflows.iter_mut().for_each(Overflow::clear);
    }

    #[inline(always)]
    pub fn forget(&mut self, cell: usize) {
        if let Some(pair) = self.pairs.get_mut(cell) {
            *pair = Default::default();
            self.overflows.get_mut(cell).map(Overflow::clear);
        }
    }

    /// Gives the bytes that this adds.
    pub fn halve_cells(&mut self) -> usize {
        let stamps: usize = self.overflows.iter().map(|overflow| overflow.stamps.len()).sum();
        double(&mut self.pairs) + double(&mut self.overflows) + stamps * size_of::<Stamp>()
    }

    #[inline(always)]
    pub fn add(&mut self, cell: usize, cells: usize, visit: Visit<'_>, used: &mut usize) {
        let pair = entry(&mut self.pairs, cell, cells, used);
        let ([first, second], stamp) = (*pair, visit.stamp);
        if visit.supersedes(first) {
            pair[0] = stamp;
        } else if visit.supersedes(second) {
            pair[1] = stamp;
        } else {
            let is_farther = (first.thread ^ stamp.thread) >= (first.thread ^ second.thread);
            let (kept, third) = if is_farther { (stamp, second) } else { (second, stamp) };
            pair[1] = kept;
            let means = visit.order.synchronization;
            if means.has_releases
                || (means.has_warp_syncs && first.thread / 32 == kept.thread / 32)
                || [first, second, stamp].into_iter().any(|stamp| visit.is_block_scoped(stamp))
            {
                entry(&mut self.overflows, cell, cells, used).push(third, &visit, used);
            }
        }
    }

    /// One of the cell's accesses that races with `visit`.
    #[inline(always)]
    pub fn race(&mut self, cell: usize, visit: Visit<'_>, are_atomic: bool) -> Option<Stamp> {
        if are_atomic && visit.scopes.is_none() {
            return None;
        }
        let races = |&other: &Stamp| {
            !(visit.order.follows(other) || are_atomic && visit.is_atomic_with(other))
        };
        self.pairs.get(cell)?.iter().copied().find(races).or_else(|| {
            let overflow = self.overflows.get_mut(cell)?;
            overflow.suspects(&visit, are_atomic).iter().copied().find(races)
        })
    }
}

/// The accesses of a cell beyond its pair.
#[derive(Clone, Default)]
struct Overflow {
    stamps: Vec<Stamp>,
    has_block_scoped: bool,
    /// A block, and how many of the first stamps none of its threads can race with: by a plain
    /// access, by an atomic of a wider scope, and by one of scope `Block`. Without this, many
    /// accesses after many others would take quadratic time.
    block: u32,
    harmless: [u32; 3],
}

impl Overflow {
    #[inline(always)]
    fn clear(&mut self) {
        self.stamps.clear();
        (self.has_block_scoped, self.harmless) = (false, [0; 3]);
    }

    #[inline(never)]
    fn push(&mut self, stamp: Stamp, visit: &Visit<'_>, used: &mut usize) {
        self.has_block_scoped |= visit.is_block_scoped(stamp);
        let capacity = self.stamps.capacity();
        if self.stamps.len() == capacity {
            self.stamps.retain(|&old| !visit.supersedes(old));
            self.harmless = [0; 3];
            // Room for as many again, which pays for the next such pass.
            self.stamps.reserve(self.stamps.len().max(4));
            *used += (self.stamps.capacity() - capacity) * size_of::<Stamp>();
        }
        self.stamps.push(stamp);
    }

    #[inline(never)]
    fn suspects(&mut self, visit: &Visit<'_>, are_atomic: bool) -> &[Stamp] {
        let is_block_scoped = are_atomic && visit.is_block_scoped(visit.stamp);
        if are_atomic && !is_block_scoped && !self.has_block_scoped {
            return &[];
        }
        if std::mem::replace(&mut self.block, visit.order.block()) != self.block {
            self.harmless = [0; 3];
        }
        let known = &mut self.harmless[usize::from(are_atomic) + usize::from(is_block_scoped)];
        let is_harmless = |&&other: &&Stamp| {
            visit.order.block_follows(other) || are_atomic && visit.is_atomic_with(other)
        };
        *known += self.stamps[*known as usize..].iter().take_while(is_harmless).count() as u32;
        &self.stamps[*known as usize..]
    }
}

/// A cell's entry, in a vector that gets one for each of its page's `cells` when first needed.
#[inline(always)]
pub fn entry<'a, T: Clone + Default>(
    entries: &'a mut Vec<T>,
    cell: usize,
    cells: usize,
    used: &mut usize,
) -> &'a mut T {
    #[cold]
    fn fill<T: Clone + Default>(entries: &mut Vec<T>, cells: usize, used: &mut usize) {
        *entries = vec![T::default(); cells];
        *used += cells * size_of::<T>();
    }
    if cell >= entries.len() {
        fill(entries, cells, used);
    }
    &mut entries[cell]
}

/// Repeats each entry, and gives the bytes that this adds.
pub fn double<T: Clone>(entries: &mut Vec<T>) -> usize {
    let twice: Vec<_> = entries.drain(..).map(|entry| [entry.clone(), entry]).collect();
    *entries = twice.into_flattened();
    size_of_val(entries.as_slice()) / 2
}
