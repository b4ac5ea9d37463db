//! Which statics a kernel reads and writes, so that the host can order its launches.

use std::collections::HashSet;

use warpsmith_image::StaticUse;
use warpsmith_llvm::{Opcode, Value, ValueKind};

use super::memory::SHARED;

/// Whether a global can carry something from one launch to the next.
pub fn can_change(global: Value) -> bool {
    global.kind() == ValueKind::Variable
        && global.ty().address_space() != Some(SHARED)
        && !global.is_immutable()
        && !global.name().starts_with("llvm.")
}

/// `reached` are all the globals that a kernel leads to.
pub fn uses(reached: &[Value]) -> Vec<StaticUse> {
    let ours: HashSet<_> = reached.iter().copied().collect();
    let statics = reached.iter().filter(|&&global| can_change(global));
    let use_of =
        |&it: &Value| StaticUse { name: it.name(), is_written: !is_only_loaded(it, &ours) };
    statics.map(use_of).collect()
}

/// Whether `ours` do nothing with the variable's address but offset it and load through it.
fn is_only_loaded(variable: Value, ours: &HashSet<Value>) -> bool {
    let (mut pending, mut seen) = (variable.users(), HashSet::new());
    while let Some(user) = pending.pop() {
        let holder = if user.is_instruction() { user.function() } else { user };
        if !seen.insert(user) || (holder.is_global() && !ours.contains(&holder)) {
            continue;
        }
        let is_address = match user.kind() {
            ValueKind::Instruction => match user.opcode() {
                Opcode::Load => continue,
                Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select => {
                    true
                }
                _ => false,
            },
            // A constant is as harmless as its users.
            _ => !user.is_global(),
        };
        if !is_address {
            return false;
        }
        pending.extend(user.users());
    }
    true
}
