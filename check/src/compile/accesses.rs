//! Sends each access to memory through a hook, which gives the address to use.

use std::collections::HashSet;

use warpsmith_llvm::{
    AttributeIndex, Builder, Layout, Opcode, Ordering, TypeKind, Value, ValueKind,
};

use super::instrument::{Instrumenter, call_hook, to_word};
use crate::site::{Action, Site};

pub struct Access {
    instruction: Value,
    /// Which operand is the address.
    operand: usize,
    action: Action,
    /// The one value from which the address is derived on every path.
    root: Option<Value>,
}

/// What an atomic or a fence orders.
pub fn ordering_of(instruction: Value) -> Site {
    let ordering = instruction.ordering();
    let is_block_scoped = ordering != Ordering::NotAtomic
        && instruction.sync_scope() == instruction.context().sync_scope("block");
    let (acquires, releases) = (ordering.acquires(), ordering.releases());
    Site { acquires, releases, is_block_scoped, ..Site::default() }
}

fn root_of(address: Value) -> Option<Value> {
    let (mut pending, mut seen, mut root) = (vec![address], HashSet::new(), None);
    while let Some(value) = pending.pop() {
        match value.opcode() {
            _ if !seen.insert(value) || value.is_undef() => {}
            Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Freeze => {
                pending.push(value.operand(0));
            }
            Opcode::Phi => pending.extend(value.operands()),
            Opcode::Select => pending.extend(&value.operands()[1..]),
            // The `None` of an optional reference.
            _ if value.kind() == ValueKind::Null => {}
            _ if root.replace(value).is_some() => return None,
            _ => {}
        }
    }
    root
}

impl Instrumenter {
    pub(super) fn accesses(&self, instruction: Value) -> Vec<Access> {
        let is_atomic = || instruction.ordering() != Ordering::NotAtomic;
        let calls =
            |prefix| instruction.called_function().is_some_and(|f| f.name().starts_with(prefix));
        let operands: &[_] = match instruction.opcode() {
            Opcode::Load if is_atomic() => &[(0, Action::AtomicRead)],
            Opcode::Load => &[(0, Action::Read)],
            Opcode::Store if is_atomic() => &[(1, Action::AtomicWrite)],
            Opcode::Store => &[(1, Action::Write)],
            Opcode::AtomicRmw | Opcode::CmpXchg => &[(0, Action::AtomicUpdate)],
            Opcode::Call if calls("llvm.memset") => &[(0, Action::Write)],
            Opcode::Call if calls("llvm.memcpy") || calls("llvm.memmove") => {
                &[(1, Action::Read), (0, Action::Write)]
            }
            _ => &[],
        };
        let access = |&(operand, action): &(usize, Action)| Access {
            instruction,
            operand,
            action,
            root: root_of(instruction.operand(operand)),
        };
        operands.iter().map(access).collect()
    }

    pub(super) fn watch(&mut self, layout: Layout, access: Access) {
        let Access { instruction, operand, action, root } = access;
        let (builder, context) = (Builder::before(instruction), instruction.context());
        let (address, word) = (instruction.operand(operand), context.int(64));
        let is_copy = instruction.opcode() == Opcode::Call;
        let ty = match instruction.opcode() {
            Opcode::Store => instruction.operand(0).ty(),
            Opcode::CmpXchg => instruction.operand(1).ty(),
            _ => instruction.ty(),
        };
        let (size, align) = if is_copy {
            let align = instruction.int_attribute(AttributeIndex::Parameter(operand), "align");
            (builder.resize(instruction.operand(2), word), align.unwrap_or(1) as u32)
        } else {
            (word.constant(layout.store_size(ty)), instruction.alignment())
        };
        // Padding is shorter than its struct's alignment, of which a wide access says nothing.
        let unit = match ty.kind() {
            TypeKind::Vector => 4,
            TypeKind::Float | TypeKind::Double => 1,
            _ => align,
        };
        let origin = self.owners.iter().find(|owner| Some(owner.0) == root).map(|owner| owner.1);
        let polls = action.reads() && instruction.is_used();
        let details = Site { action, align, unit, origin, polls, ..ordering_of(instruction) };

        self.synchronization.has_block_atomics |= details.is_block_scoped;

        if let Some((root, len)) =
            root.and_then(|root| Some((root, private_len(layout, root, action)?)))
        {
            let (base, offset) = layout.split_pointer(address);
            let end = size.as_u64().and_then(|size| size.checked_add(offset.try_into().ok()?));
            if base != root || end.is_none_or(|end| end > len) {
                let [at, start] =
                    [address, root].map(|value| builder.cast(Opcode::PtrToInt, value, word));
                let hook = (self.hooks.outside_local as *const ()).expose_provenance() as u64;
                let (site, hook) =
                    (self.site(instruction, details), context.pointer(0).address(hook));
                let arguments = [builder.sub(at, start), size, word.constant(len), site, hook];
                builder.call_named("checker.bound", context.void(), &arguments);
            }
            return;
        }

        let site = self.site(instruction, details);
        let hook = match action {
            Action::Read => self.hooks.read as *const (),
            Action::Write => self.hooks.write as _,
            _ => self.hooks.before_atomic as _,
        };
        let real = call_hook(&builder, hook, &[address, size, site]);
        instruction.set_operand(operand, builder.cast(Opcode::IntToPtr, real, address.ty()));
        if action.is_atomic() {
            let after = Builder::before(instruction.next().expect("a terminator follows"));
            let (old, wrote) = match instruction.opcode() {
                Opcode::CmpXchg => (after.extract(instruction, 0), after.extract(instruction, 1)),
                Opcode::Store => (word.zero(), word.constant(1)),
                _ => (to_word(&after, instruction), word.constant(action.writes().into())),
            };
            call_hook(&after, self.hooks.after_atomic as _, &[address, size, old, wrote, site]);
        }
    }
}

/// The size of `root`, if no other thread can race on it: it is a local, or a constant being read.
fn private_len(layout: Layout, root: Value, action: Action) -> Option<u64> {
    if root.opcode() == Opcode::Alloca {
        return Some(layout.size(root.element_type()) * root.operand(0).as_u64()?);
    }
    let is_constant = root.kind() == ValueKind::Variable && root.is_immutable();
    (is_constant && !action.writes()).then(|| layout.size(root.value_type()))
}
