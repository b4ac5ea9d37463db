//! Nests a function's control flow, as SPIR-V demands, without copying any code but panics.
//!
//! Each loop gets one way round and one way out, and each branch a block where its arms meet. Where
//! threads leave for several places, they note which, meet first, and then part again. So the lanes
//! of a warp that reach a block in the same turn of a loop always run it together.
//!
//! The method is that of Bahmann, Reissmann, Jahre and Meyer, "Perfect Reconstructability of
//! Control Flow from Demand Dependence Graphs", with `break` and `return` kept.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Cfg, Loop, Predicate, TargetMachine, Value};

use super::Lowered;
use super::ssa::{self, Unraveled};
use crate::ir::sites::doomed_blocks;

#[derive(Clone, Copy)]
pub enum Construct {
    Selection { merge: Block },
    Loop { merge: Block, latch: Block, may_unroll: bool },
}

/// The construct that each header starts.
pub type Structure = HashMap<Block, Construct>;

/// A block, and which of its successors.
type Edge = (Block, usize);

pub fn structure(function: Value, machine: &TargetMachine) -> Lowered<Structure> {
    machine.run_on(function, "lower-switch,unreachableblockelim,fix-irreducible")?;
    define_phis(function);
    let unraveled = Unraveled::new(function);
    separate_panics(function);
    let cfg = Cfg::new(function);
    let mut nester = Nester {
        function,
        rank: cfg.blocks().iter().copied().zip(0..).collect(),
        doomed: doomed_blocks(&cfg),
        structure: Structure::new(),
        owners: HashMap::new(),
    };
    for natural in cfg.loops() {
        nester.nest_loop(&natural);
    }
    let (mut pending, mut seen) = (vec![function.entry()], HashSet::new());
    while let Some(block) = pending.pop() {
        if block.terminator().condition().is_some() {
            nester.nest_branch(block);
        }
        pending.extend(block.successors().into_iter().filter(|&next| seen.insert(next)));
    }
    unraveled.repair(machine)?;
    Ok(nester.structure)
}

/// SPIR-V has no `freeze`, so a driver could take a branch on a frozen phi for one that is never
/// reached. The undefined values that nesting adds are never looked at.
fn define_phis(function: Value) {
    for phi in function.blocks().into_iter().flat_map(Block::phis) {
        for (index, _) in phi.operands().iter().enumerate().filter(|operand| operand.1.is_undef()) {
            phi.set_operand(index, phi.ty().zero());
        }
    }
}

/// Gives each way into a panic a copy of its own, which can then return from where it is.
fn separate_panics(function: Value) {
    const MAX_COPIED: usize = 40;
    let is_short = |block: &Block| block.instructions().len() <= MAX_COPIED;
    for block in function.blocks().into_iter().filter(|&b| ssa::is_fatal(b)).filter(is_short) {
        for from in block.predecessors().into_iter().skip(1) {
            let index = from.successors().iter().position(|&to| to == block).expect("an edge");
            from.terminator().set_successor(index, ssa::copy_tail(block)[0]);
        }
    }
}

fn edges(block: Block) -> impl Iterator<Item = (Edge, Block)> {
    block.successors().into_iter().enumerate().map(move |(index, to)| ((block, index), to))
}

fn target((block, index): Edge) -> Block {
    block.successors()[index]
}

fn redirect((block, index): Edge, to: Block) {
    block.terminator().set_successor(index, to);
}

/// Sends an edge through a block of its own, so that a `break` can be the arm of a branch. Gives the
/// edge from that block.
fn detour(edge: Edge) -> Edge {
    let block = ssa::forwarder(target(edge));
    redirect(edge, block);
    (block, 0)
}

struct Nester {
    function: Value,
    /// An order in which each original block comes before those it leads to.
    rank: HashMap<Block, usize>,
    doomed: HashSet<Block>,
    structure: Structure,
    /// The header of the loop that a block is the merge or the latch of.
    owners: HashMap<Block, Block>,
}

/// The blocks that can be reached only through one edge.
struct Arm {
    size: usize,
    /// The edges by which it goes on, not counting `break`.
    exits: Vec<Edge>,
}

impl Nester {
    fn nest_loop(&mut self, natural: &Loop) {
        // LLVM leaves this on a loop that it has unrolled as its hint asks.
        let is_final =
            |latch: &Block| latch.terminator().has_loop_property("llvm.loop.unroll.disable");
        let may_unroll = !natural.latches.iter().any(is_final);
        let header = ssa::forwarder(natural.header);
        let latch = ssa::forwarder(header);
        self.rank.insert(header, self.rank[&natural.header]);
        for from in natural.header.predecessors().into_iter().filter(|&from| from != header) {
            for (edge, _) in edges(from).filter(|edge| edge.1 == natural.header) {
                redirect(edge, if natural.contains(from) { latch } else { header });
            }
        }
        let all = natural.blocks.iter().flat_map(|&block| edges(block));
        let leaving =
            all.filter(|&(edge, to)| to != latch && !natural.contains(to) && !self.is_panic(edge));
        let exits: Vec<_> = leaving.map(|(edge, _)| edge).collect();
        let merge = self.merge(&Vec::from_iter(exits.into_iter().map(detour)));
        self.owners.extend([(merge, header), (latch, header)]);
        self.structure.insert(header, Construct::Loop { merge, latch, may_unroll });
    }

