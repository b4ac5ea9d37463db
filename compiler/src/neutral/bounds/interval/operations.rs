//! All the ways to make an interval from others.

use warpsmith_llvm::{Opcode, Predicate, Value};

use super::{Emitter, Interval, Limits, signed_range};
use crate::rules::rules;

rules! {
    /// What is made of an integer `n` in one interval and `m` in another. "Given" names what the
    /// result's needs then imply.
    Operation {
        /// `n + m`.
        Sum,
        /// `n - m`.
        Difference,
        /// `n * m`.
        Product,
        /// `n / m`, given that `n >= 0` and `m > 0`.
        Quotient,
        /// `n >> m`, for a constant `m`.
        Shifted,
        /// The greater.
        Maximum,
        /// The lesser.
        Minimum,
        /// `n` or `m`, either of which may never be computed.
        Union,
        /// `n`, as an interval that is not empty even if `n` is never computed.
        Settled,
        /// Anything from `n` to `m`.
        Between,
        /// `n`, where it is at most `m`.
        AtMost,
        /// `n`, where it is at least `m`.
        AtLeast,
        /// `n`, where it is not `m`.
        Except,
        /// Anything from 0 to the lesser. Like the next two, it needs nothing of `n` but that it is
        /// not negative, and uses its interval only where that is valid.
        UpToBoth,
        /// `n`, where it is at most `m`.
        UnsignedAtMost,
        /// The lesser, given that `m >= 0`.
        UnsignedMinimum,
        /// `n`, given that it is within the limits of `m`.
        Within,
        /// `n`, given that `n < m`.
        Less,
        /// `n`, given that `n <= m`.
        LessOrEqual,
        /// `n`, given that it is not negative, and less than `m` read as an unsigned word.
        UnsignedLess,
        /// The same, or equal.
        UnsignedLessOrEqual,
        /// `n`, given that `n != m`.
        Unequal,
        /// `n`, given that it is a multiple of `m`, a constant power of two.
        Multiple,
    }
}

impl Emitter {
    pub fn apply(&self, operation: Operation, a: &Interval, b: &Interval) -> Interval {
        use Operation::*;
        let given = |condition| a.clone().relying_on(b).needing(condition);
        let ordered = |predicate| given(self.compare(predicate, a.high, b.low));
        let (least, most) = (a.limits.0.min(b.limits.0), a.limits.1.max(b.limits.1));
        let (floor, ceiling) = (a.limits.0.max(b.limits.0), a.limits.1.min(b.limits.1));
        match operation {
            Sum | Difference => self.sum(operation == Difference, a, b),
            Product => self.product(a, b),
            Quotient => self.quotient(a, b),
            Shifted => match b.as_constant() {
                Some(by) if (0..self.widths.word.into()).contains(&by) => {
                    let [low, high] = [a.low, a.high].map(|x| self.binary(Opcode::AShr, x, b.low));
                    combine(a, b, low, high, (a.limits.0 >> by, a.limits.1 >> by))
                }
                _ => self.unknown(),
            },
            Maximum => {
                combine(a, b, self.max(a.low, b.low), self.max(a.high, b.high), (floor, most))
            }
            Minimum => {
                combine(a, b, self.min(a.low, b.low), self.min(a.high, b.high), (least, ceiling))
            }
            Union => {
                let (low, high) = (self.min(a.low, b.low), self.max(a.high, b.high));
                let mut both = combine(a, b, low, high, (least, most));
                // The arbitrary bounds of an empty one must not carry the other past its limits.
                if both.may_be_empty {
                    both.low = self.max(low, self.word(least));
                    both.high = self.min(high, self.word(most));
                }
                Interval { may_be_empty: a.may_be_empty && b.may_be_empty, ..both }
            }
            Settled if a.may_be_empty => {
                let (least, most) = (self.word(a.limits.0), self.word(a.limits.1));
                let low = self.min(self.max(a.low, least), most);
                let high = self.min(self.max(a.high, low), most);
                Interval { low, high, may_be_empty: false, ..a.clone() }
            }
            Settled => a.clone(),
            Between => part(a, b, a.low, b.high, (a.limits.0, b.limits.1)),
            AtMost => part(a, b, a.low, self.min(a.high, b.high), (a.limits.0, ceiling)),
            AtLeast => part(a, b, self.max(a.low, b.low), a.high, (floor, a.limits.1)),
            Except if b.is_point() => {
                let at = |end: Value| {
                    self.builder.resize(self.compare(Predicate::Eq, end, b.low), end.ty())
                };
                let low = self.binary(Opcode::Add, a.low, at(a.low));
                part(a, b, low, self.binary(Opcode::Sub, a.high, at(a.high)), a.limits)
            }
            Except => a.clone(),
            UpToBoth => self.capped(a, b).0,
            UnsignedAtMost => {
                let (capped, low) = self.capped(a, b);
                Interval { low, ..capped }
            }
            UnsignedMinimum => {
                let b = self.not_negative(b);
                let (capped, low) = self.capped(a, &b);
                Interval { low: self.min(low, b.low), ..capped }
            }
            Within => self.restrict(a.clone(), b.limits),
            Less => ordered(Predicate::Slt),
            LessOrEqual => ordered(Predicate::Sle),
            UnsignedLess | UnsignedLessOrEqual => {
                let predicate =
                    if operation == UnsignedLess { Predicate::Ult } else { Predicate::Ule };
                // A range of signed words need not be one of unsigned words.
                let b = if b.is_point() { b.clone() } else { self.not_negative(b) };
                self.not_negative(a).relying_on(&b).needing(self.compare(predicate, a.high, b.low))
            }
            Unequal => {
                let below = self.compare(Predicate::Slt, a.high, b.low);
                given(self.binary(Opcode::Or, below, self.compare(Predicate::Sgt, a.low, b.high)))
            }
            Multiple => match b.as_constant() {
                Some(1) => given(self.truth(true)),
                Some(of @ 2..) if of.count_ones() == 1 && a.is_point() => {
                    let rest = self.binary(Opcode::And, a.low, self.word((of - 1).into()));
                    given(self.compare(Predicate::Eq, rest, self.word(0)))
                }
                _ => self.unknown(),
            },
        }
    }

