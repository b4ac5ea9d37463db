//! Loads the fields of a small element together, though some are used only under a condition.
//!
//! That is one wide load, and it leaves the branch with nothing to wait for.

use warpsmith_llvm::{Builder, Cfg, Value};

use super::assumptions::Assumptions;
use crate::ir::address::WIDEST;
use crate::neutral::bounds::speculation::ElementLoad;
use crate::rules::{Rule, rules};

/// The most loads that are compared with one another.
const MAX_LOADS: usize = 256;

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
    let loads = Vec::from_iter(loads.filter(|it| it.buffer.element <= WIDEST).take(MAX_LOADS));
    for (index, later) in loads.iter().enumerate() {
        let element = |it: &ElementLoad| it.address.offset.div_euclid(it.buffer.element);
        let first = loads[..index].iter().find(|first| {
            first.address.is_beside(&later.address)
                && element(first) == element(later)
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
