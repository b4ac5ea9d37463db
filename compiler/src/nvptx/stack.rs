//! Sizes the stack of kernels that recurse, and turns an overflow into a panic.

use std::collections::{HashMap, HashSet};

use warpsmith_image::Kernel;
use warpsmith_llvm::{Block, Builder, Module, Opcode, Predicate, Value};

use super::faults;
use crate::Options;
use crate::ir::graph::Graph;
use crate::ir::names;
use crate::ir::sites::{Sites, site_at};
use crate::neutral::inlining;

/// The lowest stack address at which a recursive function may still run.
const LIMIT: &str = "__warpsmith_stack_limit";
/// The most that ptxas is expected to add to a frame, for saved and spilled registers.
const MAX_SAVED_BYTES: u64 = 512;
/// Formatting recurses only as deep as the values that it prints.
const FORMATTING_BYTES: u64 = 2048;

pub fn guard(module: &Module, kernels: &mut [Kernel], sites: &mut Sites, options: &Options) {
    let calls = call_graph(module);
    let recursive: Vec<_> =
        module.definitions().into_iter().filter(|&f| calls.is_cyclic(f)).collect();
    let word = module.context().int(32);
    let mut limits = Vec::new();
    for kernel in kernels {
        let entry = names::entry(module, kernel);
        let cycles: Vec<_> =
            calls.reach(entry).into_iter().filter(|f| recursive.contains(f)).collect();
        if cycles.is_empty() {
            continue;
        }
        let is_formatting = cycles.iter().all(|&function| inlining::is_formatting(function));
        let for_recursion =
            if is_formatting { FORMATTING_BYTES } else { options.recursion_bytes.into() };
        let below = |function| unchecked_depth(&calls, function, &recursive);
        let allowed = below(entry) + for_recursion;
        let beyond = cycles.iter().map(|&function| below(function)).max().unwrap_or(0);
        let total = (frame(entry) + allowed + beyond).next_multiple_of(16);
        kernel.stack_bytes = kernel.stack_bytes.max(Some(total.try_into().unwrap_or(u32::MAX)));

        let builder = Builder::before(first_after_allocas(entry));
        limits.push((entry, builder.sub(stack_pointer(&builder), word.constant(allowed))));
    }
    for function in recursive {
        check_on_entry(function, sites);
    }
    faults::provide(module, LIMIT, word, &limits);
}

/// An indirect call may reach any function of its type whose address is taken.
fn call_graph(module: &Module) -> Graph {
    let definitions = module.definitions();
    let indirect: Vec<_> = definitions.iter().copied().filter(|f| f.is_address_taken()).collect();
    let callees = |function: Value| {
        let mut callees = Vec::new();
        for call in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Call) {
            match call.called_function() {
                Some(callee) => callees.extend(Some(callee).filter(|f| !f.is_declaration())),
                None if call.callee().asm_text().is_some() => {}
                None => {
                    callees.extend(indirect.iter().filter(|f| f.value_type() == call.called_type()))
                }
            }
        }
        callees
    };
    Graph::from_edges(definitions.iter().map(|&function| (function, callees(function))).collect())
}

/// An upper estimate of a function's own stack.
fn frame(function: Value) -> u64 {
    let (layout, instructions) = (function.module().layout(), function.instructions());
    let allocas = instructions.iter().filter(|i| i.opcode() == Opcode::Alloca);
    let locals: u64 =
        allocas.map(|a| layout.size(a.element_type()) + u64::from(a.alignment())).sum();
    locals + MAX_SAVED_BYTES.min(32 + 2 * instructions.len() as u64)
}

/// The stack of the deepest chain of calls that repeats no function.
fn depth(
    calls: &Graph,
    function: Value,
    open: &mut HashSet<Value>,
    known: &mut HashMap<Value, u64>,
) -> u64 {
    if !open.insert(function) {
        return known.get(&function).copied().unwrap_or(0);
    }
    let below =
        calls.references(function).iter().map(|&callee| depth(calls, callee, open, known)).max();
    *known.entry(function).or_insert(frame(function) + below.unwrap_or(0))
}

/// The stack that `function` can use before the next check.
fn unchecked_depth(calls: &Graph, function: Value, recursive: &[Value]) -> u64 {
    let mut known = recursive.iter().map(|&other| (other, frame(other))).collect();
    let mut open = recursive.iter().copied().collect();
    let below = calls
        .references(function)
        .iter()
        .map(|&callee| depth(calls, callee, &mut open, &mut known));
    below.max().unwrap_or(0)
}

fn first_after_allocas(function: Value) -> Value {
    let instructions = function.entry().instructions();
    let last = instructions.iter().rposition(|i| i.opcode() == Opcode::Alloca);
    // Allocas must stay in the entry block, so gather them at its start.
    for &alloca in instructions[..last.map_or(0, |last| last + 1)]
        .iter()
        .filter(|i| i.opcode() == Opcode::Alloca)
    {
        if alloca != function.entry().start() {
            Builder::before(function.entry().start()).insert(alloca.detach());
        }
    }
    instructions
        .into_iter()
        .find(|i| i.opcode() != Opcode::Alloca)
        .expect("a block has a terminator")
}

/// The stack grows down, from the same local address in every thread.
fn stack_pointer(builder: &Builder) -> Value {
    let text = "{ .reg .b64 wide; stacksave.u64 wide; cvt.u32.u64 $0, wide; }";
    builder.asm(text, "=r", builder.context().int(32), &[])
}

fn check_on_entry(function: Value, sites: &mut Sites) {
    let first = first_after_allocas(function);
    let located =
        function.instructions().into_iter().find(|i| i.debug_location().is_some()).unwrap_or(first);
    let message = format!(
        "stack overflow in `{}`; recurse less deeply, or raise the builder's `recursion_bytes`",
        names::path(function)
    );
    let (head, overflow) = (Block::split_before(first), function.append_block());
    let builder = Builder::at_end(head);
    let limit = builder.call_named(LIMIT, function.context().int(32), &[]);
    let room = builder.sub(stack_pointer(&builder), limit);
    builder.branch(
        builder.compare(Predicate::Slt, room, room.ty().zero()),
        overflow,
        first.block(),
    );

    let builder = Builder::at_end(overflow);
    sites.raise(&builder, site_at(located, &message), &[]);
    builder.unreachable();
}
