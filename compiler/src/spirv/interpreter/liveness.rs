//! Finds what a function still needs after a call: only that takes up the stack.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Opcode, Value};

/// The uses of `value`: each user and operand, with the instruction before which it is needed.
pub fn uses(value: Value) -> Vec<(Value, usize, Value)> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
        let incoming = if user.opcode() == Opcode::Phi { user.incoming() } else { Vec::new() };
        for (index, _) in user.operands().into_iter().enumerate().filter(|o| o.1 == value) {
            all.push((user, index, incoming.get(index).map_or(user, |from| from.1.terminator())));
        }
    }
    all
}

/// The blocks among `resumes` at whose start `value` is yet to be used.
pub fn live_at(value: Value, resumes: &HashSet<Block>) -> Vec<Block> {
    let mut pending: Vec<_> = uses(value).into_iter().map(|(.., place)| place.block()).collect();
    let (mut seen, mut found) = (HashSet::from([value.block()]), Vec::new());
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            found.extend(resumes.get(&block));
            pending.extend(block.predecessors());
        }
    }
    found
}

/// Removes the marks of lifetimes from `blocks`. Gives the variables that they show to be dead at
/// each of `resumes`, like those of an inlined function that does not recurse.
pub fn take_short_lived(blocks: &[Block], resumes: &HashSet<Block>) -> HashSet<Value> {
    // Whether a variable is live at the end of each block that marks it.
    let mut marks: HashMap<Value, HashMap<Block, bool>> = HashMap::new();
    let mut started = HashSet::new();
    for call in blocks.iter().flat_map(|block| block.instructions()) {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        if let Some(rest) = name.strip_prefix("llvm.lifetime.") {
            let (variable, is_start) = (call.operand(0), rest.starts_with("start"));
            marks.entry(variable).or_default().insert(call.block(), is_start);
            started.extend(is_start.then_some(variable));
            call.erase();
        }
    }
    started.retain(|variable| {
        let marks = &marks[variable];
        let starts = marks.iter().filter(|mark| *mark.1);
        let mut pending: Vec<_> = starts.flat_map(|mark| mark.0.successors()).collect();
        let mut seen = HashSet::new();
        while let Some(block) = pending.pop() {
            if resumes.contains(&block) {
                return false;
            }
            if !marks.contains_key(&block) && seen.insert(block) {
                pending.extend(block.successors());
            }
        }
        true
    });
    started
}
