//! The arguments that say how a flat buffer is divided.

use std::format;

use super::{Access, Call, Readable, Writable};
use crate::view::{RawPairs, RawSegments, RawSlice};

/// Device memory with the offsets that divide it, for a
/// [`DisjointSegments`](crate::DisjointSegments).
#[derive(Clone, Copy, Debug)]
pub struct Segmented<B, O> {
    memory: B,
    offsets: O,
}

impl<B, O> Segmented<B, O> {
    /// Segment `s` of `memory` is `offsets[s]..offsets[s + 1]`.
    pub fn new(memory: B, offsets: O) -> Self {
        Self { memory, offsets }
    }
}

impl<'a, B: Writable<'a>, O: Readable<'a>> Segmented<B, O> {
    #[inline]
    pub(super) fn raw(self, call: &mut Call<'a>) -> RawSegments<B::Item, O::Item> {
        let offsets = self.offsets.region();
        let count = offsets.len.saturating_sub(1);
        let RawSlice { data, len } = call.add_use(self.memory.region(), Access::Write);
        // Only the device knows whether the offsets cover all of it.
        call.note_cover(true, count > 0 && len > 0);
        RawSegments { data, len, offsets: call.add_use(offsets, Access::Read).data, count }
    }
}

/// Device memory whose elements are paired, for a [`DisjointPairs`](crate::DisjointPairs).
#[derive(Clone, Copy, Debug)]
pub struct Paired<B> {
    memory: B,
    distance: usize,
}

impl<B> Paired<B> {
    /// The launch checks that `distance` is a power of two, and that each element has a partner.
    pub fn new(memory: B, distance: usize) -> Self {
        Self { memory, distance }
    }
}

impl<'a, B: Writable<'a>> Paired<B> {
    #[inline]
    pub(super) fn raw(self, call: &mut Call<'a>) -> RawPairs<B::Item> {
        let Self { memory, distance } = self;
        let RawSlice { data, len } = call.add_disjoint(memory.region());
        if !distance.is_power_of_two() || len.trailing_zeros() <= distance.ilog2() {
            call.reject(format!(
                "{len} elements cannot be paired at a distance of {distance}; make that a power \
                 of two, and the length a multiple of twice it"
            ));
        }
        RawPairs { data, len, distance }
    }
}
