//! Makes phis of variables, in time that grows linearly with a function's length.
//!
//! For each variable, LLVM's `mem2reg` walks all the blocks below its stores. So in a long function
//! those that live only briefly are done here first.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Opcode, TargetMachine, Value};

use super::Lowered;
use super::optimize::MAX_BLOCKS;

/// The most blocks at whose start a brief variable is live.
const MAX_LIVE_BLOCKS: usize = 64;

pub fn promote(function: Value, machine: &TargetMachine) -> Lowered {
    if function.blocks().len() > MAX_BLOCKS {
        let mut accesses: HashMap<Value, Vec<Value>> = HashMap::new();
        for access in function.instructions() {
            let (variable, ty) = match access.opcode() {
                Opcode::Load => (access.operand(0), access.ty()),
                Opcode::Store => (access.operand(1), access.operand(0).ty()),
                _ => continue,
            };
            if variable.opcode() == Opcode::Alloca
                && variable.element_type() == ty
                && !access.is_volatile()
            {
                accesses.entry(variable).or_default().push(access);
            }
        }
        let mut variables = function.entry().instructions();
        variables.retain(|v| accesses.get(v).is_some_and(|all| all.len() == v.users().len()));
        for variable in variables {
            promote_if_brief(variable, &accesses.remove(&variable).expect("it was just found"));
        }
    }
    Ok(machine.run_on(function, "mem2reg")?)
}

/// `accesses` are all the variable's loads and stores, in the order of each block.
fn promote_if_brief(variable: Value, accesses: &[Value]) {
    let (mut last_stores, mut loads) = (HashMap::new(), Vec::new());
    for &access in accesses {
        match access.opcode() {
            Opcode::Store => drop(last_stores.insert(access.block(), access)),
            _ => loads.push((access, last_stores.get(&access.block()).copied())),
        }
    }
    let exposed = loads.iter().filter(|load| load.1.is_none());
    let mut pending: Vec<Block> = exposed.map(|load| load.0.block()).collect();
    let (mut live, mut seen) = (Vec::new(), HashSet::new());
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            let before = block.predecessors();
            pending.extend(before.iter().filter(|from| !last_stores.contains_key(from)));
            live.push((block, before));
        }
        if live.len() > MAX_LIVE_BLOCKS {
            return;
        }
    }

    let ty = variable.element_type();
    let mut phis =
        Vec::from_iter(live.iter().map(|(block, _)| Builder::before(block.start()).phi(ty, &[])));
    let at_start: HashMap<_, _> = phis.iter().map(|&phi| (phi.block(), phi)).collect();
    let value =
        |store: Option<Value>, block| store.map_or_else(|| at_start[&block], |s| s.operand(0));
    for (block, before) in live {
        for from in before {
            at_start[&block].add_incoming(value(last_stores.get(&from).copied(), from), from);
        }
    }
    for (load, store) in loads {
        load.replace_with(value(store, load.block()));
    }
    variable.users().into_iter().chain([variable]).for_each(Value::erase);
    phis.reverse();
    while phis.extract_if(.., |&mut phi| remove_if_needless(phi)).count() > 0 {}
}

/// Whether `phi` had only one value to choose from, and has given way to it.
fn remove_if_needless(phi: Value) -> bool {
    let mut inputs = phi.operands().into_iter().filter(|&input| input != phi);
    let first = inputs.next().unwrap_or(phi.ty().undef());
    let is_needless = inputs.all(|input| input == first);
    if is_needless {
        phi.replace_with(first);
    }
    is_needless
}
