//! Interval arithmetic whose bounds are computed at run time, ahead of a loop.

use std::cell::RefCell;
use std::collections::HashMap;

use warpsmith_llvm::{Builder, Opcode, Predicate, Type, Value};

/// Says of a value of `w` bits: if all that this `needs` is true, then the value is congruent modulo
/// `2^w` to some integer from `low` to `high`.
///
/// So sums and products may wrap on the way; only a use of the value as a number, such as a
/// comparison, has to bring the interval [`within`](Arithmetic::within) the type's range.
#[derive(Clone)]
pub struct Interval {
    /// Signed, 64 bits.
    pub low: Value,
    /// Signed, 64 bits.
    pub high: Value,
    /// What is known now of that integer, and so of where the bounds cannot overflow.
    pub limits: Limits,
    pub needs: Vec<Value>,
    /// Whether the value's real range depends on another that varies, as in a triangular nest.
    pub is_loose: bool,
}

/// The least and the greatest.
pub type Limits = (i128, i128);

const I64: Limits = (i64::MIN as i128, i64::MAX as i128);

/// The values of an integer type, as far as 64 signed bits can tell them.
pub fn range_of(ty: Type, signed: bool) -> Limits {
    let bits = ty.int_bits().unwrap_or(64);
    if signed {
        (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    } else {
        (0, I64.1.min((1 << bits) - 1))
    }
}

impl Interval {
    pub fn is_point(&self) -> bool {
        self.low == self.high
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.low.as_i64().filter(|_| self.is_point())
    }

    /// Also takes on what `other` needs.
    pub fn relying_on(mut self, other: &Interval) -> Self {
        self.is_loose |= other.is_loose;
        other.needs.iter().fold(self, |interval, &need| interval.needing(need))
    }

    pub fn needing(mut self, condition: Value) -> Self {
        if condition.as_u64() != Some(1) && !self.needs.contains(&condition) {
            self.needs.push(condition);
        }
        self
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Binary(Opcode),
    Compare(Predicate),
    Extreme(bool),
    Widen,
}

/// Emits the bounds. None of its instructions can trap or yield poison, and none is made twice.
pub struct Arithmetic {
    pub builder: Builder,
    made: RefCell<HashMap<(Operation, Value, Value), Value>>,
}

impl Arithmetic {
    pub fn new(builder: Builder) -> Self {
        Self { builder, made: RefCell::default() }
    }

    fn once(
        &self,
        operation: Operation,
        a: Value,
        b: Value,
        make: impl FnOnce() -> Value,
    ) -> Value {
        *self.made.borrow_mut().entry((operation, a, b)).or_insert_with(make)
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        match (opcode, b.as_i64()) {
            (Opcode::Add | Opcode::Sub, Some(0)) | (Opcode::Mul, Some(1)) => a,
            _ => self.once(Operation::Binary(opcode), a, b, || self.builder.binary(opcode, a, b)),
        }
    }

    pub fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.once(Operation::Compare(predicate), a, b, || self.builder.compare(predicate, a, b))
    }

    /// The greater or the lesser.
    pub fn extreme(&self, greater: bool, a: Value, b: Value) -> Value {
        let predicate = if greater { Predicate::Sgt } else { Predicate::Slt };
        let pick = || self.builder.select(self.builder.compare(predicate, a, b), a, b);
        if a == b { a } else { self.once(Operation::Extreme(greater), a, b, pick) }
    }

    pub fn all(&self, conditions: &[Value]) -> Value {
        let both = conditions.iter().copied().reduce(|a, b| self.binary(Opcode::And, a, b));
        both.unwrap_or(self.builder.context().int(1).constant(1))
    }

    pub fn word(&self, value: i128) -> Value {
        self.builder.context().int(64).constant(value as u64)
    }

    pub fn constants(&self, limits: Limits) -> Interval {
        Interval {
            low: self.word(limits.0),
            high: self.word(limits.1),
            limits,
            needs: Vec::new(),
            is_loose: false,
        }
    }

    pub fn constant(&self, value: i64) -> Interval {
        self.constants((value.into(), value.into()))
    }

    /// An integer or a pointer that is known ahead of the loop. It is frozen, because the loop
    /// might not use it, and then it may be poison.
    pub fn point(&self, value: Value) -> Interval {
        if let Some(constant) = value.as_i64() {
            return self.constant(constant);
        }
        let (signed, word) =
            (value.ty().int_bits().is_none_or(|bits| bits >= 32), self.word(0).ty());
        let opcode = match value.ty().int_bits() {
            None => Opcode::PtrToInt,
            Some(_) if signed => Opcode::SExt,
            Some(_) => Opcode::ZExt,
        };
        let wide = self.once(Operation::Widen, value, value, || {
            self.builder.cast(opcode, self.builder.freeze(value), word)
        });
        Interval { low: wide, high: wide, ..self.constants(range_of(value.ty(), signed)) }
    }

    /// `a`, on condition that it lies within `range`.
    pub fn within(&self, mut a: Interval, range: Limits) -> Interval {
        if a.limits.0 < range.0 {
            let need = self.compare(Predicate::Sge, a.low, self.word(range.0));
            a = a.needing(need);
        }
        if a.limits.1 > range.1 {
            let need = self.compare(Predicate::Sle, a.high, self.word(range.1));
            a = a.needing(need);
        }
        a.limits = (a.limits.0.clamp(range.0, range.1), a.limits.1.clamp(range.0, range.1));
        a
    }

    fn within_bits(&self, a: &Interval, bits: u32) -> Interval {
        self.within(a.clone(), (-(1 << bits), (1 << bits) - 1))
    }

    fn combine(
        &self,
        a: &Interval,
        b: &Interval,
        low: Value,
        high: Value,
        limits: Limits,
    ) -> Interval {
        assert!(
            I64.0 <= limits.0 && limits.1 <= I64.1,
            "operands are narrowed so that nothing overflows"
        );
        Interval { low, high, limits, ..a.clone() }.relying_on(b)
    }

    pub fn add(&self, a: &Interval, b: &Interval) -> Interval {
        let limits = (a.limits.0 + b.limits.0, a.limits.1 + b.limits.1);
        if limits.0 < I64.0 || limits.1 > I64.1 {
            return self.add(&self.within_bits(a, 56), &self.within_bits(b, 56));
        }
        self.combine(
            a,
            b,
            self.binary(Opcode::Add, a.low, b.low),
            self.binary(Opcode::Add, a.high, b.high),
            limits,
        )
    }

    pub fn sub(&self, a: &Interval, b: &Interval) -> Interval {
        let limits = (a.limits.0 - b.limits.1, a.limits.1 - b.limits.0);
        if limits.0 < I64.0 || limits.1 > I64.1 {
            return self.sub(&self.within_bits(a, 56), &self.within_bits(b, 56));
        }
        self.combine(
            a,
            b,
            self.binary(Opcode::Sub, a.low, b.high),
            self.binary(Opcode::Sub, a.high, b.low),
            limits,
        )
    }

    pub fn mul(&self, a: &Interval, b: &Interval) -> Interval {
        let bits = |x: &Interval| 128 - (!x.limits.0).max(x.limits.1).max(0).leading_zeros();
        if bits(a) + bits(b) > 62 {
            let for_a = bits(a).min(31.max(62u32.saturating_sub(bits(b))));
            return self.mul(&self.within_bits(a, for_a), &self.within_bits(b, 62 - for_a));
        }
        let corners = [a.limits.0, a.limits.1].map(|x| [x * b.limits.0, x * b.limits.1]).concat();
        let limits = corners
            .iter()
            .fold((i128::MAX, i128::MIN), |(least, most), &c| (least.min(c), most.max(c)));
        let product = |x, y| self.binary(Opcode::Mul, x, y);
        let (low, high) = match (a.limits.0 >= 0, b.limits.0 >= 0) {
            (true, true) => (product(a.low, b.low), product(a.high, b.high)),
            (true, _) if a.is_point() => (product(b.low, a.low), product(b.high, a.low)),
            (_, true) if b.is_point() => (product(a.low, b.low), product(a.high, b.low)),
            _ => {
                let mut corners =
                    [a.low, a.high].map(|x| [product(x, b.low), product(x, b.high)]).concat();
                corners.dedup();
                corners.truncate(if a.is_point() { 2 } else { 4 });
                let extreme = |greater| {
                    corners[1..].iter().fold(corners[0], |x, &y| self.extreme(greater, x, y))
                };
                (extreme(false), extreme(true))
            }
        };
        self.combine(a, b, low, high, limits)
    }

    /// `a / b`, for `a` not negative and `b` positive.
    pub fn divide(&self, a: &Interval, b: &Interval) -> Interval {
        let (a, b) = (self.within(a.clone(), (0, I64.1)), self.within(b.clone(), (1, I64.1)));
        let quotient = |x, y| self.binary(Opcode::UDiv, x, self.extreme(true, y, self.word(1)));
        let limits = (a.limits.0 / b.limits.1, a.limits.1 / b.limits.0);
        self.combine(&a, &b, quotient(a.low, b.high), quotient(a.high, b.low), limits)
    }

    /// `a` shifted right, which rounds down.
    pub fn shift_right(&self, a: Interval, bits: u32) -> Interval {
        let shift = |x| self.binary(Opcode::AShr, x, self.word(bits.into()));
        Interval {
            low: shift(a.low),
            high: shift(a.high),
            limits: (a.limits.0 >> bits, a.limits.1 >> bits),
            ..a
        }
    }

    /// The interval of the greater or the lesser of two values.
    pub fn pick(&self, greater: bool, a: &Interval, b: &Interval) -> Interval {
        let pick = if greater { i128::max } else { i128::min };
        let limits = (pick(a.limits.0, b.limits.0), pick(a.limits.1, b.limits.1));
        self.combine(
            a,
            b,
            self.extreme(greater, a.low, b.low),
            self.extreme(greater, a.high, b.high),
            limits,
        )
    }

    /// From the bottom of `a` to the top of `b`.
    pub fn span(&self, a: &Interval, b: &Interval) -> Interval {
        self.combine(a, b, a.low, b.high, (a.limits.0, b.limits.1.max(a.limits.0)))
    }

    /// The interval of a value that is one or the other.
    pub fn union(&self, a: &Interval, b: &Interval) -> Interval {
        self.span(&self.pick(false, a, b), &self.pick(true, a, b))
    }

    /// An interval for a value from zero to `cap`, both unsigned, that is also no more than some
    /// value of type `ty` in `a`. It needs nothing of `a`, and uses it only where it is valid.
    /// Second comes a lower bound for the value in `a`.
    pub fn capped(&self, a: Option<Interval>, ty: Type, cap: &Interval) -> (Interval, Value) {
        let (zero, mut result) = (self.word(0), self.span(&self.constant(0), cap));
        let Some(a) = a.map(|a| self.within(a, range_of(ty, false))) else { return (result, zero) };
        let is_valid = self.all(&a.needs);
        result.high =
            self.builder.select(is_valid, self.extreme(false, a.high, cap.high), cap.high);
        result.is_loose |= a.is_loose;
        (result, self.builder.select(is_valid, a.low, zero))
    }
}
