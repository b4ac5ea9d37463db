//! Has the host see to it that a kernel's indices fit in 32 bits.
//!
//! `row * cols + col` may need 64 bits for all that its operands tell. But it is at most what the same
//! sum gives for the greatest row and column of the launch, and that the host can work out.

use std::collections::HashMap;

use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::lean::{Operation, Term, TermId};
use warpsmith_llvm::{Builder, Opcode, Value, ValueKind};

use super::assumptions::Assumptions;
use super::positions::Position;
use crate::ir::arithmetic::{Arithmetic, arithmetic, opcode};
use crate::ir::intrinsics;
use crate::neutral::narrow::narrow_to;
use crate::neutral::narrow::range::Range;
use crate::neutral::narrow::ranges::{IndexBound, Ranges, bits};
use crate::rules::{Rule, rules};

/// How many values one bound may look at.
const EFFORT: u32 = 64;
/// A greater constant is no size: it scrambles bits, or bounds a value that is really far smaller.
const MAX_CONSTANT: i128 = 1 << 16;

rules! {
    /// What bounds the magnitude of a value.
    Limit {
        /// The host can work out the value itself.
        Formula,
        /// It is the index of a thread or a block.
        Index,
        /// A sum, a difference, a product or a shift of bounded values.
        Arithmetic,
        Quotient,
        /// It is no more than one of its operands.
        Lesser,
        /// It is one of its operands.
        Greater,
        Extension,
        /// It lies between its start and its loop's limit.
        Counter,
        /// Its range is small.
        Constant,
    }
}

/// Narrows `function` by what the host can promise.
pub fn narrow(function: Value, assumptions: &mut Assumptions, index_bound: IndexBound<'_>) {
    thaw(function);
    let (widths, indices) = (assumptions.widths, indices(function, assumptions));
    let (fitting, mask) = (Range::signed(widths.narrow), u64::MAX << (widths.narrow - 1));
    narrow_to(widths, function, index_bound, |ranges, value| {
        if !indices.contains_key(&value) || ranges.of(value).is_within(fitting) {
            return;
        }
        let argument = assumptions.argument(value).map(|argument| argument.1);
        let is_unsigned = argument == Some("usize");
        let is_computed =
            matches!(opcode(value), Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl);
        let term = match is_unsigned {
            true => assumptions.formula(value).map(|formula| formula.term),
            false if is_computed || argument == Some("isize") => {
                Limits { assumptions, ranges, known: HashMap::new() }.of(value)
            }
            false => None,
        };
        if term.and_then(|term| assumptions.require(term, mask)).is_some() {
            ranges.assume(
                value,
                Range::new(if is_unsigned { 0 } else { -fitting.most }, fitting.most),
            );
        }
    });
}

/// The words that go into an index, a comparison or a division, and whether as more than a summand.
/// Only these are worth a promise, and a product elsewhere may be a hash that is meant to be large.
fn indices(function: Value, assumptions: &mut Assumptions) -> HashMap<Value, bool> {
    use Opcode::*;
    let mut pending: Vec<(Value, bool)> = Vec::new();
    // The square of a place in a plane is seldom large, as that of a place on a line is.
    let is_row = |it: Value| matches!(Position::of(it), Some(Position::Index(1)));
    let has_plane = function.instructions().into_iter().any(is_row);
    for instruction in function.instructions() {
        let operands = instruction.operands().into_iter();
        match instruction.opcode() {
            GetElementPtr => pending.extend(operands.map(|index| (index, true))),
            UDiv | URem | SDiv | SRem => pending.extend(operands.zip([false, true])),
            UIToFP | SIToFP => pending.extend(operands.zip([has_plane])),
            ICmp => {
                let mut is_size = |side: Value| {
                    !side.is_constant() && assumptions.formula(side).is_some_and(|it| it.is_size)
                };
                let is_index = operands.clone().any(&mut is_size);
                pending.extend(operands.map(|side| (side, is_index)));
            }
            _ => {}
        }
    }
    let mut found: HashMap<Value, bool> = HashMap::new();
    while let Some((value, is_index)) = pending.pop() {
        let is_new = found.get(&value).is_none_or(|&known| is_index && !known);
        if bits(value) != Some(assumptions.widths.word) || value.is_constant() || !is_new {
            continue;
        }
        match arithmetic(value) {
            Arithmetic::Instruction(Mul | Shl) if !is_index => continue,
            Arithmetic::Instruction(Add | Sub | Mul | Shl | Select | Phi) => {
                pending.extend(value.operands().into_iter().map(|operand| (operand, is_index)));
            }
            Arithmetic::Instruction(LShr | AShr | And | Xor | Freeze) => {
                pending.push((value.operand(0), false))
            }
            Arithmetic::Instruction(_) => {}
            _ => pending.extend(value.arguments().into_iter().map(|operand| (operand, is_index))),
        }
        found.insert(value, is_index);
    }
    found
}

