//! Turns each call through a pointer into a choice among direct calls.

use warpsmith_llvm::{Block, Builder, Module, Opcode, Predicate, Value};

use crate::ir::graph::Graph;

pub fn make_direct(module: &Module, entries: &[Value]) {
    let is_indirect = |i: &Value| {
        i.opcode() == Opcode::Call
            && i.called_function().is_none()
            && i.callee().asm_text().is_none()
    };
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let calls: Vec<_> = instructions.filter(is_indirect).collect();
    if calls.is_empty() {
        return;
    }
    let graph = Graph::new(module);
    let reaches: Vec<_> = entries.iter().map(|&entry| graph.reach(entry)).collect();
    let mut pointed_at = module.definitions();
    pointed_at.retain(|function| function.is_address_taken());
    for call in calls {
        // A kernel can only point at a function that it names itself.
        let is_target = |function: &&Value| {
            function.value_type() == call.called_type()
                && reaches
                    .iter()
                    .any(|all| all.contains(&call.function()) && all.contains(function))
        };
        choose(call, &pointed_at.iter().filter(is_target).copied().collect::<Vec<_>>());
    }
}

fn choose(call: Value, targets: &[Value]) {
    let (function, after) = (call.function(), call.block());
    let mut test = Block::split_before(call);
    let mut results = Vec::new();
    for &target in targets {
        let (matched, next) = (function.append_block(), function.append_block());
        let builder = Builder::at_end(test);
        builder.branch(builder.compare(Predicate::Eq, call.callee(), target), matched, next);
        let builder = Builder::at_end(matched);
        let direct = builder.insert(call.duplicate());
        direct.set_operand(call.operands().len() - 1, target);
        builder.jump(after);
        results.push((direct, matched));
        test = next;
    }
    Builder::at_end(test).unreachable();
    match (call.is_used(), results.is_empty()) {
        (false, _) => call.erase(),
        (true, true) => call.replace_with(call.ty().poison()),
        (true, false) => call.replace_with(Builder::before(call).phi(call.ty(), &results)),
    }
}