    /// Whether an edge leads only to a panic of its own.
    fn is_panic(&self, edge: Edge) -> bool {
        let is_own = || {
            let blocks: HashSet<_> = ssa::reachable(target(edge)).into_iter().collect();
            let entries = blocks.iter().flat_map(|block| block.predecessors());
            entries.filter(|from| !blocks.contains(from)).count() == 1
        };
        self.doomed.contains(&target(edge)) && is_own()
    }

    fn nest_branch(&mut self, block: Block) {
        let sides = [(block, 0), (block, 1)];
        // What follows an arm that never comes back need not be nested.
        let exits = match sides.iter().position(|&edge| self.is_panic(edge)) {
            Some(side) => vec![sides[1 - side]],
            None => match self.arms(sides) {
                Err(side) => vec![sides[1 - side]],
                Ok(arms) => arms.into_iter().flat_map(|arm| arm.exits).collect(),
            },
        };
        let merge = self.merge(&exits);
        self.structure.insert(block, Construct::Selection { merge });
    }

    /// Both arms, or else the smaller side that has no exit. The other may be the whole rest of the
    /// function, so it is followed only about as far.
    fn arms(&self, sides: [Edge; 2]) -> Result<[Arm; 2], usize> {
        let mut most = 4;
        loop {
            let arms = sides.map(|edge| self.arm(edge, most));
            let closed = |side: usize| {
                arms[side].as_ref().filter(|arm| arm.exits.is_empty()).map(|arm| (arm.size, side))
            };
            if let Some((_, side)) = (0..2).filter_map(closed).min() {
                return Err(side);
            }
            if let [Some(first), Some(second)] = arms {
                return Ok([first, second]);
            }
            most *= 4;
        }
    }

    /// `None` if it has more than `most` blocks.
    fn arm(&self, entry: Edge, most: usize) -> Option<Arm> {
        let (mut inside, mut awaited) = (HashSet::new(), HashMap::new());
        let (mut pending, mut met) = (vec![(entry, target(entry))], Vec::new());
        while let Some((edge, to)) = pending.pop() {
            let construct = self.owners.get(&to).filter(|header| !inside.contains(*header));
            if let Some(header) = construct {
                match self.structure[header] {
                    Construct::Loop { merge, .. } if merge == to => {}
                    _ => met.push((edge, to)),
                }
                continue;
            }
            met.push((edge, to));
            let is_header = matches!(self.structure.get(&to), Some(Construct::Loop { .. }));
            let left = awaited
                .entry(to)
                .or_insert_with(|| to.predecessors().len() - usize::from(is_header));
            *left = left.wrapping_sub(1);
            if *left == 0 {
                inside.insert(to);
                pending.extend(edges(to));
            }
            if inside.len() > most {
                return None;
            }
        }
        let exits = met.into_iter().filter(|(_, to)| !inside.contains(to));
        Some(Arm { size: inside.len(), exits: exits.map(|(edge, _)| edge).collect() })
    }

    /// Makes `edges` meet in a new block, from which each thread goes on to where it was bound.
    fn merge(&mut self, edges: &[Edge]) -> Block {
        let mut seen = HashSet::new();
        let mut targets =
            Vec::from_iter(edges.iter().map(|&edge| target(edge)).filter(|&to| seen.insert(to)));
        targets.sort_by_key(|to| self.rank.get(to).copied().unwrap_or(usize::MAX));
        let merge = self.function.append_block();
        let mut builder = Builder::at_end(merge);
        match targets[..] {
            [] => drop(builder.unreachable()),
            [only] => drop(builder.jump(only)),
            [ref tested @ .., last] => {
                let ty = self.function.context().int(if targets.len() == 2 { 1 } else { 32 });
                let slot = ssa::variable(self.function, ty);
                let choice = builder.load(ty, slot);
                // The first target is 1, which needs no comparison if there are two.
                let number = |index: usize| ty.constant(index as u64 + 1);
                for (index, &to) in tested.iter().enumerate() {
                    let next =
                        if index + 1 == tested.len() { last } else { self.function.append_block() };
                    let is_it = match targets.len() {
                        2 => choice,
                        _ => builder.compare(Predicate::Eq, choice, number(index)),
                    };
                    builder.branch(is_it, to, next);
                    builder = Builder::at_end(next);
                }
                let indices: HashMap<_, _> = targets.iter().copied().zip(0..).collect();
                for &edge in edges {
                    let index = indices[&target(edge)];
                    let note = match edge.0.terminator().condition() {
                        None => edge.0,
                        Some(_) => ssa::forwarder(merge),
                    };
                    Builder::before(note.terminator()).store(number(index), slot);
                    redirect(edge, if note == edge.0 { merge } else { note });
                }
                return merge;
            }
        }
        edges.iter().for_each(|&edge| redirect(edge, merge));
        merge
    }
}
