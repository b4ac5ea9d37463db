//! The intervals of the values that a loop carries from one iteration to the next.

use warpsmith_llvm::{Loop, Opcode, Predicate, Value};

use super::conditions::{Comparison, comparisons};
use super::interval::{Interval, range_of};
use super::prover::Prover;

/// A phi that starts somewhere and has something added to it in each iteration.
struct Counter {
    phi: Value,
    first: Value,
    next: Value,
    start: Interval,
    step: Interval,
}

impl Prover<'_> {
    /// The interval of a phi in the header of `own`.
    pub fn induction(&mut self, phi: Value, own: &Loop) -> Option<Interval> {
        if let Some(known) = self.inductions.get(&phi) {
            return known.clone();
        }
        self.inductions.insert(phi, None);
        let interval = match self.counter(phi, own) {
            Some(counter) => self.by_own_test(&counter, own).or_else(|| {
                let steps = self.steps(own, phi)?;
                Some(self.math.add(&counter.start, &self.math.mul(&counter.step, &steps)))
            }),
            None => self.trailing(phi, own),
        };
        self.inductions.insert(phi, interval.clone());
        interval
    }

    /// A phi that holds what a counter held one iteration ago.
    fn trailing(&mut self, phi: Value, own: &Loop) -> Option<Interval> {
        let leader = phi.incoming_from(*own.latches.first()?)?;
        own.header.phis().contains(&leader).then_some(())?;
        let counter = self.counter(leader, own).filter(|counter| counter.step.is_point())?;
        let (start, values) = (
            self.interval(phi.incoming_from(own.preheader()?)?, &[])?,
            self.induction(leader, own)?,
        );
        Some(self.math.union(&start, &self.math.sub(&values, &counter.step)))
            .filter(|_| start.is_point())
    }

    fn counter(&mut self, phi: Value, own: &Loop) -> Option<Counter> {
        let (preheader, &[latch]) = (own.preheader()?, &own.latches[..]) else { return None };
        let (first, next) = (phi.incoming_from(preheader)?, phi.incoming_from(latch)?);
        let known = if own.header == self.outer.header {
            vec![]
        } else {
            self.branches.at(preheader, self.outer.header)
        };
        Some(Counter {
            phi,
            first,
            next,
            step: self.offset(next, phi, own, 8)?,
            start: self.interval(first, &known)?,
        })
    }

    /// `value - phi`, within one iteration.
    fn offset(&mut self, value: Value, phi: Value, own: &Loop, depth: u32) -> Option<Interval> {
        if value == phi {
            return Some(self.math.constant(0));
        }
        let depth = depth.checked_sub(1).filter(|_| own.defines(value))?;
        match value.opcode() {
            opcode @ (Opcode::Add | Opcode::Or) if opcode == Opcode::Add || value.is_disjoint() => {
                [(0, 1), (1, 0)].into_iter().find_map(|(a, b)| {
                    let (a, b) = (
                        self.offset(value.operand(a), phi, own, depth)?,
                        self.interval(value.operand(b), &[])?,
                    );
                    Some(self.math.add(&a, &b))
                })
            }
            Opcode::Sub => {
                let (a, b) = (
                    self.offset(value.operand(0), phi, own, depth)?,
                    self.interval(value.operand(1), &[])?,
                );
                Some(self.math.sub(&a, &b))
            }
            Opcode::GetElementPtr => {
                let (base, bytes) = phi.function().module().layout().split_pointer(value);
                (base == phi).then(|| self.math.constant(bytes))
            }
            Opcode::Select | Opcode::Phi
                if !self
                    .loops
                    .iter()
                    .any(|l| l.header == value.block() && value.opcode() == Opcode::Phi) =>
            {
                let arms = value.operands().split_off((value.opcode() == Opcode::Select).into());
                let offsets: Option<Vec<_>> =
                    arms.into_iter().map(|arm| self.offset(arm, phi, own, depth)).collect();
                offsets?.into_iter().reduce(|a, b| self.math.union(&a, &b))
            }
            _ => None,
        }
    }

    /// Bounds a counter by a test of it that must hold for the loop to go on.
    fn by_own_test(&mut self, counter: &Counter, own: &Loop) -> Option<Interval> {
        let known = self.branches.on_edge(own.latches[0], own.header, own.header);
        let mut tests: Vec<_> =
            comparisons(&known).filter(|test| !own.defines(test.right)).collect();
        tests.sort_by_key(|test| test.left != counter.next);
        tests.into_iter().find_map(|test| self.by_test(counter, test, own))
    }

    fn by_test(&mut self, counter: &Counter, test: Comparison, own: &Loop) -> Option<Interval> {
        let offset = self.offset(test.left, counter.phi, own, 8)?;
        let limit = self.interval(test.right, &[])?;
        let is_loose = !counter.start.is_point() || !limit.is_point();
        let interval = match test.order() {
            Some(_) => self.until_passed(counter, test, &offset, limit, own)?,
            None if test.predicate == Predicate::Ne => {
                self.until_equal(counter, &offset, &limit)?
            }
            None => return None,
        };
        Some(Interval { is_loose: is_loose || interval.is_loose, ..interval })
    }

    /// The loop goes on while `phi + offset` is on the near side of `limit`.
    fn until_passed(
        &self,
        counter: &Counter,
        test: Comparison,
        offset: &Interval,
        limit: Interval,
        own: &Loop,
    ) -> Option<Interval> {
        let (math, start, (rises, gap)) = (&self.math, &counter.start, test.order()?);
        let range = range_of(test.left.ty(), test.is_signed());
        if if rises { counter.step.limits.1 <= 0 } else { counter.step.limits.0 >= 0 } {
            return None;
        }
        let step = math.within(
            counter.step.clone(),
            if rises { (0, i64::MAX.into()) } else { (i64::MIN.into(), 0) },
        );
        let limit = math.within(limit, range);
        let mut last = math.add(&limit, &math.constant(if rises { -gap } else { gap }));
        if test.left != counter.next {
            last = math.add(&math.sub(&last, offset), &step);
        }
        // The first iteration runs untested, unless the same test stands before the loop.
        let entry = own.header.function().entry();
        let before = self.branches.at(own.preheader()?, entry);
        let is_guarded = test.left == counter.next
            && comparisons(&before).any(|c| c == Comparison { left: counter.first, ..test });
        let start = if is_guarded { math.within(start.clone(), range) } else { start.clone() };
        if !is_guarded {
            last = math.pick(rises, &last, &start);
        }
        if let Some(stride) =
            step.as_constant().filter(|stride| stride.unsigned_abs() > 1 && start.is_point())
        {
            // Not every value is visited, and `a[i + 3]` is in bounds only for those that are.
            let distance = if rises { math.sub(&last, &start) } else { math.sub(&start, &last) };
            let distance = math.pick(true, &distance, &math.constant(0));
            let steps = math.divide(&distance, &math.constant(stride.checked_abs()?));
            last = math.add(&start, &math.mul(&steps, &step));
        }
        let interval = if rises { math.span(&start, &last) } else { math.span(&last, &start) };
        // The test means what it seems to only if what it tests never wraps.
        let offset = if test.left == counter.next { &step } else { offset };
        let tested = math.within(math.add(&interval, offset), range);
        Some(interval.relying_on(&tested).relying_on(&step))
    }

    /// The loop goes on until `phi + offset` is `limit`, which it must not start beyond or step over.
    fn until_equal(
        &self,
        counter: &Counter,
        offset: &Interval,
        limit: &Interval,
    ) -> Option<Interval> {
        let (math, start) = (&self.math, &counter.start);
        let stride =
            counter.step.as_constant().filter(|stride| stride.unsigned_abs().is_power_of_two())?;
        offset.as_constant()?;
        let last = math.sub(limit, offset);
        let (near, far) = if stride > 0 { (start, &last) } else { (&last, start) };
        let mut distance = math.within(math.sub(far, near), (0, i64::MAX.into()));
        if stride.unsigned_abs() > 1 {
            let mask = math.word((stride.unsigned_abs() - 1).into());
            let rest = math.binary(Opcode::And, distance.is_point().then_some(distance.low)?, mask);
            distance = distance.needing(math.compare(Predicate::Eq, rest, math.word(0)));
        }
        Some(math.span(near, far).relying_on(&distance).relying_on(&counter.step))
    }

    /// How many iterations may have gone before, as told by a counter other than `asking`.
    fn steps(&mut self, own: &Loop, asking: Value) -> Option<Interval> {
        own.header.phis().into_iter().filter(|&phi| phi != asking).find_map(|phi| {
            let counter = self.counter(phi, own)?;
            let stride = counter.step.as_constant().filter(|&stride| stride != 0)?;
            let (values, math) = (self.by_own_test(&counter, own)?, &self.math);
            let distance = if stride > 0 {
                math.sub(&values, &counter.start)
            } else {
                math.sub(&counter.start, &values)
            };
            let distance = math.span(&math.constant(0), &distance);
            Some(math.divide(&distance, &math.constant(stride.checked_abs()?)))
        })
    }
}
