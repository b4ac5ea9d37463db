//! Narrows a value's interval by the comparisons that lead to the place of its use.

use warpsmith_llvm::{Predicate, Value};

use super::interval::{Interval, Operation};
use super::prover::Prover;
use crate::ir::conditions::{Comparison, Condition, comparisons};
use crate::rules::{Rule, rules};

rules! {
    /// What a comparison says of its left side.
    Guard {
        /// It is not some fixed value.
        Unequal,
        /// It is below another as an unsigned number, whatever else is known of it.
        UnsignedBelow,
        /// It is on one side of another.
        Ordered,
    }
}

impl Prover<'_> {
    pub fn by_guards(
        &mut self,
        value: Value,
        mut interval: Option<Interval>,
        known: &[Condition],
    ) -> Option<Interval> {
        for comparison in comparisons(known).filter(|c| c.left == value) {
            // Without this comparison, which would lead from the other side back here.
            let mut rest = known.to_vec();
            rest.retain(|&condition| !comparisons(&[condition]).any(|c| c == comparison));
            if let Some(other) = self.interval(comparison.right, &rest) {
                let narrowed = |rule| self.guarded(rule, comparison, interval.as_ref(), &other);
                interval = Guard::first(narrowed).or(interval);
            }
        }
        interval
    }

    fn guarded(
        &self,
        rule: Guard,
        comparison: Comparison,
        own: Option<&Interval>,
        other: &Interval,
    ) -> Option<Interval> {
        let math = &self.math;
        let range = math.range_of(comparison.left.ty(), comparison.is_signed());
        let bound = |by| math.apply(Operation::Sum, &math.within(other, range), &math.constant(by));
        Some(match (rule, comparison.order()) {
            (Guard::Unequal, None) if comparison.predicate == Predicate::Ne && other.is_point() => {
                math.apply(Operation::Except, own?, other)
            }
            (Guard::UnsignedBelow, Some((true, gap))) if !comparison.is_signed() => {
                let own = self.unsigned_or_unknown(comparison.left, own);
                math.apply(Operation::UnsignedAtMost, &own, &bound(-gap))
            }
            (Guard::Ordered, Some((true, gap))) => {
                math.apply(Operation::AtMost, &math.within(own?, range), &bound(-gap))
            }
            (Guard::Ordered, Some((false, gap))) => {
                math.apply(Operation::AtLeast, &math.within(own?, range), &bound(gap))
            }
            _ => return None,
        })
    }
}
