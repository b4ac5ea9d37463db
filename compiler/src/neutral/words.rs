//! Frees values that LLVM would leave in local memory because it takes their bytes for a pointer.
//!
//! It may copy 8 bytes of an array as a `ptr`, and then cannot put that together from two floats in
//! registers, as it can an integer.

use warpsmith_llvm::{Builder, Module, Opcode, TargetMachine, Value};

use crate::Result;

pub fn promote(module: &Module, machine: &TargetMachine) -> Result<()> {
    for function in module.definitions() {
        // Variables come first in a function.
        let variables = function.entry().instructions().into_iter();
        let users = variables.filter(|i| i.opcode() == Opcode::Alloca).flat_map(Value::users);
        let loads: Vec<_> = users.filter(|&user| loads_bits_as_pointer(user)).collect();
        for &load in &loads {
            let word = Builder::before(load).load(module.context().int(64), load.operand(0));
            word.set_alignment(load.alignment());
            load.users().into_iter().for_each(|cast| cast.replace_with(word));
            load.erase();
        }
        if !loads.is_empty() {
            machine.run_on(function, "sroa,instcombine<no-verify-fixpoint>")?;
        }
    }
    Ok(())
}

fn loads_bits_as_pointer(load: Value) -> bool {
    let takes_bits =
        |cast: &Value| cast.opcode() == Opcode::PtrToInt && cast.ty().int_bits() == Some(64);
    load.opcode() == Opcode::Load
        && load.ty().address_space() == Some(0)
        && !load.is_volatile()
        && load.users().iter().all(takes_bits)
}
