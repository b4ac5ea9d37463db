//! The interval of an instruction's result, from those of its operands.

use warpsmith_llvm::{Opcode, Value};

use super::interval::{Interval, Operation};
use super::prover::Prover;
use crate::ir::arithmetic::{Arithmetic, arithmetic};
use crate::ir::conditions::Condition;
use crate::rules::{Rule, rules};

rules! {
    /// The instructions whose results have an interval.
    Definition {
        Sum,
        Difference,
        Product,
        Complement,
        ShiftLeft,
        ShiftRight,
        Quotient,
        Remainder,
        Truncation,
        /// A truth as 0 and 1, or as 0 and -1.
        Flag,
        Extension,
        /// A byte of a hash, which is likely to take every value. One that was only loaded may
        /// well index a shorter table.
        Digit,
        /// An `and` that clears low bits.
        RoundDown,
        /// Any other `and`.
        Mask,
        Select,
        /// A phi that a loop carries.
        Carried,
        /// A phi where arms meet.
        Join,
        UnsignedMinimum,
        /// The other minima and maxima.
        Extreme,
        SaturatingDifference,
    }
}

impl Prover<'_> {
    pub fn by_definition(&mut self, value: Value, known: &[Condition]) -> Option<Interval> {
        let kind = arithmetic(value);
        Definition::first(|rule| self.defined(rule, value, kind, known))
    }

    fn defined(
        &mut self,
        rule: Definition,
        value: Value,
        kind: Arithmetic,
        known: &[Condition],
    ) -> Option<Interval> {
        use Arithmetic::{Instruction, MaxSigned, MaxUnsigned, MinSigned, MinUnsigned};
        let operand = |index| value.operand(index);
        let is_flag = || operand(0).ty().int_bits() == Some(1);
        let most = value.ty().int_bits().unwrap_or(0).min(self.math.widths.word - 2);
        let shift = || operand(1).as_u64().filter(|&by| by < most.into()).map(|by| by as i64);
        Some(match (rule, kind) {
            (Definition::Sum, Instruction(Opcode::Add)) => {
                self.wrapping(Operation::Sum, value, known)?
            }
            (Definition::Difference, Instruction(Opcode::Sub)) => {
                self.wrapping(Operation::Difference, value, known)?
            }
            (Definition::Product, Instruction(Opcode::Mul)) => {
                self.wrapping(Operation::Product, value, known)?
            }
            (Definition::Complement, Instruction(Opcode::Xor))
                if operand(1).as_i64() == Some(-1) =>
            {
                let a = self.interval(operand(0), known)?;
                self.math.apply(Operation::Difference, &self.math.constant(-1), &a)
            }
            (Definition::ShiftLeft, Instruction(Opcode::Shl)) => {
                let (by, a) = (shift()?, self.interval(operand(0), known)?);
                self.math.apply(Operation::Product, &a, &self.math.constant(1 << by))
            }
            (Definition::ShiftRight, Instruction(opcode @ (Opcode::LShr | Opcode::AShr))) => {
                let (by, a) = (shift()?, self.number(operand(0), opcode == Opcode::AShr, known)?);
                self.math.apply(Operation::Shifted, &a, &self.math.constant(by))
            }
            (Definition::Quotient, Instruction(Opcode::UDiv)) => {
                self.exact(Operation::Quotient, value, false, known)?
            }
            (Definition::Remainder, Instruction(Opcode::URem)) => {
                let (a, b) =
                    (self.interval(operand(0), known), self.number(operand(1), false, known)?);
                let cap = self.math.apply(Operation::Difference, &b, &self.math.constant(1));
                self.capped(Operation::UpToBoth, value, a, &cap)
            }
            (Definition::Truncation, Instruction(Opcode::Trunc)) => {
                self.interval(operand(0), known)?
            }
            (Definition::Flag, Instruction(Opcode::ZExt)) if is_flag() => {
                self.math.constants((0, 1))
            }
            (Definition::Flag, Instruction(Opcode::SExt)) if is_flag() => {
                self.math.constants((-1, 0))
            }
            (Definition::Extension, Instruction(opcode @ (Opcode::ZExt | Opcode::SExt))) => {
                self.number(operand(0), opcode == Opcode::SExt, known)?
            }
            (Definition::Digit, Instruction(Opcode::ZExt))
                if matches!(operand(0).opcode(), Opcode::Trunc | Opcode::Xor)
                    && operand(0).ty().int_bits()? <= 8 =>
            {
                self.math.constants(self.math.range_of(operand(0).ty(), false)).loose()
            }
            (Definition::RoundDown, Instruction(Opcode::And)) => {
                let (by, a) = (self.cleared_bits(value)?, self.interval(operand(0), known)?);
                let multiples = self.math.apply(Operation::Shifted, &a, &self.math.constant(by));
                self.math.apply(Operation::Product, &multiples, &self.math.constant(1 << by))
            }
            (Definition::Mask, Instruction(Opcode::And)) if self.cleared_bits(value).is_none() => {
                let (masked, mask) = self.fixed_last(value);
                let a = self.interval(masked, known);
                // LLVM writes a trip through `u32` as a mask, which tells nothing about an unknown value.
                let is_wide = |mask: u64| mask >= (1 << self.math.widths.narrow.div_ceil(2)) - 1;
                if a.is_none() && mask.as_u64().is_some_and(is_wide) {
                    return None;
                }
                let cap = self.number(mask, false, known)?;
                self.capped(Operation::UpToBoth, value, a, &cap)
            }
            (Definition::Select, Instruction(Opcode::Select)) => {
                let arms = [(1, true), (2, false)].map(|(index, holds)| {
                    let chosen = Condition { value: operand(0), holds }.parts();
                    (operand(index), [known, &chosen].concat())
                });
                self.union(arms)?
            }
            (Definition::Carried, Instruction(Opcode::Phi)) => {
                self.induction(value, self.loop_carrying(value)?)?
            }
            (Definition::Join, Instruction(Opcode::Phi)) if self.loop_carrying(value).is_none() => {
                let (branches, top) = (self.branches, self.outer.header);
                let arms = value.incoming().into_iter();
                self.union(
                    arms.map(|(arm, from)| (arm, branches.on_edge(from, value.block(), top))),
                )?
            }
            (Definition::UnsignedMinimum, MinUnsigned) => {
                let (left, right) = self.fixed_last(value);
                let (a, cap) = (self.interval(left, known), self.number(right, false, known)?);
                self.capped(Operation::UnsignedMinimum, value, a, &cap)
            }
            (Definition::Extreme, MinSigned) => {
                self.exact(Operation::Minimum, value, true, known)?.loose()
            }
            (Definition::Extreme, MaxSigned | MaxUnsigned) => {
                self.exact(Operation::Maximum, value, kind == MaxSigned, known)?.loose()
            }
            (Definition::SaturatingDifference, Arithmetic::SaturatingSub) => {
                let difference = self.exact(Operation::Difference, value, false, known)?;
                self.math.apply(Operation::Maximum, &difference, &self.math.constant(0)).loose()
            }
            _ => return None,
        })
    }

    /// An operation that gives the same residue for any integers that its operands are congruent to.
    fn wrapping(
        &mut self,
        operation: Operation,
        of: Value,
        known: &[Condition],
    ) -> Option<Interval> {
        let (a, b) = (self.interval(of.operand(0), known)?, self.interval(of.operand(1), known)?);
        Some(self.math.apply(operation, &a, &b))
    }

    /// An operation on the numbers that its operands stand for.
    fn exact(
        &mut self,
        operation: Operation,
        of: Value,
        signed: bool,
        known: &[Condition],
    ) -> Option<Interval> {
        let a = self.number(of.operand(0), signed, known)?;
        let b = self.number(of.operand(1), signed, known)?;
        Some(self.math.apply(operation, &a, &b))
    }

    fn capped(
        &self,
        operation: Operation,
        of: Value,
        a: Option<Interval>,
        cap: &Interval,
    ) -> Interval {
        self.math.apply(operation, &self.unsigned_or_unknown(of, a.as_ref()), cap).loose()
    }

    /// The interval of one of some values, each of which is chosen under its own conditions.
    fn union(
        &mut self,
        arms: impl IntoIterator<Item = (Value, Vec<Condition>)>,
    ) -> Option<Interval> {
        let arms: Option<Vec<_>> =
            arms.into_iter().map(|(arm, known)| self.interval(arm, &known)).collect();
        Some(arms?.into_iter().reduce(|a, b| self.math.apply(Operation::Union, &a, &b))?.loose())
    }

    /// The operands of a commutative instruction, with one that the loop does not change last.
    fn fixed_last(&self, instruction: Value) -> (Value, Value) {
        let (left, right) = (instruction.operand(0), instruction.operand(1));
        if self.outer.defines(right) { (right, left) } else { (left, right) }
    }

    /// How many low bits an `and` clears, if it keeps all the others.
    fn cleared_bits(&self, and: Value) -> Option<i64> {
        let mask =
            and.operand(1).as_i64().filter(|&m| m < 0 && m.unsigned_abs().is_power_of_two())?;
        Some(mask.trailing_zeros()).filter(|&bits| bits < self.math.widths.word - 1).map(i64::from)
    }
}