/// Removes each `freeze` of arithmetic that, without its flags, is never poison. It would hide ranges.
fn thaw(function: Value) {
    for freeze in function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Freeze) {
        let mut computed = Vec::new();
        if is_never_poison(freeze.operand(0), &mut computed) {
            for instruction in computed {
                if opcode(instruction) != instruction.opcode() {
                    let [a, b] = [0, 1].map(|index| instruction.operand(index));
                    instruction.replace_with(Builder::before(instruction).add(a, b));
                } else {
                    instruction.drop_poison_flags();
                }
            }
            freeze.replace_with(freeze.operand(0));
        }
    }
}

fn is_never_poison(value: Value, computed: &mut Vec<Value>) -> bool {
    use Opcode::*;
    let operands = match arithmetic(value) {
        _ if value.kind() == ValueKind::Int || computed.contains(&value) => return true,
        _ if !value.is_instruction() => return value.is_parameter_with("noundef"),
        Arithmetic::Instruction(Freeze) => return true,
        Arithmetic::Instruction(Load) => return value.metadata("noundef").is_some(),
        Arithmetic::Instruction(Call) => return Position::of(value).is_some() || is_index(value),
        Arithmetic::Instruction(Shl | LShr | AShr)
            if value
                .operand(1)
                .as_u64()
                .zip(bits(value))
                .is_some_and(|(by, bits)| by < bits.into()) =>
        {
            value.operands()
        }
        Arithmetic::Instruction(
            Add | Sub | Mul | UDiv | URem | And | Or | Xor | ZExt | SExt | Trunc | ICmp | Select,
        ) => value.operands(),
        Arithmetic::Instruction(_) | Arithmetic::Magnitude => return false,
        _ => value.arguments(),
    };
    computed.push(value);
    computed.len() < EFFORT as usize && operands.into_iter().all(|it| is_never_poison(it, computed))
}

fn is_index(call: Value) -> bool {
    use Intrinsic::*;
    matches!(intrinsics::called(call), Some(ThreadIdx | BlockIdx | BlockDim | GridDim))
}

struct Limits<'a, 'b> {
    assumptions: &'a mut Assumptions,
    ranges: &'a Ranges<'b>,
    known: HashMap<Value, Option<TermId>>,
}

impl Limits<'_, '_> {
    /// A term that is at least the absolute value of `value`, read as a signed number.
    fn of(&mut self, value: Value) -> Option<TermId> {
        if self.known.len() >= EFFORT as usize || self.known.contains_key(&value) {
            return *self.known.get(&value)?;
        }
        // A value is no bound of itself.
        self.known.insert(value, None);
        let own = Limit::first(|rule| self.by(rule, value));
        let is_exact = self.assumptions.formula(value).is_some();
        let compared = self.ranges.ceiling(value).filter(|_| !is_exact).and_then(|it| self.of(it));
        let least = self.least([own, compared]);
        self.known.insert(value, least);
        least
    }

    fn least(&mut self, terms: [Option<TermId>; 2]) -> Option<TermId> {
        terms.into_iter().flatten().reduce(|a, b| self.assumptions.apply(Operation::Min, a, b))
    }

    fn both(&mut self, operation: Operation, a: Value, b: Value) -> Option<TermId> {
        let (a, b) = (self.of(a)?, self.of(b)?);
        Some(self.assumptions.apply(operation, a, b))
    }

