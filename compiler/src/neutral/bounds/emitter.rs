//! Emits the instructions that work out bounds ahead of a loop.

use std::cell::RefCell;
use std::collections::HashMap;

use warpsmith_llvm::{Builder, Opcode, Predicate, Value};

use crate::rules::Widths;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Binary(Opcode),
    Compare(Predicate),
    Extreme(Predicate),
    Extend,
}

/// None of its instructions can yield poison, and none is made twice. So two bounds that are
/// computed alike are the same value.
pub struct Emitter {
    pub builder: Builder,
    pub widths: Widths,
    made: RefCell<HashMap<(Key, Value, Value), Value>>,
}

impl Emitter {
    pub fn new(builder: Builder, widths: Widths) -> Self {
        Self { builder, widths, made: RefCell::default() }
    }

    fn once(&self, key: Key, a: Value, b: Value, make: impl FnOnce() -> Value) -> Value {
        *self.made.borrow_mut().entry((key, a, b)).or_insert_with(make)
    }

    pub fn word(&self, value: i128) -> Value {
        self.builder.context().int(self.widths.word).constant(value as u64)
    }

    pub fn truth(&self, holds: bool) -> Value {
        self.builder.context().int(1).constant(holds.into())
    }

    /// `value` as a word. It is frozen, because the loop might not use it, and then it may be poison.
    pub fn extend(&self, opcode: Opcode, value: Value) -> Value {
        let cast = || self.builder.cast(opcode, self.builder.freeze(value), self.word(0).ty());
        self.once(Key::Extend, value, value, cast)
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        match (opcode, b.as_i64()) {
            (Opcode::Add | Opcode::Sub, Some(0)) | (Opcode::Mul, Some(1)) => a,
            _ => self.once(Key::Binary(opcode), a, b, || self.builder.binary(opcode, a, b)),
        }
    }

    pub fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.once(Key::Compare(predicate), a, b, || self.builder.compare(predicate, a, b))
    }

    pub fn max(&self, a: Value, b: Value) -> Value {
        self.extreme(Predicate::Sgt, a, b)
    }

    pub fn min(&self, a: Value, b: Value) -> Value {
        self.extreme(Predicate::Slt, a, b)
    }

    fn extreme(&self, keeps_a: Predicate, a: Value, b: Value) -> Value {
        let pick = || self.builder.select(self.builder.compare(keeps_a, a, b), a, b);
        if a == b { a } else { self.once(Key::Extreme(keeps_a), a, b, pick) }
    }

    pub fn all(&self, conditions: &[Value]) -> Value {
        let both = conditions.iter().copied().reduce(|a, b| self.binary(Opcode::And, a, b));
        both.unwrap_or(self.truth(true))
    }
}
