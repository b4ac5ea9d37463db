//! Hides the masks by which a lean entry says that its sizes are small, while LLVM optimises.
//!
//! LLVM would fold a mask into the product that gives a slice's bytes. It then no longer sees the length in
//! what an iterator counts, and the loop keeps a counter of 64 bits.

use warpsmith_image::lean::SIZE_BITS;
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Module, Opcode, Value, ValueKind};

use crate::neutral::attributes;

/// `fn(word: u64) -> u64`: the word with [`MASK`] applied.
const SIZE: &str = "warpsmith.size";
const MASK: u64 = (1 << SIZE_BITS) - 1;

pub fn hide(entry: Value) {
    for mask in entry.instructions().into_iter().filter(|it| it.opcode() == Opcode::And) {
        let (word, ty) = (mask.operand(0), mask.ty());
        if word.kind() == ValueKind::Argument
            && ty.int_bits() == Some(64)
            && mask.operand(1).as_u64() == Some(MASK)
        {
            let call = Builder::before(mask).call_named(SIZE, ty, &[word]);
            attributes::make_pure(call.callee());
            let range = Attribute::Range { bits: 64, start: 0, end: MASK + 1 };
            call.add_attribute(AttributeIndex::Result, range);
            mask.replace_with(call);
        }
    }
}

pub fn reveal(module: &Module) {
    for call in module.calls_to(SIZE) {
        call.replace_with(Builder::before(call).and(call.operand(0), call.ty().constant(MASK)));
    }
    module.function(SIZE).into_iter().for_each(Value::delete_global);
}
