//! The intervals of the values that a loop carries from one iteration to the next.

use warpsmith_llvm::{Loop, Predicate, Value};

use super::interval::Interval;
use super::interval::Operation::*;
use super::prover::Prover;
use crate::ir::conditions::{Comparison, comparisons};
use crate::rules::{Rule, rules};

rules! {
    /// What bounds a phi in a loop's header.
    Induction {
        /// The loop goes on while the counter is on the near side of a limit.
        UntilPassed,
        /// The loop goes on until the counter equals a limit.
        UntilEqual,
        /// Another counter tells how many iterations there can be.
        Alongside,
        /// The phi holds what a counter held one iteration ago.
        Trailing,
    }
}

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
        let counter = self.counter(phi, own);
        let interval = Induction::first(|rule| match (rule, &counter) {
            (Induction::Alongside, Some(counter)) => {
                let steps = self.iterations(own, phi)?;
                let distance = self.math.apply(Product, &counter.step, &steps);
                Some(self.math.apply(Sum, &counter.start, &distance))
            }
            (Induction::Trailing, None) => self.trailing(phi, own),
            (_, counter) => self.by_own_test(rule, counter.as_ref()?, own),
        });
        self.inductions.insert(phi, interval.clone());
        interval
    }

    fn trailing(&mut self, phi: Value, own: &Loop) -> Option<Interval> {
        let leader = phi.incoming_from(*own.latches.first()?)?;
        own.header.phis().contains(&leader).then_some(())?;
        let counter = self.counter(leader, own).filter(|counter| counter.step.is_point())?;
        let start =
            self.interval(phi.incoming_from(own.preheader()?)?, &[]).filter(Interval::is_point)?;
        let values = self.induction(leader, own)?;
        Some(self.math.apply(Union, &start, &self.math.apply(Difference, &values, &counter.step)))
    }

    fn counter(&mut self, phi: Value, own: &Loop) -> Option<Counter> {
        let (preheader, &[latch]) = (own.preheader()?, &own.latches[..]) else { return None };
        let (first, next) = (phi.incoming_from(preheader)?, phi.incoming_from(latch)?);
        let known = if own.header == self.outer.header {
            vec![]
        } else {
            self.branches.at(preheader, self.outer.header)
        };
        let step = self.offset(next, phi, own)?;
        Some(Counter { phi, first, next, step, start: self.interval(first, &known)? })
    }

    /// Bounds a counter by a test of it that must hold for the loop to go on. The interval is of the
    /// start plus the steps so far, with no wrapping.
    fn by_own_test(&mut self, rule: Induction, counter: &Counter, own: &Loop) -> Option<Interval> {
        let known = self.branches.on_edge(own.latches[0], own.header, own.header);
        let suits = |test: &Comparison| match rule {
            Induction::UntilPassed => test.order().is_some(),
            Induction::UntilEqual => test.predicate == Predicate::Ne,
            Induction::Alongside | Induction::Trailing => false,
        };
        let mut tests: Vec<_> =
            comparisons(&known).filter(|test| suits(test) && !own.defines(test.right)).collect();
        tests.sort_by_key(|test| test.left != counter.next);
        tests.into_iter().find_map(|test| {
            let offset = self.offset(test.left, counter.phi, own)?;
            let limit = self.interval(test.right, &[])?;
            let interval = match test.order() {
                Some(_) => self.until_passed(counter, test, &offset, &limit, own)?,
                None => self.until_equal(counter, &offset, &limit)?,
            };
            Some(if counter.start.is_point() && limit.is_point() {
                interval
            } else {
                interval.loose()
            })
        })
    }

    /// The loop goes on while `phi + offset` is on the near side of `limit`.
    fn until_passed(
        &self,
        counter: &Counter,
        test: Comparison,
        offset: &Interval,
        limit: &Interval,
        own: &Loop,
    ) -> Option<Interval> {
        let (math, (rises, gap)) = (&self.math, test.order()?);
        let range = math.range_of(test.left.ty(), test.is_signed());
        let (least, most) = counter.step.limits();
        if if rises { most <= 0 } else { least >= 0 } {
            return None;
        }
        let step =
            math.within(&counter.step, if rises { (0, math.full().1) } else { (math.full().0, 0) });
        let before_limit = math.constant(if rises { -gap } else { gap });
        let mut last = math.apply(Sum, &math.within(limit, range), &before_limit);
        if test.left != counter.next {
            last = math.apply(Sum, &math.apply(Difference, &last, offset), &step);
        }
        // The first iteration runs untested, unless the same test stands before the loop.
        let before = self.branches.at(own.preheader()?, own.header.function().entry());
        let is_guarded = test.left == counter.next
            && comparisons(&before).any(|c| c == Comparison { left: counter.first, ..test });
        let start =
            if is_guarded { math.within(&counter.start, range) } else { counter.start.clone() };
        if !is_guarded {
            last = math.apply(if rises { Maximum } else { Minimum }, &last, &start);
        }
        if let Some(stride) =
            step.as_constant().filter(|stride| stride.unsigned_abs() > 1 && start.is_point())
        {
            // Not every value is visited, and `a[i + 3]` is in bounds only for those that are.
            let (near, far) = if rises { (&start, &last) } else { (&last, &start) };
            let distance =
                math.apply(Maximum, &math.apply(Difference, far, near), &math.constant(0));
            let steps = math.apply(Quotient, &distance, &math.constant(stride.checked_abs()?));
            last = math.apply(Sum, &start, &math.apply(Product, &steps, &step));
        }
        let (near, far) = if rises { (&start, &last) } else { (&last, &start) };
        let interval = math.apply(Between, near, far);
        // The test means what it seems to only if what it tests never wraps.
        let offset = if test.left == counter.next { &step } else { offset };
        let tested = math.within(&math.apply(Sum, &interval, offset), range);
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
        let stride = counter.step.as_constant()?;
        offset.as_constant()?;
        let last = math.apply(Difference, limit, offset);
        let (near, far) = if stride > 0 { (start, &last) } else { (&last, start) };
        let distance = math.within(&math.apply(Difference, far, near), (0, math.full().1));
        let distance = math.apply(Multiple, &distance, &math.constant(stride.checked_abs()?));
        let can_hold = !distance.needs().contains(&math.truth(false));
        can_hold
            .then(|| math.apply(Between, near, far).relying_on(&distance).relying_on(&counter.step))
    }

    /// How many iterations may have gone before, as told by a counter other than `asking`.
    fn iterations(&mut self, own: &Loop, asking: Value) -> Option<Interval> {
        own.header.phis().into_iter().filter(|&phi| phi != asking).find_map(|phi| {
            let counter = self.counter(phi, own)?;
            let stride = counter.step.as_constant().filter(|&stride| stride != 0)?;
            let values = Induction::first(|rule| self.by_own_test(rule, &counter, own))?;
            let (near, far) =
                if stride > 0 { (&counter.start, &values) } else { (&values, &counter.start) };
            let math = &self.math;
            let distance =
                math.apply(Between, &math.constant(0), &math.apply(Difference, far, near));
            Some(math.apply(Quotient, &distance, &math.constant(stride.checked_abs()?)))
        })
    }
}
