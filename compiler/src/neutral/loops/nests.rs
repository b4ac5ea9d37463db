//! Makes one loop of a search that is repeated, as in `for x in items.filter(..)`.
//!
//! As two loops, each lane would run ahead to its own next match, and the lanes would no longer read
//! the same items. Nor would either loop have a count.

use warpsmith_llvm::{Block, Builder, Cfg, Loop, Opcode, Value};

use crate::ir::intrinsics::is_convergent;
use crate::rules::{Rule, rules};

/// The most loops of a function that are joined, as each takes a new look at all of it.
const MAX_JOINS: usize = 32;

rules! {
    /// Which loops become one.
    Joining {
        /// The outer does nothing but start the inner.
        Headers,
        /// They share a header, and LLVM would part them.
        Latches,
    }
}

pub fn join(function: Value) {
    for _ in 0..MAX_JOINS {
        let loops = Cfg::new(function).loops();
        let join = |found: &Loop| {
            let inner = loops.iter().find(|inner| {
                found.header.successors() == [inner.header] && inner.header != found.header
            });
            let is_empty = found.header.start() == found.header.terminator();
            // Threads are together again wherever a loop ends.
            let is_free = || !found.instructions().into_iter().any(is_convergent);
            Joining::first(|rule| match rule {
                Joining::Headers => inner
                    .filter(|inner| {
                        is_empty
                            && found.contains(inner.header)
                            && inner.preheader() == Some(found.header)
                            && is_free()
                    })
                    .and_then(|inner| join_headers(found, inner)),
                Joining::Latches => {
                    (found.latches.len() > 1 && is_free()).then(|| join_latches(found))?
                }
            })
        };
        if loops.iter().find_map(join).is_none() {
            break;
        }
    }
}

/// Gives a latch of its own to each loop that an inner one leaves straight for its header.
pub fn add_latches(function: Value) {
    let loops = Cfg::new(function).loops();
    for found in loops.iter().filter(|found| found.latches.len() == 1) {
        let is_inner = |other: &Loop| !other.contains(found.header);
        if loops.iter().any(|other| other.contains(found.latches[0]) && is_inner(other)) {
            join_latches(found);
        }
    }
}

/// Has the latches of `found` go to `to`, if each has one edge to move.
fn redirect(found: &Loop, to: impl FnOnce() -> Block) -> Option<Block> {
    let edge = |latch: &Block| {
        let targets = latch.successors();
        let is_single = latch.terminator().opcode() == Opcode::Br
            && targets.iter().filter(|&&it| it == found.header).count() == 1;
        is_single.then(|| targets.iter().position(|&it| it == found.header))?
    };
    let (edges, to) = (found.latches.iter().map(edge).collect::<Option<Vec<_>>>()?, to());
    found
        .latches
        .iter()
        .zip(edges)
        .for_each(|(latch, edge)| latch.terminator().set_successor(edge, to));
    Some(to)
}

fn join_headers(outer: &Loop, inner: &Loop) -> Option<()> {
    let (own, entries) = (outer.header.phis(), outer.header.predecessors());
    redirect(inner, || outer.header)?;
    for &phi in &own {
        inner.latches.iter().for_each(|&latch| phi.add_incoming(phi, latch));
    }
    for phi in inner.header.phis() {
        let first = phi.incoming_from(outer.header)?;
        let entering = entries.iter().map(|&from| match own.contains(&first) {
            true => (first.incoming_from(from).expect("an input for each edge"), from),
            false => (first, from),
        });
        let repeating = phi.incoming().into_iter().filter(|input| input.1 != outer.header);
        let inputs: Vec<_> = entering.chain(repeating).collect();
        phi.replace_with(Builder::before(outer.header.terminator()).phi(phi.ty(), &inputs));
    }
    Some(())
}

fn join_latches(found: &Loop) -> Option<()> {
    let latch = redirect(found, || found.header.function().append_block())?;
    let builder = Builder::at_end(latch);
    for phi in found.header.phis() {
        let inputs: Vec<_> =
            phi.incoming().into_iter().filter(|input| found.latches.contains(&input.1)).collect();
        phi.add_incoming(builder.phi(phi.ty(), &inputs), latch);
    }
    builder.jump(found.header);
    found.header.edit_phis(|value, from| (!found.latches.contains(&from)).then_some((value, from)));
    Some(())
}
