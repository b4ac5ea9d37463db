//! Has a function that is not inlined return through memory what it has read from memory.
//!
//! ptxas gives such a function's result one register. If the instruction that sets it has no varying
//! operand, as with a load from a fixed address, ptxas takes the register for a constant. A caller that
//! is short of registers then keeps no copy of it, and sees only the result of its last call.

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{AttributeIndex, Builder, Linkage, Module, Opcode, Value};

pub fn return_through_memory(module: &Module) {
    let mut slots = HashMap::new();
    let mut functions = module.definitions();
    functions.retain(|&f| {
        f.linkage() != Linkage::External && !f.is_address_taken() && may_return_read(f)
    });
    for old in functions {
        let (context, result) = (module.context(), old.value_type().result());
        let parameters = [old.value_type().parameters(), vec![context.pointer(0)]].concat();
        let returns = returns(old);
        let new = old.move_to_type(context.void().function(&parameters));
        new.remove_attribute(AttributeIndex::Function, "memory");
        for index in 0..parameters.len() {
            new.remove_attribute(AttributeIndex::Parameter(index), "returned");
        }
        for exit in returns {
            let builder = Builder::before(exit);
            builder.store(exit.operand(0), new.parameters()[parameters.len() - 1]);
            builder.ret(None);
            exit.erase();
        }
        for call in old.calls() {
            let caller = call.function();
            // The entry block is the caller's own, even after the caller has been moved in its turn.
            let slot = *slots
                .entry((caller.entry(), result))
                .or_insert_with(|| Builder::before(caller.entry().start()).alloca(result));
            let builder = Builder::before(call);
            builder.call(new, &[call.arguments(), vec![slot]].concat());
            call.replace_with(builder.load(result, slot));
        }
        old.delete_global();
    }
}

fn returns(function: Value) -> Vec<Value> {
    let terminators = function.blocks().into_iter().map(|block| block.terminator());
    terminators.filter(|terminator| terminator.opcode() == Opcode::Ret).collect()
}

/// Whether the result may come from anything but arithmetic on the arguments.
fn may_return_read(function: Value) -> bool {
    let mut pending: Vec<_> = returns(function).into_iter().flat_map(Value::operands).collect();
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => return true,
            Opcode::Call if value.called_function().is_none_or(|f| !f.has_flag("speculatable")) => {
                return true;
            }
            _ => pending.extend(value.operands()),
        }
    }
    false
}