    fn natural(&mut self, value: Value) -> Option<TermId> {
        self.ranges.of(value).is_natural().then(|| self.of(value))?
    }

    fn by(&mut self, rule: Limit, value: Value) -> Option<TermId> {
        use Arithmetic::*;
        use Opcode::*;
        let (operand, range) = (|index| value.operand(index), self.ranges.of(value));
        match (rule, arithmetic(value)) {
            (Limit::Constant, _) if range.magnitude() <= MAX_CONSTANT => {
                Some(self.assumptions.constant(range.magnitude() as u64))
            }
            _ if value.is_constant() => None,
            (Limit::Formula, _) => {
                let (term, width) =
                    (self.assumptions.formula(value).filter(|it| it.is_size)?.term, bits(value)?);
                Some(match range.is_natural() {
                    true => term,
                    false => {
                        self.assumptions.with_constant(Operation::Magnitude, term, width.into())
                    }
                })
            }
            (Limit::Index, Instruction(Call)) => {
                let term = match (Position::of(value), intrinsics::called(value)) {
                    (Some(Position::Index(axis)), _) => Term::Threads(axis as u8),
                    (_, Some(Intrinsic::BlockIdx | Intrinsic::GridDim)) => {
                        Term::Blocks(operand(0).as_u64()? as u8)
                    }
                    _ => return None,
                };
                Some(self.assumptions.term(term))
            }
            (Limit::Arithmetic, Instruction(Sub))
                if [0, 1].into_iter().all(|it| self.ranges.of(operand(it)).is_natural()) =>
            {
                self.both(Operation::Max, operand(0), operand(1))
            }
            (Limit::Arithmetic, Instruction(Add | Sub)) => {
                self.both(Operation::SaturatingAdd, operand(0), operand(1))
            }
            (Limit::Arithmetic, Instruction(Xor)) if operand(1).as_i64() == Some(-1) => {
                self.both(Operation::SaturatingAdd, operand(0), operand(1))
            }
            (Limit::Arithmetic, Instruction(Mul)) => {
                self.both(Operation::SaturatingMul, operand(0), operand(1))
            }
            (Limit::Arithmetic, Instruction(Shl)) => {
                let (by, a) = (operand(1).as_u64().filter(|&by| by <= 16)?, self.of(operand(0))?);
                Some(self.assumptions.with_constant(Operation::SaturatingMul, a, 1 << by))
            }
            (Limit::Quotient, Instruction(UDiv)) => {
                let (divisor, a) =
                    (self.assumptions.formula(operand(1))?, self.natural(operand(0))?);
                Some(self.assumptions.apply(Operation::Div, a, divisor.term))
            }
            (Limit::Quotient, Instruction(LShr)) => {
                let (by, a) =
                    (operand(1).as_u64().filter(|&by| by < 64)?, self.natural(operand(0))?);
                Some(self.assumptions.with_constant(Operation::Div, a, 1 << by))
            }
            (Limit::Lesser, Instruction(URem | And) | MinUnsigned) => {
                let terms = [0, 1].map(|index| self.natural(operand(index)));
                self.least(terms)
            }
            (Limit::Lesser, Instruction(SRem)) => self.of(operand(1)),
            (Limit::Lesser, SaturatingSub) => self.natural(operand(0)),
            (Limit::Greater, MinUnsigned | MaxUnsigned | MinSigned | MaxSigned) => {
                self.both(Operation::Max, operand(0), operand(1))
            }
            (Limit::Greater, Instruction(Select)) => {
                self.both(Operation::Max, operand(1), operand(2))
            }
            (Limit::Extension, Instruction(ZExt)) => self.natural(operand(0)),
            (Limit::Extension, Instruction(SExt) | Magnitude) => self.of(operand(0)),
            (Limit::Counter, Instruction(Phi)) => {
                let (start, limit, step) = self.ranges.ends(value)?;
                let ends = self.both(Operation::Max, start, limit)?;
                Some(self.assumptions.with_constant(
                    Operation::SaturatingAdd,
                    ends,
                    step.unsigned_abs(),
                ))
            }
            _ => None,
        }
    }
}
