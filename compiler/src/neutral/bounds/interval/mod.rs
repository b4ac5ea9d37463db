//! Interval arithmetic whose bounds are computed at run time, ahead of a loop.
//!
//! An interval's fields are private, so every new one is a constant, a point, or the result of an
//! [`Operation`].

mod operations;

pub use operations::Operation;
use warpsmith_llvm::{Opcode, Type, Value};

use super::emitter::Emitter;

/// Says of a value of `w` bits: if all its `needs` are true, then each time that the value is
/// computed it is congruent modulo `2^w` to an integer `n`, and `limits.0 <= low <= n <= high <=
/// limits.1`.
///
/// So sums and products may wrap on the way; only a use of the value as a number, such as a
/// comparison, has to bring the interval [`within`](Emitter::within) the type's range.
#[derive(Clone)]
pub struct Interval {
    /// A signed word.
    low: Value,
    /// A signed word.
    high: Value,
    /// What is known now, and so where the bounds cannot overflow.
    limits: Limits,
    needs: Vec<Value>,
    /// Whether the value may never be computed, as in an arm that is never taken. Its bounds are then
    /// arbitrary. Without this, they keep their order and their limits in any case.
    may_be_empty: bool,
    /// Whether the value's real range depends on another that varies, as in a triangular nest.
    is_loose: bool,
}

/// The least and the greatest.
pub type Limits = (i128, i128);

/// The values of a signed integer of so many bits.
pub fn signed_range(bits: u32) -> Limits {
    (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
}

impl Interval {
    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn needs(&self) -> &[Value] {
        &self.needs
    }

    pub fn is_point(&self) -> bool {
        self.low == self.high
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.low.as_i64().filter(|_| self.is_point())
    }

    pub fn is_loose(&self) -> bool {
        self.is_loose
    }

    pub fn loose(self) -> Self {
        Self { is_loose: true, ..self }
    }

    /// Also takes on what `other` needs.
    pub fn relying_on(mut self, other: &Interval) -> Self {
        self.is_loose |= other.is_loose;
        other.needs.iter().fold(self, |interval, &need| interval.needing(need))
    }

    fn needing(mut self, condition: Value) -> Self {
        if condition.as_u64() != Some(1) && !self.needs.contains(&condition) {
            self.needs.push(condition);
        }
        self
    }
}

impl Emitter {
    /// The values of an integer or pointer type, as far as a signed word can tell them.
    pub fn range_of(&self, ty: Type, signed: bool) -> Limits {
        let bits = ty.int_bits().unwrap_or(self.widths.word);
        if signed { signed_range(bits) } else { (0, self.full().1.min((1 << bits) - 1)) }
    }

    /// The values of a signed word.
    pub fn full(&self) -> Limits {
        signed_range(self.widths.word)
    }

    pub fn constants(&self, limits: Limits) -> Interval {
        let full = self.full();
        assert!(full.0 <= limits.0 && limits.0 <= limits.1 && limits.1 <= full.1);
        let (low, high) = (self.word(limits.0), self.word(limits.1));
        Interval { low, high, limits, needs: Vec::new(), may_be_empty: false, is_loose: false }
    }

    /// `value`, wrapped into a word.
    pub fn constant(&self, value: i64) -> Interval {
        let spare = 64 - self.widths.word;
        let wrapped = (value << spare >> spare).into();
        self.constants((wrapped, wrapped))
    }

    /// An integer or a pointer that is known ahead of the loop.
    pub fn point(&self, value: Value) -> Interval {
        if let Some(constant) = value.as_i64() {
            return self.constant(constant);
        }
        let signed = value.ty().int_bits().is_none_or(|bits| bits >= self.widths.narrow);
        let opcode = match value.ty().int_bits() {
            None => Opcode::PtrToInt,
            Some(_) if signed => Opcode::SExt,
            Some(_) => Opcode::ZExt,
        };
        let wide = self.extend(opcode, value);
        Interval { low: wide, high: wide, ..self.constants(self.range_of(value.ty(), signed)) }
    }

    /// Says nothing, since its needs never hold.
    pub fn unknown(&self) -> Interval {
        self.constant(0).needing(self.truth(false))
    }

    /// `a`, on condition that it lies within `range`.
    pub fn within(&self, a: &Interval, range: Limits) -> Interval {
        self.apply(Operation::Within, a, &self.constants(range))
    }
}

#[cfg(test)]
impl Interval {
    /// Any interval at all, for the operations to be checked on.
    pub fn from_parts(bounds: [Value; 2], limits: Limits, need: Value, may_be_empty: bool) -> Self {
        let [low, high] = bounds;
        Self { low, high, limits, needs: vec![need], may_be_empty, is_loose: false }
    }

    /// Its bounds, and whether it may be empty.
    pub fn parts(&self) -> ([Value; 2], bool) {
        ([self.low, self.high], self.may_be_empty)
    }
}
