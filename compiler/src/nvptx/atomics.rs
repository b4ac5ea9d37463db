//! Mends what LLVM gets wrong about atomics.
//!
//! It emits every read-modify-write as relaxed and of device scope, whatever was asked for. And the
//! hardware faults on an atomic in a thread's local memory, where Rust may well put one.

use std::collections::HashSet;

use warpsmith_llvm::{
    Block, Builder, Module, Opcode, Ordering, Predicate, RmwOp, TargetMachine, Value, ValueKind,
};

use super::KERNEL_CONVENTION;
use crate::Result;
use crate::neutral::atomics::apply_update;
use crate::neutral::memory::SHARED;

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Global,
    Shared,
    Local,
    Unknown,
}

pub fn lower(module: &Module, machine: &TargetMachine) -> Result<()> {
    let is_access = |i: &Value| i.ordering() != Ordering::NotAtomic && i.opcode() != Opcode::Fence;
    let instructions: Vec<_> =
        module.definitions().into_iter().flat_map(Value::instructions).collect();
    let has_locals = instructions.iter().any(|i| i.opcode() == Opcode::Alloca);
    let mut changed = Vec::new();
    for access in instructions.into_iter().filter(is_access) {
        let (function, space) = (access.function(), space_of(address(access)));
        if space == Space::Local {
            access.replace_with(without_atomicity(&Builder::before(access), access));
        } else {
            if space == Space::Unknown && has_locals {
                divert_if_local(access);
            }
            if access.opcode() == Opcode::AtomicRmw {
                lower_update(access, space);
            }
        }
        if space == Space::Local && !changed.contains(&function) {
            changed.push(function);
        }
    }
    changed.into_iter().try_for_each(|function| {
        Ok(machine.run_on(function, "sroa,instcombine<no-verify-fixpoint>")?)
    })
}

fn address(access: Value) -> Value {
    access.operand((access.opcode() == Opcode::Store).into())
}

fn space_of(pointer: Value) -> Space {
    let (mut pending, mut seen, mut found) = (vec![pointer], HashSet::new(), None);
    while let Some(pointer) = pending.pop() {
        let space = match (pointer.opcode(), pointer.kind()) {
            _ if !seen.insert(pointer) => continue,
            (Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select, _) => {
                pending.extend(
                    pointer.operands().into_iter().filter(|o| o.ty().address_space().is_some()),
                );
                continue;
            }
            (Opcode::Alloca, _) => Space::Local,
            _ if pointer.ty().address_space() == Some(SHARED) => Space::Shared,
            (_, ValueKind::Variable) => Space::Global,
            (_, ValueKind::Argument)
                if pointer.function().calling_convention() == KERNEL_CONVENTION =>
            {
                Space::Global
            }
            _ => return Space::Unknown,
        };
        if *found.get_or_insert(space) != space {
            return Space::Unknown;
        }
    }
    found.unwrap_or(Space::Unknown)
}

/// What `access` does, for memory that only this thread can see.
fn without_atomicity(builder: &Builder, access: Value) -> Value {
    let pointer = address(access);
    match access.opcode() {
        Opcode::Load => builder.load(access.ty(), pointer),
        Opcode::Store => builder.store(access.operand(0), pointer),
        Opcode::CmpXchg => {
            let old = builder.load(access.operand(1).ty(), pointer);
            let equal = builder.compare(Predicate::Eq, old, access.operand(1));
            builder.store(builder.select(equal, access.operand(2), old), pointer);
            builder.aggregate(&[old, equal])
        }
        _ => {
            let old = builder.load(access.ty(), pointer);
            builder.store(apply_update(builder, access.rmw_op(), old, access.operand(1)), pointer);
            old
        }
    }
}

/// Tests at run time whether the address is local, and goes round `access` if so.
fn divert_if_local(access: Value) {
    let (function, location) = (access.function(), access.debug_location());
    let head = Block::split_before(access);
    let next = access.next().expect("an access is no terminator");
    let atomic = Block::split_before(next);
    let (local, join) = (function.append_block(), next.block());
    let at_end = |block| Builder::at_end(block).located(location);

    let is_local = at_end(head).call_named(
        "llvm.nvvm.isspacep.local",
        access.context().int(1),
        &[address(access)],
    );
    at_end(head).branch(is_local, local, atomic);
    let plain = without_atomicity(&at_end(local), access);
    at_end(local).jump(join);
    at_end(atomic).jump(join);
    if access.is_used() {
        let result = Builder::before(next).phi(access.ty(), &[]);
        access.replace_uses(result);
        result.add_incoming(access, atomic);
        result.add_incoming(plain, local);
    }
}

