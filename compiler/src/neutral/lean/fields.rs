//! Loads the fields of an element together, though some are used only under a condition.
//!
//! That is one wide load, and it leaves the branch with nothing to wait for. Nor does a loop then load them
//! again in each turn.

use warpsmith_llvm::{Builder, Cfg, Value};

use super::assumptions::Assumptions;
use crate::ir::address::WIDEST;
use crate::neutral::bounds::speculation::ElementLoad;
use crate::rules::{Rule, rules};

/// The most loads that are compared with one another.
const MAX_LOADS: usize = 256;
/// The largest element that is kept in registers through a loop.
const MAX_KEPT: i64 = 64;

rules! {
    /// Which loads from a read-only buffer move up.
    Field {
        /// One from an element of which another field has been read.
        Sibling,
    }
}

pub fn gather(entry: Value, assumptions: &Assumptions) {
    let cfg = Cfg::new(entry);
    let instructions = cfg.blocks().iter().flat_map(|block| block.instructions());
    let loads = instructions.filter_map(|it| ElementLoad::of(it, assumptions));
    let (loads, loops) = (Vec::from_iter(loads.take(MAX_LOADS)), cfg.loops());
    for (index, later) in loads.iter().enumerate() {
        let size = later.buffer.element;
        let unit = if size <= WIDEST { size } else { 1 << (size | WIDEST).trailing_zeros() };
        let shares = |first: &ElementLoad, bytes: i64| {
            first.address.offset.div_euclid(bytes) == later.address.offset.div_euclid(bytes)
        };
        let is_repeated = |first: &ElementLoad| {
            loops.iter().any(|it| it.defines(later.load) && !it.defines(first.load))
        };
        let first = loads[..index].iter().find(|first| {
            first.address.is_beside(&later.address)
                && shares(first, size)
                && (shares(first, unit) || (size <= MAX_KEPT && is_repeated(first)))
                && cfg.dominates(first.load.block(), later.load.block())
        });
        let Some(first) = first.filter(|first| first.load.block() != later.load.block()) else {
            continue;
        };
        if Field::any(|Field::Sibling| first.address.offset != later.address.offset) {
            let (builder, apart) =
                (Builder::before(first.load), later.address.offset - first.address.offset);
            later.move_to(&builder, builder.offset(first.load.operand(0), apart as u64));
        }
    }
}
