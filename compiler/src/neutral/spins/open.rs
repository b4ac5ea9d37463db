//! Gives a spin's test to the loops that end only because their data is as it should be.
//!
//! A linked list that a failed launch has left as zeros is a ring, and no Collatz sequence leads from 0 to 1.

use std::collections::HashSet;

use warpsmith_llvm::{
    Block, Builder, Cfg, Linkage, Loop, Module, Opcode, Predicate, TargetMachine, Value,
};

use super::{
    Search, TURNS_PER_TEST, add_test, is_by_hand, looks_for_panic, polls, working_functions,
};
use crate::Result;
use crate::ir::address::Address;
use crate::ir::arithmetic::{Arithmetic, arithmetic, opcode};
use crate::ir::graph::Graph;
use crate::ir::intrinsics::is_convergent;
use crate::ir::sites::SLOW;
use crate::neutral::bounds::version::CANONICAL_LOOPS;
use crate::neutral::unrolling::{DISABLE, set_property};
use crate::neutral::{inlining, stores};

/// The most instructions of a loop whose first turns get a copy without the test.
const MAX_COPIED: usize = 400;

/// Guards the functions whose stores are `exact`, or the others. For the first, the optimiser must know
/// that a thread may end there. The others wait until it has made their loops plain.
pub fn guard(module: &Module, exact: bool, machine: &TargetMachine) -> Result<()> {
    let mut functions = working_functions(module, &Graph::of_calls(module));
    functions.retain(|&it| stores::are_exact(it) == exact && !inlining::is_formatting(it));
    for function in functions {
        let mut open = open_loops(function);
        if !exact && !open.is_empty() {
            machine.run_on(function, CANONICAL_LOOPS)?;
            let loops = Cfg::new(function).loops();
            let copy = |found: &Loop| {
                let instructions = found.instructions();
                let suits = found.is_innermost(&loops)
                    && found.preheader().is_some()
                    && instructions.len() <= MAX_COPIED
                    && !instructions.into_iter().any(is_convergent);
                if suits { hand_over(found) } else { found.header }
            };
            let headers = HashSet::<_>::from_iter(open_loops(function).iter().map(copy));
            open = Cfg::new(function).loops();
            open.retain(|found| headers.contains(&found.header));
        }
        open.iter().for_each(|found| add_test(found, false, None));
    }
    Ok(())
}

fn open_loops(function: Value) -> Vec<Loop> {
    let (cfg, polling) = (&Cfg::new(function), &HashSet::new());
    let mut loops = cfg.loops();
    let loaded = if loops.is_empty() { HashSet::new() } else { loaded_values(function) };
    // Those that poll are spins, and have been looked at.
    let is_other = |it: Value| polls(it) || looks_for_panic(it) || is_by_hand(it);
    loops.retain(|found| {
        Search { found, cfg, polling }.is_open(&loaded)
            && !found.instructions().into_iter().any(is_other)
    });
    loops
}

/// Has a loop in canonical form leave all but its first turns to a copy, and returns the copy's header.
/// With the test in it, ptxas would take the loop for a spin, and let its lanes drift apart.
fn hand_over(found: &Loop) -> Block {
    let (context, phis) = (found.header.function().context(), found.header.phis());
    let (word, preheader) = (context.int(32), found.preheader().expect("it is canonical"));
    let (blocks, values) = Block::duplicate_all(&found.blocks);
    let (copy, location) = (blocks[&found.header], found.header.terminator().debug_location());
    blocks[&found.latches[0]].terminator().set_metadata(SLOW, Some(context.metadata_node(&[])));

    let header = Block::split_before(found.header.start());
    let builder = Builder::at_end(header).located(location);
    let left = builder.phi(word, &[(word.constant(TURNS_PER_TEST), preheader)]);
    let fewer = builder.sub(left, word.constant(1));
    left.add_incoming(fewer, found.latches[0]);
    builder.branch(builder.compare(Predicate::Ne, fewer, word.zero()), found.header, copy);
    if found.latches[0].terminator().metadata("llvm.loop").is_none() {
        set_property(found.latches[0], DISABLE);
    }
    phis.iter().for_each(|phi| values[phi].add_incoming(*phi, header));
    copy.edit_phis(|value, from| (from != preheader).then_some((value, from)));
    copy
}

