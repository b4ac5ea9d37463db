//! Loads that may run where they would not have.
//!
//! Nothing writes a read-only buffer during a launch, so a load from it gives the same at any time. It
//! does no harm wherever it stays inside the buffer.

use warpsmith_llvm::{AttributeIndex, Builder, Opcode, Predicate, Value};

use crate::ir::address::{Access, Address};
use crate::neutral::lean::assumptions::Assumptions;
use crate::neutral::lean::buffers::Buffer;

/// A load from within one element of a read-only buffer.
pub struct ElementLoad {
    pub load: Value,
    pub address: Address,
    pub buffer: Buffer,
}

impl ElementLoad {
    pub fn of(load: Value, assumptions: &Assumptions) -> Option<Self> {
        let access = Access::of(load).filter(|access| !access.is_store)?;
        let address = Address::of(access.pointer);
        let buffer = assumptions.buffer(address.root).filter(|buffer| buffer.is_read_only)?;
        let field = address.offset.rem_euclid(buffer.element);
        // In any element, the load is then as aligned as it says.
        let is_aligned = (i64::from(buffer.alignment()) | buffer.element | field)
            % i64::from(load.alignment())
            == 0;
        let is_whole = address.terms.iter().all(|term| term.scale % buffer.element == 0);
        (is_aligned && is_whole && field + access.bytes <= buffer.element).then_some(Self {
            load,
            address,
            buffer,
        })
    }

    /// Moves the load to `builder`, where its indices are ready. It reads the first element in place of
    /// its own unless `is_due`, which says that it would have run; or without that, if its own is
    /// outside the buffer.
    pub fn hoist(
        &self,
        builder: &Builder,
        is_due: Option<Value>,
        assumptions: &mut Assumptions,
    ) -> Option<()> {
        let Self { ref address, buffer, .. } = *self;
        let count = assumptions.elements(builder, buffer)?;
        let word = count.ty();
        let first = word.constant(address.offset.div_euclid(buffer.element) as u64);
        let index = builder.freeze(builder.add(address.sum(builder, word, buffer.element), first));
        let is_inside = is_due.unwrap_or_else(|| builder.compare(Predicate::Ult, index, count));
        let index = builder.select(is_inside, index, word.zero());
        let element = builder.context().int(8).array(buffer.element as u64);
        let field = address.offset.rem_euclid(buffer.element) as u64;
        self.move_to(
            builder,
            builder.offset(builder.element(element, buffer.root, &[index]), field),
        );
        Some(())
    }

    /// Moves the load to `builder`, and has it read `pointer`.
    pub fn move_to(&self, builder: &Builder, pointer: Value) {
        self.load.set_operand(0, pointer);
        self.load.set_metadata("noundef", None);
        builder.insert(self.load.detach());
    }
}

/// Moves an instruction that [may run](super::motion::is_speculatable) anywhere to `builder`.
pub fn hoist(instruction: Value, builder: &Builder) {
    // Such a promise may rest on a check that no longer comes first.
    if instruction.opcode() == Opcode::Call {
        let parameters = (0..instruction.arguments().len()).map(AttributeIndex::Parameter);
        for place in parameters.chain([AttributeIndex::Result]) {
            instruction.remove_attribute(place, "noundef");
        }
    }
    builder.insert(instruction.detach());
}
