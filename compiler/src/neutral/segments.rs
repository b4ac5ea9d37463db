//! Keeps the time that a very long function takes to compile in proportion to its length.
//!
//! LLVM's passes ask of each value what all the branches above it say, and move it down one block at a
//! time, which is quadratic in a long chain of checks. So such a function is cut into segments, and the
//! numbers that enter a segment pass through an *anchor*: a call that LLVM can neither see through nor
//! move. Within a segment everything is optimised as usual.

use std::collections::HashMap;

use warpsmith_image::Kernel;
use warpsmith_llvm::{AttributeIndex, Block, Builder, Cfg, Module, Opcode, Value};

use super::attributes::HIDDEN_MEMORY;
use crate::Result;
use crate::error::rejected;
use crate::ir::graph::Graph;
use crate::ir::intrinsics::is_convergent;

/// The start of each anchor's name. The rest is its type.
pub const ANCHOR: &str = "__warpsmith_anchor.";

/// A function is cut if some block has more dominators than this.
const MAX_DEPTH: usize = 1024;
/// The most dominators that a block then has within its segment.
const SEGMENT_DEPTH: usize = 256;

/// The most instructions in one function, before it is optimised.
const MAX_INSTRUCTIONS: usize = 1_000_000;

/// Whether LLVM's costlier passes might take quadratic time on it.
pub fn is_long(function: Value) -> bool {
    function.blocks().len() > MAX_DEPTH
}

/// Refuses a function that would take many minutes to compile.
pub fn check_size(module: &Module, kernels: &[Kernel]) -> Result<()> {
    let mut known = HashMap::new();
    let sizes =
        module.definitions().into_iter().map(|function| (function, size(function, &mut known)));
    match sizes.max_by_key(|size| size.1) {
        Some((function, size)) if size > MAX_INSTRUCTIONS => Err(rejected!(
            "{} has a function of {size} instructions, and the limit is {MAX_INSTRUCTIONS}; put what \
             repeats in a loop, or split it into functions that are `#[inline(never)]`",
            Graph::new(module).blame(kernels, function)
        )),
        _ => Ok(()),
    }
}

/// The instructions of `function`, once those that it must inline are in it.
fn size(function: Value, known: &mut HashMap<Value, usize>) -> usize {
    if let Some(&size) = known.get(&function) {
        return size;
    }
    // A function is not inlined into itself.
    known.insert(function, 1);
    let total = function.instructions().into_iter().fold(0, |total: usize, instruction| {
        let inlined = instruction
            .called_function()
            .filter(|f| !f.is_declaration() && f.has_flag("alwaysinline"));
        total.saturating_add(inlined.map_or(1, |callee| size(callee, known)))
    });
    known.insert(function, total);
    total
}

pub fn cut(function: Value) {
    let cfg = Cfg::new(function);
    if cfg.blocks().len() <= MAX_DEPTH {
        return;
    }
    // A cut would hide a small loop's counter from the optimiser.
    let mut loop_size = HashMap::new();
    for found in cfg.loops() {
        loop_size.extend(found.blocks.iter().map(|&block| (block, found.blocks.len())));
    }
    // For each block: the first block of its segment, and how many dominators each of the two has.
    let mut places = HashMap::from([(function.entry(), (function.entry(), 0, 0))]);
    for &block in &cfg.blocks()[1..] {
        let (start, start_depth, above) =
            places[&cfg.dominator(block).expect("it is not the entry")];
        let is_cut = above - start_depth >= SEGMENT_DEPTH
            && block.successors().len() > 1
            && loop_size.get(&block).is_none_or(|&size| size > SEGMENT_DEPTH);
        places.insert(
            block,
            if is_cut { (block, above + 1, above + 1) } else { (start, start_depth, above + 1) },
        );
    }
    if places.values().all(|place| place.2 <= MAX_DEPTH) {
        return;
    }

    let segment = |block: Block| places.get(&block).map(|place| place.0);
    let mut anchors = HashMap::new();
    for user in function.instructions() {
        let from: Vec<_> = match user.opcode() {
            Opcode::Phi => user.incoming().into_iter().map(|input| input.1).collect(),
            _ => Vec::new(),
        };
        for (index, value) in user.operands().into_iter().enumerate() {
            let home = if value.is_instruction() { value.block() } else { function.entry() };
            // A pointer keeps what is known of its memory.
            let is_number =
                value.ty().int_bits().or(value.ty().float_bits()).is_some() && !value.is_constant();
            if let Some(start) = segment(from.get(index).copied().unwrap_or(user.block()))
                && is_number
                && Some(start) != segment(home)
            {
                user.set_operand(
                    index,
                    *anchors.entry((start, value)).or_insert_with(|| anchor(start, value)),
                );
            }
        }
    }
}

fn anchor(start: Block, value: Value) -> Value {
    let name = format!("{ANCHOR}{:?}", value.ty());
    let call = Builder::before(start.start()).call_named(&name, value.ty(), &[value]);
    call.callee().add_flags(&["nounwind", "nosync", "willreturn"]);
    call.callee().add_attribute(AttributeIndex::Function, HIDDEN_MEMORY);
    call
}

/// Gives each very long loop a second entry, which is never taken, so that LLVM sees no loop. It would
/// give each of the loop's exits a phi for each value that any of them reports.
pub fn hide_loops(function: Value) {
    if !is_long(function) {
        return;
    }
    for found in Cfg::new(function).loops() {
        let before = Vec::from_iter(
            found.header.predecessors().into_iter().filter(|it| !found.contains(*it)),
        );
        let (&[before], &[latch]) = (&before[..], &found.latches[..]) else { continue };
        if found.blocks.len() <= MAX_DEPTH
            || found.header.predecessors().len() != 2
            || latch.terminator().opcode() != Opcode::Br
            || found.instructions().into_iter().any(is_convergent)
        {
            continue;
        }
        let [fork, back] = [(); 2].map(|()| function.append_block());
        Builder::at_end(back).jump(found.header);
        let branch =
            Builder::at_end(fork).branch(function.context().int(1).constant(1), found.header, back);
        branch.set_operand(0, anchor(fork, function.context().int(1).constant(1)));
        // This keeps the block from being folded into the header.
        anchor(back, function.context().int(1).zero());
        for phi in found.header.phis() {
            let [start, next] =
                [before, latch].map(|from| phi.incoming_from(from).expect("an edge"));
            let again =
                Builder::before(back.start()).phi(phi.ty(), &[(start, fork), (next, latch)]);
            let new = Builder::before(phi).phi(phi.ty(), &[(start, fork), (again, back)]);
            phi.replace_with(new);
        }
        for (from, to) in [(before, fork), (latch, back)] {
            let index = from.successors().iter().position(|&it| it == found.header);
            from.terminator().set_successor(index.expect("an edge"), to);
        }
    }
}

/// Joins the segments of `function` again.
pub fn join(function: Value) {
    for call in function.instructions() {
        if call.called_function().is_some_and(|callee| callee.name().starts_with(ANCHOR)) {
            call.replace_with(call.operand(0));
        }
    }
}
