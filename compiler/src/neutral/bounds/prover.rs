//! Works out, ahead of a loop, when a check inside it can never fail.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Builder, Loop, Opcode, Predicate, Value};

use super::Check;
use super::conditions::{Branches, Comparison, Condition, comparisons};
use super::interval::{Arithmetic, Interval, range_of};

/// How many values one proof may look at.
const EFFORT: u32 = 400;

pub struct Prover<'a> {
    pub math: Arithmetic,
    pub branches: Branches<'a>,
    /// The loop that the proofs stand ahead of.
    pub outer: &'a Loop,
    /// All loops of the function.
    pub loops: &'a [Loop],
    /// The intervals of loops' phis; `None` also while one is being worked out.
    pub inductions: HashMap<Value, Option<Interval>>,
    effort: u32,
}

impl<'a> Prover<'a> {
    pub fn new(
        branches: Branches<'a>,
        loops: &'a [Loop],
        outer: &'a Loop,
        preheader: Block,
    ) -> Self {
        let math = Arithmetic::new(Builder::before(preheader.terminator()));
        Self { math, branches, outer, loops, inductions: HashMap::new(), effort: 0 }
    }

    /// Conditions, computed in the preheader, under which `check` passes in every iteration.
    pub fn prove(&mut self, check: Check) -> Option<Vec<Value>> {
        self.effort = EFFORT;
        let (fixed, varying): (Vec<_>, Vec<_>) =
            (self.branches.at(check.block, self.outer.header).into_iter())
                .partition(|condition| !self.outer.defines(condition.value));
        let mut needs = Vec::new();
        for part in (Condition { value: check.condition, holds: check.passes_if }).parts() {
            match self.outer.defines(part.value) {
                true => needs.extend(self.prove_comparison(part.comparison()?, &varying)?.needs),
                false => needs.push(self.evaluate(part)),
            }
        }
        if needs.iter().any(|need| need.as_u64() == Some(0)) {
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

    /// An interval whose needs imply the comparison.
    fn prove_comparison(
        &mut self,
        comparison: Comparison,
        known: &[Condition],
    ) -> Option<Interval> {
        let Comparison { left, predicate, right } = comparison;
        if comparison.order().is_some_and(|order| !order.0) {
            return self.prove_comparison(comparison.swapped(), known);
        }
        let range = range_of(left.ty(), comparison.is_signed());
        let (a, b) = (self.interval(left, known)?, self.interval(right, known)?);
        let a = self.math.within(a, range);
        if !a.is_point() && !b.is_point() {
            // Both move, perhaps together, as the ends of a row do.
            let gap = self.difference(right, left, known).filter(|gap| !gap.is_loose)?;
            let gap = self.math.within(gap, (comparison.order()?.1.into(), i64::MAX.into()));
            return Some(self.math.within(self.math.add(&a, &gap), range));
        }
        let is_whole_word =
            b.is_point() && left.ty().int_bits() == Some(64) && predicate != Predicate::Ne;
        let b = if is_whole_word { b } else { self.math.within(b, range) };
        let holds = match predicate {
            Predicate::Eq => return None,
            Predicate::Ne => {
                let below = self.math.compare(Predicate::Slt, a.high, b.low);
                self.math.binary(
                    Opcode::Or,
                    below,
                    self.math.compare(Predicate::Sgt, a.low, b.high),
                )
            }
            _ => self.math.compare(predicate, a.high, b.low),
        };
        Some(a.relying_on(&b).needing(holds))
    }

    /// The interval of `value` over all iterations, at a place where `known` holds.
    pub fn interval(&mut self, value: Value, known: &[Condition]) -> Option<Interval> {
        let is_number = value.ty().int_bits().is_some_and(|bits| bits <= 64)
            || value.ty().address_space() == Some(0);
        if !is_number {
            return None;
        }
        if !self.outer.defines(value) {
            return Some(self.math.point(value));
        }
        self.effort = self.effort.checked_sub(1)?;
        let mut interval = self.by_definition(value, known);
        for comparison in comparisons(known).filter(|c| c.left == value) {
            // Without this comparison, which would lead from the other side back here.
            let rest: Vec<_> = known
                .iter()
                .copied()
                .filter(|c| !comparisons(&[*c]).any(|c| c == comparison))
                .collect();
            if let Some(other) = self.interval(comparison.right, &rest) {
                interval = self.refine(interval.clone(), comparison, other).or(interval);
            }
        }
        interval
    }

    /// Narrows the interval of a comparison's left side, given that of its right.
    fn refine(
        &self,
        own: Option<Interval>,
        comparison: Comparison,
        other: Interval,
    ) -> Option<Interval> {
        let (math, ty) = (&self.math, comparison.left.ty());
        if comparison.predicate == Predicate::Ne && other.is_point() {
            let mut own = own?.relying_on(&other);
            let at =
                |end| math.builder.resize(math.compare(Predicate::Eq, end, other.low), end.ty());
            (own.low, own.high) = (
                math.binary(Opcode::Add, own.low, at(own.low)),
                math.binary(Opcode::Sub, own.high, at(own.high)),
            );
            return Some(own);
        }
        let (is_less, gap) = comparison.order()?;
        let range = range_of(ty, comparison.is_signed());
        let bound =
            math.add(&math.within(other, range), &math.constant(if is_less { -gap } else { gap }));
        if is_less && !comparison.is_signed() {
            let (interval, low) = math.capped(own, ty, &bound);
            return Some(Interval { low, ..interval });
        }
        let own = math.within(own?, range);
        let picked = math.pick(!is_less, &own, &bound);
        Some(if is_less { math.span(&own, &picked) } else { math.span(&picked, &own) })
    }

    fn by_definition(&mut self, value: Value, known: &[Condition]) -> Option<Interval> {
        let ty = value.ty();
        let constant = |index| value.operand(index).as_i64();
        let shift =
            || value.operand(1).as_u64().filter(|&by| by < 62 && Some(by as u32) < ty.int_bits());
        let mut operand = |index| self.interval(value.operand(index), known);
        Some(match value.opcode() {
            Opcode::Add | Opcode::Sub | Opcode::Mul => {
                let (a, b) = (operand(0)?, operand(1)?);
                match value.opcode() {
                    Opcode::Add => self.math.add(&a, &b),
                    Opcode::Sub => self.math.sub(&a, &b),
                    _ => self.math.mul(&a, &b),
                }
            }
            Opcode::Or if value.is_disjoint() => {
                let (a, b) = (operand(0)?, operand(1)?);
                self.math.add(&a, &b)
            }
            Opcode::Xor if constant(1) == Some(-1) => {
                let a = operand(0)?;
                self.math.sub(&self.math.constant(-1), &a)
            }
            Opcode::Shl => {
                let a = operand(0)?;
                self.math.mul(&a, &self.math.constant(1 << shift()?))
            }
            Opcode::Trunc => operand(0)?,
            Opcode::ZExt if value.operand(0).ty().int_bits() == Some(1) => {
                self.math.constants((0, 1))
            }
            Opcode::SExt if value.operand(0).ty().int_bits() == Some(1) => {
                self.math.constants((-1, 0))
            }
            Opcode::ZExt | Opcode::SExt => {
                self.number(value.operand(0), value.opcode() == Opcode::SExt, known)?
            }
            Opcode::LShr | Opcode::AShr => {
                let a = self.number(value.operand(0), value.opcode() == Opcode::AShr, known)?;
                self.math.shift_right(a, shift()? as u32)
            }
            Opcode::UDiv => {
                let (a, b) = (
                    self.number(value.operand(0), false, known)?,
                    self.number(value.operand(1), false, known)?,
                );
                self.math.divide(&a, &b)
            }
            Opcode::URem => {
                let (a, b) = (operand(0), self.number(value.operand(1), false, known)?);
                let cap = self.math.sub(&b, &self.math.constant(1));
                Interval { is_loose: true, ..self.math.capped(a, ty, &cap).0 }
            }
            Opcode::And => self.mask(value, known)?,
            Opcode::Select => {
                let mut arm = |holds| {
                    let chosen = Condition { value: value.operand(0), holds }.parts();
                    self.interval(
                        value.operand(if holds { 1 } else { 2 }),
                        &[known, &chosen].concat(),
                    )
                };
                let (a, b) = (arm(true)?, arm(false)?);
                Interval { is_loose: true, ..self.math.union(&a, &b) }
            }
            Opcode::Phi => self.phi(value)?,
            Opcode::Call => self.intrinsic(value, known)?,
            _ => return None,
        })
    }

    /// The interval of `value` as the signed or unsigned number that it stands for.
    pub fn number(&mut self, value: Value, signed: bool, known: &[Condition]) -> Option<Interval> {
        let interval = self.interval(value, known)?;
        Some(self.math.within(interval, range_of(value.ty(), signed)))
    }

    fn mask(&mut self, and: Value, known: &[Condition]) -> Option<Interval> {
        let (mut value, mut mask) = (and.operand(0), and.operand(1));
        if self.outer.defines(mask) {
            (value, mask) = (mask, value);
        }
        let a = self.interval(value, known);
        if let Some(bits) =
            mask.as_i64().filter(|&m| m < 0 && m.unsigned_abs().is_power_of_two() && m != i64::MIN)
        {
            let multiples = self.math.shift_right(a?, bits.trailing_zeros());
            return Some(self.math.mul(&multiples, &self.math.constant(-bits)));
        }
        // LLVM writes a trip through `u32` as a mask, which tells nothing about an unknown value.
        if a.is_none() && mask.as_u64().is_some_and(|mask| mask >= u16::MAX.into()) {
            return None;
        }
        let cap = self.number(mask, false, known)?;
        Some(Interval { is_loose: true, ..self.math.capped(a, and.ty(), &cap).0 })
    }

    fn phi(&mut self, phi: Value) -> Option<Interval> {
        let loops = self.loops;
        if let Some(own) = loops.iter().find(|candidate| candidate.header == phi.block()) {
            return self.induction(phi, own);
        }
        let mut union: Option<Interval> = None;
        for (value, from) in phi.incoming() {
            let arm =
                self.interval(value, &self.branches.on_edge(from, phi.block(), self.outer.header))?;
            union = Some(union.map_or(arm.clone(), |others| self.math.union(&others, &arm)));
        }
        Some(Interval { is_loose: true, ..union? })
    }

    fn intrinsic(&mut self, call: Value, known: &[Condition]) -> Option<Interval> {
        let name = call.called_function()?.name();
        let name = name.strip_prefix("llvm.")?.rsplit_once('.')?.0;
        if !["umin", "umax", "smin", "smax", "usub.sat"].contains(&name) {
            return None;
        }
        let (mut left, mut right) = (call.operand(0), call.operand(1));
        if name == "umin" {
            if self.outer.defines(right) {
                (left, right) = (right, left);
            }
            let (a, cap) = (self.interval(left, known), self.number(right, false, known)?);
            let (interval, low) = self.math.capped(a, call.ty(), &cap);
            return Some(Interval {
                low: self.math.extreme(false, low, cap.low),
                is_loose: true,
                ..interval
            });
        }
        let signed = name.starts_with('s');
        let (a, b) = (self.number(left, signed, known)?, self.number(right, signed, known)?);
        let result = match name {
            "usub.sat" => self.math.pick(true, &self.math.sub(&a, &b), &self.math.constant(0)),
            _ => self.math.pick(name.ends_with("max"), &a, &b),
        };
        Some(Interval { is_loose: true, ..result })
    }
}