    fn restrict(&self, mut a: Interval, (least, most): Limits) -> Interval {
        if a.limits.0 < least {
            let need = self.compare(Predicate::Sge, a.low, self.word(least));
            a = a.needing(need);
        }
        if a.limits.1 > most {
            let need = self.compare(Predicate::Sle, a.high, self.word(most));
            a = a.needing(need);
        }
        Interval { limits: (a.limits.0.clamp(least, most), a.limits.1.clamp(least, most)), ..a }
    }

    fn not_negative(&self, a: &Interval) -> Interval {
        self.restrict(a.clone(), (0, self.full().1))
    }

    /// `a`, on condition that it has at most so many bits beside its sign.
    fn within_bits(&self, a: &Interval, bits: u32) -> Interval {
        self.restrict(a.clone(), signed_range(bits + 1))
    }

    fn sum(&self, subtracts: bool, a: &Interval, b: &Interval) -> Interval {
        let (opcode, ends, limits) = match subtracts {
            true => {
                (Opcode::Sub, [b.high, b.low], (a.limits.0 - b.limits.1, a.limits.1 - b.limits.0))
            }
            false => {
                (Opcode::Add, [b.low, b.high], (a.limits.0 + b.limits.0, a.limits.1 + b.limits.1))
            }
        };
        if limits.0 < self.full().0 || limits.1 > self.full().1 {
            // With room to spare, so that the sums that follow need no test of their own.
            let bits = self.widths.word - (self.widths.word / 8).max(2);
            return self.sum(subtracts, &self.within_bits(a, bits), &self.within_bits(b, bits));
        }
        combine(
            a,
            b,
            self.binary(opcode, a.low, ends[0]),
            self.binary(opcode, a.high, ends[1]),
            limits,
        )
    }

    fn product(&self, a: &Interval, b: &Interval) -> Interval {
        let bits = |x: &Interval| 128 - (!x.limits.0).max(x.limits.1).max(0).leading_zeros();
        let room = self.widths.word - 2;
        if bits(a) + bits(b) > room {
            let for_a = bits(a).min((room / 2).max(room.saturating_sub(bits(b))));
            return self.product(&self.within_bits(a, for_a), &self.within_bits(b, room - for_a));
        }
        let corners = [a.limits.0, a.limits.1].map(|x| [x * b.limits.0, x * b.limits.1]).concat();
        let limits = corners
            .iter()
            .fold((i128::MAX, i128::MIN), |(least, most), &c| (least.min(c), most.max(c)));
        let times = |x, y| self.binary(Opcode::Mul, x, y);
        let (low, high) = match (a.limits.0 >= 0, b.limits.0 >= 0) {
            (true, true) => (times(a.low, b.low), times(a.high, b.high)),
            (true, _) if a.is_point() => (times(b.low, a.low), times(b.high, a.low)),
            (_, true) if b.is_point() => (times(a.low, b.low), times(a.high, b.low)),
            _ => {
                let mut corners =
                    [a.low, a.high].map(|x| [times(x, b.low), times(x, b.high)]).concat();
                corners.truncate(if a.is_point() { 2 } else { 4 });
                corners.dedup();
                let ends = |(low, high), &corner| (self.min(low, corner), self.max(high, corner));
                corners[1..].iter().fold((corners[0], corners[0]), ends)
            }
        };
        combine(a, b, low, high, limits)
    }

    fn quotient(&self, a: &Interval, b: &Interval) -> Interval {
        let (a, b) = (self.not_negative(a), self.restrict(b.clone(), (1, self.full().1)));
        // The bounds are computed even if the needs fail, and must not trap then.
        let divide = |x, y| self.binary(Opcode::UDiv, x, self.max(y, self.word(1)));
        let limits = (a.limits.0 / b.limits.1, a.limits.1 / b.limits.0);
        combine(&a, &b, divide(a.low, b.high), divide(a.high, b.low), limits)
    }

    /// From zero to the top of `cap`, or of `a` where that is valid; and a lower bound for `a`.
    fn capped(&self, a: &Interval, cap: &Interval) -> (Interval, Value) {
        let (a, zero) = (self.not_negative(a), self.word(0));
        let mut result = part(cap, cap, zero, cap.high, (0, cap.limits.1));
        if a.needs.contains(&self.truth(false)) {
            return (result, zero);
        }
        let is_valid = self.all(&a.needs);
        result.high = self.builder.select(is_valid, self.min(a.high, cap.high), cap.high);
        result.is_loose |= a.is_loose;
        (result, self.builder.select(is_valid, a.low, zero))
    }
}

/// The interval of a value that is computed whenever both operands are.
fn combine(a: &Interval, b: &Interval, low: Value, high: Value, limits: Limits) -> Interval {
    let may_be_empty = a.may_be_empty || b.may_be_empty;
    Interval { low, high, limits, may_be_empty, ..a.clone() }.relying_on(b)
}

/// The interval of a value that is computed only if some condition holds too.
fn part(a: &Interval, b: &Interval, low: Value, high: Value, limits: Limits) -> Interval {
    Interval { may_be_empty: true, ..combine(a, b, low, high, (limits.0, limits.1.max(limits.0))) }
}
