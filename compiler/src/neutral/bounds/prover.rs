//! Works out, ahead of a loop, when a check inside it can never fail.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Builder, Loop, Predicate, Value};

use super::Check;
use super::emitter::Emitter;
use super::interval::{Interval, Operation};
use crate::ir::conditions::{Branches, Comparison, Condition};
use crate::rules::{Rule, Widths, rules};

/// How many values one proof may look at.
const EFFORT: u32 = 400;

rules! {
    /// How one part of a check's condition is shown to hold.
    Proof {
        /// It does not change in the loop, so it is tested ahead of it.
        Invariant,
        /// One side of an ordering is fixed, and the other stays short of it.
        FixedSide,
        /// Both sides move, as the ends of a row do, and their difference keeps its sign.
        Gap,
        /// The two sides of a `!=` never meet.
        Apart,
    }
}

pub struct Prover<'a> {
    pub math: Emitter,
    pub branches: Branches<'a>,
    /// The loop that the proofs stand ahead of.
    pub outer: &'a Loop,
    /// That loop and those inside it.
    pub loops: &'a [Loop],
    /// The intervals of loops' phis; `None` also while one is being worked out.
    pub inductions: HashMap<Value, Option<Interval>>,
    effort: u32,
}

impl<'a> Prover<'a> {
    /// For the first of `loops`.
    pub fn new(
        branches: Branches<'a>,
        loops: &'a [Loop],
        preheader: Block,
        widths: Widths,
    ) -> Self {
        let math = Emitter::new(Builder::before(preheader.terminator()), widths);
        Self { math, branches, outer: &loops[0], loops, inductions: HashMap::new(), effort: 0 }
    }

    /// Conditions, computed in the preheader, under which `check` passes in every iteration.
    pub fn prove(&mut self, check: Check) -> Option<Vec<Value>> {
        self.effort = EFFORT;
        let (fixed, varying): (Vec<_>, Vec<_>) =
            (self.branches.at(check.block, self.outer.header).into_iter())
                .partition(|condition| !self.outer.defines(condition.value));
        let mut needs = Vec::new();
        for part in (Condition { value: check.condition, holds: check.passes_if }).parts() {
            needs.extend(self.prove_part(part, &varying)?);
        }
        if needs.contains(&self.math.truth(false)) {
            return None;
        }
        if !fixed.is_empty() {
            // A check that is never reached needs no proof.
            let reached: Vec<_> =
                fixed.into_iter().map(|condition| self.evaluate(condition)).collect();
            let skipped = self.math.builder.not(self.math.all(&reached));
            needs = vec![self.math.builder.or(skipped, self.math.all(&needs))];
        }
        Some(needs)
    }

    fn evaluate(&self, condition: Condition) -> Value {
        let value = self.math.builder.freeze(condition.value);
        if condition.holds { value } else { self.math.builder.not(value) }
    }

    fn prove_part(&mut self, part: Condition, known: &[Condition]) -> Option<Vec<Value>> {
        let varies = self.outer.defines(part.value);
        let sides = part.comparison().filter(|_| varies).and_then(|comparison| {
            let is_backwards = comparison.order().is_some_and(|order| !order.0);
            let comparison = if is_backwards { comparison.swapped() } else { comparison };
            let a = self.number(comparison.left, comparison.is_signed(), known)?;
            Some((comparison, a, self.interval(comparison.right, known)?))
        });
        Proof::first(|rule| match rule {
            Proof::Invariant => (!varies).then(|| vec![self.evaluate(part)]),
            _ => {
                let (comparison, a, b) = sides.as_ref()?;
                Some(self.compare(rule, *comparison, a, b, known)?.needs().to_vec())
            }
        })
    }

    /// An interval whose needs imply the comparison, whose left side is the lesser and lies in `a`.
    fn compare(
        &mut self,
        rule: Proof,
        comparison: Comparison,
        a: &Interval,
        b: &Interval,
        known: &[Condition],
    ) -> Option<Interval> {
        let Comparison { left, predicate, right } = comparison;
        let range = self.math.range_of(left.ty(), comparison.is_signed());
        let both_move = !a.is_point() && !b.is_point();
        match rule {
            Proof::FixedSide if !both_move => {
                let is_word = left.ty().int_bits() == Some(self.math.widths.word);
                let (operation, b) = match predicate {
                    Predicate::Ult if is_word => (Operation::UnsignedLess, b.clone()),
                    Predicate::Ule if is_word => (Operation::UnsignedLessOrEqual, b.clone()),
                    _ if comparison.order()?.1 == 1 => {
                        (Operation::Less, self.math.within(b, range))
                    }
                    _ => (Operation::LessOrEqual, self.math.within(b, range)),
                };
                Some(self.math.apply(operation, a, &b))
            }
            Proof::Gap if both_move => {
                let least = comparison.order()?.1.into();
                let gap = self.difference(right, left, known).filter(|gap| !gap.is_loose())?;
                let gap = self.math.within(&gap, (least, self.math.full().1));
                Some(self.math.within(&self.math.apply(Operation::Sum, a, &gap), range))
            }
            Proof::Apart if !both_move && predicate == Predicate::Ne => {
                Some(self.math.apply(Operation::Unequal, a, &self.math.within(b, range)))
            }
            _ => None,
        }
    }

    /// The interval of `value` over all iterations, at a place where `known` holds.
    pub fn interval(&mut self, value: Value, known: &[Condition]) -> Option<Interval> {
        let is_number = value.ty().int_bits().is_some_and(|bits| bits <= self.math.widths.word)
            || value.ty().address_space() == Some(0);
        if !is_number {
            return None;
        }
        if !self.outer.defines(value) {
            return Some(self.math.point(value));
        }
        self.effort = self.effort.checked_sub(1)?;
        let interval = self.by_definition(value, known);
        self.by_guards(value, interval, known)
    }

    /// The interval of `value` as the signed or unsigned number that it stands for.
    pub fn number(&mut self, value: Value, signed: bool, known: &[Condition]) -> Option<Interval> {
        let interval = self.interval(value, known)?;
        Some(self.math.within(&interval, self.math.range_of(value.ty(), signed)))
    }

    /// The same as an unsigned number, for the operations that can do without it.
    pub fn unsigned_or_unknown(&self, value: Value, interval: Option<&Interval>) -> Interval {
        let range = self.math.range_of(value.ty(), false);
        interval.map_or_else(|| self.math.unknown(), |interval| self.math.within(interval, range))
    }

    /// The loop in whose header `value` is a phi.
    pub fn loop_carrying(&self, value: Value) -> Option<&'a Loop> {
        let is_phi = value.opcode() == warpsmith_llvm::Opcode::Phi;
        self.loops.iter().find(|candidate| is_phi && candidate.header == value.block())
    }
}
