//! The range of an instruction's result, from those of its operands.

use warpsmith_llvm::{Opcode, Predicate, Value};

use super::range::Range;
use super::ranges::{Ranges, bits};
use crate::ir::arithmetic::{Arithmetic, arithmetic};
use crate::ir::conditions::{Condition, comparisons};
use crate::rules::{Rule, rules};

rules! {
    /// The instructions whose results have a range.
    Defined {
        /// What is left of a value without a part of it, or without something that is no greater.
        Rest,
        /// A sum, a difference, a product or a shift to the left.
        Arithmetic,
        ShiftRight,
        Quotient,
        Remainder,
        /// An `and` that keeps the low bits of values that agree in the others.
        LowBits,
        /// Any other `and`, an `or` or a `xor`.
        Bits,
        Cast,
        Select,
        /// A minimum or a maximum.
        Extreme,
        SaturatingDifference,
        Magnitude,
        /// A phi where arms meet.
        Join,
        /// A phi that every turn keeps narrow.
        Invariant,
        /// A phi that steps towards its loop's limit.
        Counter,
        /// A phi that steps as often as such a counter does.
        Follower,
        /// A phi that goes round again only while it is below a limit.
        Tested,
        /// An index or a size of the launch.
        Index,
    }
}

impl Ranges<'_> {
    pub(super) fn define(&self, value: Value) -> Option<Range> {
        use Arithmetic::*;
        use Opcode::*;
        let (width, kind) = (bits(value).filter(|&bits| bits > 1)?, arithmetic(value));
        let signed = |index| self.of(value.operand(index));
        let unsigned = |index| signed(index).as_unsigned(width);
        let shift = || Some(signed(1)).filter(|by| by.is_natural() && by.most < width.into());
        let range = Defined::first(|rule| match (rule, kind) {
            (Defined::Rest, Instruction(Sub)) if signed(0).is_natural() => {
                let [whole, part] = [0, 1].map(|index| value.operand(index));
                let is_part = matches!(arithmetic(part), Instruction(LShr | UDiv))
                    && part.operand(0) == whole;
                let least = (signed(0).least - signed(1).most).max(0);
                (is_part || self.ceiling(part) == Some(whole))
                    .then(|| Range::new(least, signed(0).most - signed(1).least.max(0)))
            }
            (Defined::Arithmetic, Instruction(opcode @ (Add | Sub | Mul | Shl))) => {
                let (a, b) = match opcode {
                    Shl => (signed(0), shift().map(|by| Range::new(1 << by.least, 1 << by.most))?),
                    _ => (signed(0), signed(1)),
                };
                let exact = match opcode {
                    Add => Range::new(a.least + b.least, a.most + b.most),
                    Sub => Range::new(a.least - b.most, a.most - b.least),
                    _ => {
                        Range::around([a.least, a.most].map(|x| [x * b.least, x * b.most]).concat())
                    }
                };
                let all = Range::signed(width);
                Some(match value.opcode() {
                    Or => exact,
                    Sub if value.has_no_unsigned_wrap() && a.is_natural() => {
                        Range::new(0, a.most).and(exact)
                    }
                    _ if value.has_no_signed_wrap() => all.and(exact),
                    _ => exact,
                })
            }
            (Defined::ShiftRight, Instruction(opcode @ (LShr | AShr))) => {
                let a = if opcode == LShr { unsigned(0) } else { signed(0) };
                let by = shift().unwrap_or(Range::new(0, (width - 1).into()));
                Some(Range::around(
                    [a.least, a.most].map(|x| [x >> by.least, x >> by.most]).concat(),
                ))
            }
            (Defined::Quotient, Instruction(UDiv)) => {
                Some(Range::new(0, unsigned(0).most / unsigned(1).least.max(1)))
            }
            (Defined::Quotient, Instruction(SDiv)) if signed(1).is_natural() => {
                Some(signed(0).or(Range::around([0])))
            }
            (Defined::Remainder, Instruction(URem)) => {
                Some(Range::new(0, unsigned(0).most.min(unsigned(1).most.max(1) - 1)))
            }
            (Defined::Remainder, Instruction(SRem)) => {
                let most = signed(1).magnitude().max(1) - 1;
                Some(Range::new(-most, most).and(signed(0).or(Range::around([0]))))
            }
            (Defined::LowBits, Instruction(And)) => {
                let (a, mask) = (unsigned(0), i128::from(value.operand(1).as_u64()?));
                (mask & (mask + 1) == 0 && a.least & !mask == a.most & !mask)
                    .then(|| Range::new(a.least & mask, a.most & mask))
            }
            (Defined::Bits, Instruction(And)) => {
                Some(Range::new(0, unsigned(0).most.min(unsigned(1).most)))
            }
            (Defined::Bits, Instruction(Xor)) if value.operand(1).as_i64() == Some(-1) => {
                Some(Range::new(!signed(0).most, !signed(0).least))
            }
            (Defined::Bits, Instruction(Or | Xor)) => {
                let both = signed(0).or(signed(1));
                let used = 128 - both.most.max(!both.least).max(0).leading_zeros();
                Some(if both.is_natural() {
                    Range::unsigned(used)
                } else {
                    Range::signed(used + 1)
                })
            }
            (Defined::Cast, Instruction(ZExt)) => {
                Some(signed(0).as_unsigned(bits(value.operand(0))?))
            }
            (Defined::Cast, Instruction(SExt | Trunc)) => bits(value.operand(0)).map(|_| signed(0)),
            (Defined::Select, Instruction(Select)) => {
                let arm = |index, holds| {
                    let (arm, parts) = (
                        value.operand(index),
                        Condition { value: value.operand(0), holds }.parts(),
                    );
                    let tests = comparisons(&parts).filter(|test| test.left == arm);
                    tests.filter_map(|test| self.given(test)).fold(self.of(arm), Range::and)
                };
                Some(arm(1, true).or(arm(2, false)))
            }
            (Defined::Extreme, MinUnsigned | MaxUnsigned | MinSigned | MaxSigned) => {
                let is_signed = matches!(kind, MinSigned | MaxSigned);
                let [a, b] = [0, 1].map(|i| if is_signed { signed(i) } else { unsigned(i) });
                let pick =
                    if matches!(kind, MinSigned | MinUnsigned) { i128::min } else { i128::max };
                Some(Range::new(pick(a.least, b.least), pick(a.most, b.most)))
            }
            (Defined::SaturatingDifference, SaturatingSub) => {
                Some(Range::new(0, (unsigned(0).most - unsigned(1).least).max(0)))
            }
            (Defined::Magnitude, Magnitude) => Some(Range::new(0, signed(0).magnitude())),
            (Defined::Join, Instruction(Phi)) => {
                let &(range, edges) = self.inputs.get(&value)?;
                (edges == value.operands().len()).then_some(range)
            }
            (Defined::Invariant, Instruction(Phi)) => self.invariants.get(&value).copied(),
            (Defined::Counter, Instruction(Phi)) => self.counted(value),
            (Defined::Follower, Instruction(Phi)) => {
                let (&(step, leader), &(start, _)) =
                    (self.followers.get(&value)?, self.inputs.get(&value)?);
                let (span, pace) = (self.counted(leader)?, self.counters[&leader].0.step);
                let way = (span.most - span.least) / i128::from(pace).abs() * i128::from(step);
                Some(Range::new(start.least + way.min(0), start.most + way.max(0)))
                    .filter(|range| range.is_within(Range::signed(width)))
            }
            (Defined::Tested, Instruction(Phi)) => {
                let (limit, &(start, _)) =
                    (self.of(*self.limits.get(&value)?), self.inputs.get(&value)?);
                limit.is_natural().then(|| start.or(Range::new(0, limit.most.max(1) - 1)))
            }
            (Defined::Index, Instruction(Call)) => {
                Some(Range::new(0, (self.index_bound)(value)?.into()))
            }
            _ => None,
        });
        range.map(|range| range.wrapped(width))
    }

    /// The range of a counter that never wraps, since it stops at its limit.
    fn counted(&self, phi: Value) -> Option<Range> {
        let (&(counter, test), &(start, _)) = (self.counters.get(&phi)?, self.inputs.get(&phi)?);
        let (limit, step) = (self.of(test.right), i128::from(counter.step));
        // How far the tested value is ahead of the phi.
        let ahead = if test.left == phi { 0 } else { step };
        let is_fixed = start.least == start.most && limit.least == limit.most;
        let distance = limit.least - start.least - ahead;
        let gap = match (test.order(), step) {
            (Some((rises, gap)), _) if rises == (step > 0) => gap.into(),
            _ if test.predicate != Predicate::Ne => return None,
            (_, 1) if start.most + ahead <= limit.least => 1,
            (_, -1) if start.least + ahead >= limit.most => 1,
            _ if is_fixed && distance % step == 0 && distance / step >= 0 => step.abs(),
            _ => return None,
        };
        let range = match step > 0 {
            true => Range::new(start.least, start.most.max(limit.most - gap - ahead + step)),
            false => Range::new(start.least.min(limit.least + gap - ahead + step), start.most),
        };
        let tested = Range::new(range.least + ahead, range.most + ahead);
        let is_unsigned = test.order().is_some() && !test.is_signed();
        let is_plain = !is_unsigned || (tested.is_natural() && limit.is_natural());
        (is_plain && range.or(tested).is_within(Range::signed(bits(phi)?))).then_some(range)
    }

    /// The start, the limit and the step of a counter that is known to lie between them.
    pub fn ends(&self, phi: Value) -> Option<(Value, Value, i64)> {
        let (counter, test) = self.counters.get(&phi)?;
        self.counted(phi).map(|_| (counter.start, test.right, counter.step))
    }
}
