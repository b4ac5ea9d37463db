//! Sizes the stack of kernels that recurse, and turns an overflow into a panic.

use std::collections::{HashMap, HashSet};

use warpsmith_image::Kernel;
use warpsmith_llvm::{Block, Builder, Module, Opcode, Predicate, Value};

use super::{faults, frames};
use crate::Options;
use crate::ir::graph::Graph;
use crate::ir::names;
use crate::ir::sites::{Sites, stack_overflow};
use crate::neutral::inlining;

/// The lowest stack address at which a recursive function may still run.
const LIMIT: &str = "__warpsmith_stack_limit";
/// Formatting recurses only as deep as the values that it prints.
const FORMATTING_BYTES: u64 = 2048;

/// The recursion in a module, once it is guarded.
pub struct Recursion {
    calls: Graph,
    recursive: HashSet<Value>,
    budgets: Vec<Budget>,
}

/// What one kernel may use.
struct Budget {
    kernel: usize,
    entry: Value,
    /// The recursive functions that it reaches.
    cycles: Vec<Value>,
    /// How far below the entry's frame a recursive function may still start.
    allowed: u64,
}

/// Has each recursive function panic if it finds the stack too deep.
pub fn guard(
    module: &Module,
    kernels: &[Kernel],
    sites: &mut Sites,
    options: &Options,
) -> Recursion {
    let (calls, functions) = (Graph::of_calls(module), module.definitions());
    let recursive = functions.iter().copied().filter(|&f| calls.is_cyclic(f)).collect();
    let mut recursion = Recursion { calls, recursive, budgets: Vec::new() };
    let (word, mut limits, mut depths) = (module.context().int(32), Vec::new(), HashMap::new());
    for (kernel, entry) in kernels.iter().map(|kernel| names::entry(module, kernel)).enumerate() {
        let mut cycles = recursion.calls.reach(entry);
        cycles.retain(|function| recursion.recursive.contains(function));
        if cycles.is_empty() {
            continue;
        }
        let for_recursion =
            if only_formats(&cycles) { FORMATTING_BYTES } else { options.recursion_bytes.into() };
        let allowed = recursion.unchecked_below(entry, &frames::bound, &mut depths) + for_recursion;
        let builder = Builder::before(first_after_allocas(entry));
        limits.push((entry, builder.sub(stack_pointer(&builder), word.constant(allowed))));
        recursion.budgets.push(Budget { kernel, entry, cycles, allowed });
    }
    for function in functions.into_iter().filter(|f| recursion.recursive.contains(f)) {
        check_on_entry(function, sites);
    }
    faults::provide(module, LIMIT, word, &limits);
    recursion
}

fn only_formats(cycles: &[Value]) -> bool {
    cycles.iter().all(|&function| inlining::is_formatting(function))
}

impl Recursion {
    /// The kernels with recursion of their own. The frames of `core`'s formatting are within their
    /// bounds, and are slow to measure.
    pub fn worth_measuring<'k>(&self, kernels: &'k [Kernel]) -> Vec<&'k str> {
        let own = self.budgets.iter().filter(|budget| !only_formats(&budget.cycles));
        own.map(|budget| kernels[budget.kernel].symbol.as_str()).collect()
    }

    /// Gives each kernel enough stack for all that can run before a guard stops it. A frame counts as
    /// its bound, or as what ptxas has `measured` and half as much again for other cards and drivers.
    pub fn size_stacks(&self, kernels: &mut [Kernel], measured: &HashMap<String, u64>) {
        let frame = |function: Value| {
            frames::bound(function)
                .max(measured.get(&function.name()).map_or(0, |real| real + real / 2))
        };
        let mut depths = HashMap::new();
        for Budget { kernel, entry, cycles, allowed } in &self.budgets {
            let mut below = |&function: &Value| self.unchecked_below(function, &frame, &mut depths);
            let (first, beyond) = (below(entry), cycles.iter().map(below).max().unwrap_or(0));
            let total = (frame(*entry) + first.max(allowed + beyond)).next_multiple_of(16);
            let stack = &mut kernels[*kernel].stack_bytes;
            *stack = (*stack).max(Some(total.try_into().unwrap_or(u32::MAX)));
        }
    }

    /// The stack that the callees of `function` can use before the next check. `depths` remembers it
    /// for each callee, with the callee's own frame.
    fn unchecked_below(
        &self,
        function: Value,
        frame: &dyn Fn(Value) -> u64,
        depths: &mut HashMap<Value, u64>,
    ) -> u64 {
        let depth = |&callee: &Value| {
            depths.get(&callee).copied().unwrap_or_else(|| {
                // A function's frame is written before its check runs.
                let is_checked = self.recursive.contains(&callee);
                let depth = frame(callee)
                    + if is_checked { 0 } else { self.unchecked_below(callee, frame, depths) };
                *depths.entry(callee).or_insert(depth)
            })
        };
        self.calls.references(function).iter().map(depth).max().unwrap_or(0)
    }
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
    sites.raise(&builder, stack_overflow(function), &[]);
    builder.unreachable();
}