/// The values of `function` that may be made from what is in memory.
fn loaded_values(function: Value) -> HashSet<Value> {
    let is_source = |&it: &Value| match it.opcode() {
        Opcode::Load => !Address::of(it.operand(0)).root.is_parameter_with("byval"),
        // Intrinsics and maths give only what they make of their arguments.
        Opcode::Call => !it.called_function().is_some_and(Value::is_declaration),
        _ => !super::is_pure(it),
    };
    let mut pending = Vec::from_iter(function.instructions().into_iter().filter(is_source));
    if function.linkage() != Linkage::External {
        pending.extend(function.parameters());
    }
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(value.users());
        }
    }
    found
}

impl Search<'_> {
    /// Whether no exit is sure to be taken, whatever the `loaded` values are.
    fn is_open(&self, loaded: &HashSet<Value>) -> bool {
        let exits = self.found.exiting();
        let rests_on_data = |exit: Block| {
            let test = self.test_of(exit);
            test.into_iter().chain(self.sources(test)).any(|it| loaded.contains(&it))
        };
        let is_sure = |&exit: &Block| {
            let Some(test) = self.test_of(exit) else { return false };
            let (tested, phis) = (self.operands_within(vec![test]), self.found.header.phis());
            let mut counters = phis.into_iter().filter(|phi| tested.contains(phi));
            match rests_on_data(exit) {
                true => counters.any(|phi| self.is_steady(phi, loaded)),
                // A check of a fixed index never fails late.
                false => counters.next().is_some(),
            }
        };
        (exits.is_empty() || exits.iter().any(|&exit| rests_on_data(exit)))
            && !exits.iter().filter(|&&exit| self.is_on_every_turn(exit)).any(is_sure)
    }

    /// Whether `phi` moves by steps or halves, of which the data at most chooses one.
    fn is_steady(&self, phi: Value, loaded: &HashSet<Value>) -> bool {
        use Opcode::*;
        let turns = phi.incoming().into_iter().filter(|input| self.found.contains(input.1));
        self.operands_within(turns.map(|input| input.0).collect()).into_iter().all(|value| {
            let is_step = match arithmetic(value) {
                Arithmetic::Instruction(Call) => {
                    let name = value.called_function().map(Value::name).unwrap_or_default();
                    name.contains("add.") || name.contains("sub.") || !loaded.contains(&value)
                }
                // It clears the lowest bit.
                Arithmetic::Instruction(And) => [(0, 1), (1, 0)].into_iter().any(|(a, b)| {
                    let less = value.operand(a);
                    opcode(less) == Add
                        && (less.operand(0), less.operand(1).as_i64())
                            == (value.operand(b), Some(-1))
                }),
                Arithmetic::Instruction(opcode) => matches!(
                    opcode,
                    Add | Sub
                        | LShr
                        | AShr
                        | UDiv
                        | SDiv
                        | GetElementPtr
                        | Phi
                        | Select
                        | ICmp
                        | ZExt
                        | SExt
                        | Trunc
                        | Freeze
                        | ExtractValue
                        | PtrToInt
                ),
                _ => true,
            };
            // Only a step by a loaded number can be zero. A limit may be anything.
            let steps_by_data = matches!(value.opcode(), Add | GetElementPtr | UDiv | SDiv | LShr)
                && value
                    .operands()
                    .iter()
                    .any(|it| !self.found.defines(*it) && loaded.contains(it));
            (is_step && !steps_by_data) || !loaded.contains(&value)
        })
    }

    /// The loop's instructions whose values, and not only whose truth, go into `values`.
    fn operands_within(&self, mut pending: Vec<Value>) -> HashSet<Value> {
        let mut found = HashSet::new();
        while let Some(value) = pending.pop() {
            if self.found.defines(value) && found.insert(value) && super::is_pure(value) {
                let is_truth = |it: &Value| it.ty().int_bits() == Some(1);
                let operands = value.operands().into_iter();
                pending.extend(operands.filter(|it| is_truth(&value) || !is_truth(it)));
            }
        }
        found
    }
}
