//! What the host can promise of a buffer: where it starts, and how far it reaches.

use std::iter::successors;

use warpsmith_image::abi::ParamKind;
use warpsmith_image::lean::{Operation, Term, TermId};
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Opcode, Value};

use super::assumptions::{Assumptions, Role};
use crate::ir::address::{Access, Address, WIDEST};

/// The most accesses that are compared with one another.
const MAX_ACCESSES: usize = 512;

/// A parameter that points at elements.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub root: Value,
    /// The bytes of one element.
    pub element: i64,
    /// Whether nothing writes it during the launch.
    pub is_read_only: bool,
    /// Whether each element belongs to one thread.
    pub is_exclusive: bool,
    /// Its place among the entry's parameters.
    place: usize,
    offset: u32,
    is_slice: bool,
}

impl Assumptions {
    pub fn buffer(&self, root: Value) -> Option<Buffer> {
        let (place, part) = self.part(root)?;
        let Role::Buffer { element: element @ 1.., is_slice, kind } = part.role else {
            return None;
        };
        let (is_read_only, is_exclusive) = (kind == ParamKind::Read, kind == ParamKind::Exclusive);
        Some(Buffer {
            root,
            element,
            is_read_only,
            is_exclusive,
            place,
            offset: part.offset,
            is_slice,
        })
    }

    pub fn address(&mut self, buffer: Buffer) -> TermId {
        self.term(Term::Argument(buffer.offset, 8))
    }

    fn align(&mut self, buffer: Buffer, unit: i64) {
        let (address, place) = (self.address(buffer), AttributeIndex::Parameter(buffer.place));
        if unit > buffer.alignment().into() && self.require(address, unit as u64 - 1).is_some() {
            buffer.root.function().remove_attribute(place, "align");
            buffer.root.function().add_attribute(place, Attribute::Int("align", unit as u64));
        }
    }

    /// The size of a read-only buffer.
    pub fn bytes(&mut self, buffer: Buffer) -> TermId {
        if buffer.is_slice {
            let len = self.term(Term::Argument(buffer.offset + 8, 8));
            return self.with_constant(Operation::WrappingMul, len, buffer.element as u64);
        }
        let address = self.address(buffer);
        self.term(Term::Extent(address))
    }

    /// The elements of a read-only buffer, as a word. The host sees to it that there is one.
    pub fn elements(&mut self, builder: &Builder, buffer: Buffer) -> Option<Value> {
        let bytes = self.bytes(buffer);
        let term = self.with_constant(Operation::Div, bytes, buffer.element as u64);
        let count = match buffer.is_slice {
            true => buffer.root.function().parameters()[buffer.place + 1],
            false => self.derive(builder, term)?,
        };
        let last = self.with_constant(Operation::WrappingSub, term, 1);
        self.require(last, u64::MAX << (self.widths.narrow - 1))?;
        let [half, word] =
            [self.widths.narrow, self.widths.word].map(|bits| builder.context().int(bits));
        Some(builder.resize(builder.resize(count, half), word))
    }
}

impl Buffer {
    pub fn alignment(self) -> u32 {
        let place = AttributeIndex::Parameter(self.place);
        self.root.function().int_attribute(place, "align").unwrap_or(1) as u32
    }
}

/// Has the host align each buffer whose neighbouring accesses could then be one.
pub fn align(entry: Value, assumptions: &mut Assumptions) {
    let accesses = entry.instructions().into_iter().filter_map(Access::of).take(MAX_ACCESSES);
    let placed = |access: Access| (access, Address::expanded(access.pointer, assumptions.widths));
    let accesses: Vec<_> = accesses.map(placed).collect();
    for (access, address) in &accesses {
        let Some(buffer) = assumptions.buffer(address.root) else { continue };
        let scales = address.terms.iter().fold(WIDEST, |all, term| all | term.scale);
        let unit = 1 << (scales | address.offset).trailing_zeros();
        let after = |reach: i64| {
            let is_next = |(other, beside): &&(Access, Address)| {
                other.is_store == access.is_store
                    && beside.offset == address.offset + reach
                    && beside.is_beside(address)
            };
            accesses.iter().find(is_next).map(|next| reach + next.0.bytes).filter(|_| reach < unit)
        };
        let reach = successors(Some(access.bytes), |&reach| after(reach)).last().unwrap_or(0);
        let known = buffer.alignment().max(access.instruction.alignment());
        if !address.terms.is_empty() && unit.min(reach) > known.into() {
            assumptions.align(buffer, unit);
        }
    }
    // The kernel tests an address itself, to choose a wide access or to allow an asynchronous copy.
    for address in entry.instructions().into_iter().filter(|it| it.opcode() == Opcode::PtrToInt) {
        let is_test = |it: &Value| {
            it.opcode() == Opcode::And
                && it.operand(1).as_i64().is_some_and(|mask| (8..WIDEST).contains(&mask))
        };
        let Address { root, terms, offset } =
            Address::expanded(address.operand(0), assumptions.widths);
        let is_aligned = terms.iter().fold(offset, |all, term| all | term.scale) % WIDEST == 0;
        if let Some(buffer) =
            assumptions.buffer(root).filter(|_| is_aligned && address.users().iter().any(is_test))
        {
            assumptions.align(buffer, WIDEST);
        }
    }
}
