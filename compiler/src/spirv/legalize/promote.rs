//! Computes with 8-bit and 16-bit integers in 32 bits, as every GPU does anyway.
//!
//! Narrow types are optional in Vulkan, and drivers are least tested on them. They remain only in
//! memory, and as the bits of an `f16`.

use std::collections::HashMap;

use warpsmith_llvm::{Builder, Cfg, Opcode, Predicate, Type, Value};

use crate::spirv::memory::resize_signed;

fn is_narrow(value: Value) -> bool {
    matches!(value.ty().int_bits(), Some(8 | 16))
}

/// Call it once divisions and conversions to and from floats are in 32 bits.
pub fn promote(function: Value) {
    let word = function.context().int(32);
    let blocks = Cfg::new(function).blocks().to_vec();
    let instructions: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).collect();
    let is_affected = |i: &Value| is_narrow(*i) || i.operands().into_iter().any(is_narrow);
    // For each narrow value, the word that has its bits and zeros above them.
    let (mut words, mut replaced) = (HashMap::new(), Vec::new());
    for instruction in instructions.into_iter().filter(is_affected) {
        let promoter = Promoter { builder: Builder::before(instruction), word, words: &words };
        match promoter.rewrite(instruction) {
            Some(new) if is_narrow(instruction) => {
                words.insert(instruction, new);
                replaced.push(instruction);
            }
            Some(new) => instruction.replace_with(new),
            None => promoter.pass_narrowly(instruction),
        }
    }
    for &phi in replaced.iter().filter(|instruction| instruction.opcode() == Opcode::Phi) {
        for (value, from) in phi.incoming() {
            let builder = Builder::before(from.terminator());
            words[&phi]
                .add_incoming(Promoter { builder, word, words: &words }.unsigned(value), from);
        }
    }
    replaced.into_iter().for_each(|old| old.replace_with(old.ty().poison()));
}

struct Promoter<'a> {
    builder: Builder,
    word: Type,
    words: &'a HashMap<Value, Value>,
}

impl Promoter<'_> {
    fn unsigned(&self, value: Value) -> Value {
        self.words.get(&value).copied().unwrap_or_else(|| self.builder.resize(value, self.word))
    }

    fn signed(&self, value: Value) -> Value {
        let spare = self.word.constant((32 - value.ty().int_bits().expect("an integer")).into());
        self.builder.binary(Opcode::AShr, self.builder.shl(self.unsigned(value), spare), spare)
    }

    /// Clears the bits of `value` that a `ty` has no room for.
    fn wrap(&self, value: Value, ty: Type) -> Value {
        let mask = (1 << ty.int_bits().expect("an integer")) - 1;
        self.builder.and(value, self.word.constant(mask))
    }

    /// What stands for the result, unless the instruction has to stay narrow.
    fn rewrite(&self, instruction: Value) -> Option<Value> {
        use Opcode::*;
        let (builder, opcode, ty) = (&self.builder, instruction.opcode(), instruction.ty());
        let unsigned = |index| self.unsigned(instruction.operand(index));
        let signed = |index| self.signed(instruction.operand(index));
        Some(match opcode {
            Phi => builder.phi(self.word, &[]),
            Select => builder.select(instruction.operand(0), unsigned(1), unsigned(2)),
            Freeze => self.wrap(builder.freeze(unsigned(0)), ty),
            And | Or | Xor | LShr => builder.binary(opcode, unsigned(0), unsigned(1)),
            Add | Sub | Mul | Shl => {
                self.wrap(builder.binary(opcode, unsigned(0), unsigned(1)), ty)
            }
            AShr => self.wrap(builder.binary(opcode, signed(0), unsigned(1)), ty),
            ICmp => match instruction.predicate() {
                test @ (Predicate::Slt | Predicate::Sle | Predicate::Sgt | Predicate::Sge) => {
                    builder.compare(test, signed(0), signed(1))
                }
                test => builder.compare(test, unsigned(0), unsigned(1)),
            },
            Trunc => self.wrap(unsigned(0), ty),
            ZExt if is_narrow(instruction) => unsigned(0),
            ZExt => builder.resize(unsigned(0), ty),
            SExt if is_narrow(instruction) => self.wrap(signed(0), ty),
            SExt => resize_signed(builder, signed(0), ty.int_bits()?),
            _ => return None,
        })
    }

    fn pass_narrowly(&self, instruction: Value) {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            if let Some(&word) = self.words.get(&operand) {
                instruction.set_operand(index, self.builder.resize(word, operand.ty()));
            }
        }
    }
}
