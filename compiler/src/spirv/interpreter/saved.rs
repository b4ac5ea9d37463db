//! Keeps values of any type on a stack of 32-bit words. A narrower access would make it one of bytes.

use warpsmith_llvm::{Builder, Opcode, Type, TypeKind, Value};

/// A place on the stack, which moves up with each value that is stored or loaded.
pub struct Cursor<'a> {
    builder: &'a Builder,
    start: Value,
    pub words: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(builder: &'a Builder, stack: Value, word: Value) -> Self {
        Self { builder, start: builder.element(word.ty(), stack, &[word]), words: 0 }
    }

    pub fn store(&mut self, value: Value) {
        let (builder, ty) = (self.builder, value.ty());
        let stored = match ty.kind() {
            TypeKind::Struct | TypeKind::Array => {
                let count = ty.members().len() as u32;
                return (0..count).for_each(|index| self.store(builder.extract(value, index)));
            }
            TypeKind::Vector => {
                return (0..ty.count()).for_each(|lane| self.store(builder.lane(value, lane)));
            }
            TypeKind::Pointer => builder.cast(Opcode::AddrSpaceCast, value, stored_type(ty)),
            _ => builder.resize(builder.cast(Opcode::BitCast, value, bits(ty)), stored_type(ty)),
        };
        builder.store(stored, self.advance(ty)).set_alignment(4);
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let builder = self.builder;
        match ty.kind() {
            TypeKind::Struct | TypeKind::Array => {
                ty.members().into_iter().zip(0..).fold(ty.poison(), |all, (member, index)| {
                    builder.with_member(all, index, self.load(member))
                })
            }
            TypeKind::Vector => (0..ty.count()).fold(ty.poison(), |all, lane| {
                builder.with_lane(all, lane, self.load(ty.element()))
            }),
            kind => {
                let stored = builder.load(stored_type(ty), self.advance(ty)).set_alignment(4);
                match kind {
                    TypeKind::Pointer => builder.cast(Opcode::AddrSpaceCast, stored, ty),
                    _ => builder.cast(Opcode::BitCast, builder.resize(stored, bits(ty)), ty),
                }
            }
        }
    }

    fn advance(&mut self, scalar: Type) -> Value {
        let place = self.builder.offset(self.start, 4 * self.words);
        self.words += words(scalar);
        place
    }
}

/// The integer as wide as a scalar. Every pointer has 64 bits here.
fn bits(scalar: Type) -> Type {
    scalar.context().int(scalar.int_bits().or(scalar.float_bits()).unwrap_or(64))
}

fn words(scalar: Type) -> u64 {
    bits(scalar).int_bits().expect("an integer").div_ceil(32).into()
}

fn stored_type(scalar: Type) -> Type {
    match scalar.kind() {
        TypeKind::Pointer => scalar.context().pointer(0),
        _ => scalar.context().int(32 * words(scalar) as u32),
    }
}