fn lower_update(update: Value, space: Space) {
    let (context, ordering) = (update.context(), update.ordering());
    let scope = match update.sync_scope() {
        _ if space == Space::Shared => "cta",
        scope if scope == context.sync_scope("block") => "cta",
        scope if scope == context.sync_scope("device") => "gpu",
        _ => "sys",
    };
    let Some((operation, register)) = instruction_for(update) else {
        return update.replace_with(swap_in_a_loop(update));
    };
    if ordering == Ordering::Relaxed && scope != "sys" {
        return;
    }
    let builder = Builder::before(update);
    let (mut pointer, mut value) = (update.operand(0), update.operand(1));
    if update.rmw_op() == RmwOp::Sub {
        value = builder.sub(value.ty().zero(), value);
    }
    let (space, address_register) = match space {
        Space::Shared => {
            pointer = builder.cast(Opcode::AddrSpaceCast, pointer, context.pointer(SHARED));
            (".shared", 'r')
        }
        Space::Global => {
            pointer = builder.cast(Opcode::AddrSpaceCast, pointer, context.pointer(1));
            (".global", 'l')
        }
        _ => {
            pointer = builder.cast(Opcode::AddrSpaceCast, pointer, context.pointer(0));
            ("", 'l')
        }
    };
    let semantics = match (ordering.acquires(), ordering.releases()) {
        (false, false) => "relaxed",
        (true, false) => "acquire",
        (false, true) => "release",
        (true, true) => "acq_rel",
    };
    let fence =
        if ordering == Ordering::SeqCst { format!("fence.sc.{scope}; ") } else { String::new() };
    let text = format!("{fence}atom.{semantics}.{scope}{space}.{operation} $0, [$1], $2;");
    let constraints = format!("={register},{address_register},{register},~{{memory}}");
    update.replace_with(builder.asm(&text, &constraints, update.ty(), &[pointer, value]));
}

/// The `atom` operation for `update`, with its type, and the class of its registers.
fn instruction_for(update: Value) -> Option<(String, char)> {
    let ty = update.ty();
    if let Some(bits) = ty.float_bits() {
        let register = [(32, 'f'), (64, 'd')].into_iter().find(|class| class.0 == bits)?.1;
        let operation = match update.rmw_op() {
            RmwOp::FAdd => "add.f",
            RmwOp::Xchg => "exch.b",
            _ => return None,
        };
        return Some((format!("{operation}{bits}"), register));
    }
    let bits = ty.int_bits().unwrap_or(64);
    let register = [(32, 'r'), (64, 'l')].into_iter().find(|class| class.0 == bits)?.1;
    let operation = match update.rmw_op() {
        RmwOp::Xchg => "exch.b",
        RmwOp::Add | RmwOp::Sub => "add.u",
        RmwOp::And => "and.b",
        RmwOp::Or => "or.b",
        RmwOp::Xor => "xor.b",
        RmwOp::Max => "max.s",
        RmwOp::Min => "min.s",
        RmwOp::UMax => "max.u",
        RmwOp::UMin => "min.u",
        _ => return None,
    };
    Some((format!("{operation}{bits}"), register))
}

/// Does `update` by compare-and-swap, whose ordering and scope LLVM keeps at every width.
fn swap_in_a_loop(update: Value) -> Value {
    let (pointer, ty, scope) = (update.operand(0), update.ty(), update.sync_scope());
    let bits = update.context().int(8 * update.function().module().layout().size(ty) as u32);
    let head = Block::split_before(update);
    let retry = update.function().append_block().move_after(head);

    let builder = Builder::at_end(head).located(update.debug_location());
    let first = builder.load(bits, pointer).set_ordering(Ordering::Relaxed).set_sync_scope(scope);
    builder.jump(retry);

    let builder = Builder::at_end(retry).located(update.debug_location());
    let expected = builder.phi(bits, &[(first, head)]);
    let old = builder.cast(Opcode::BitCast, expected, ty);
    let new = builder.cast(
        Opcode::BitCast,
        apply_update(&builder, update.rmw_op(), old, update.operand(1)),
        bits,
    );
    let outcome = builder.compare_exchange(pointer, expected, new, update.ordering(), scope);
    expected.add_incoming(builder.extract(outcome, 0), retry);
    builder.branch(builder.extract(outcome, 1), update.block(), retry);
    old
}
