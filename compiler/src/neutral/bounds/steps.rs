//! How far a value lies from one of its loop's phis, within one iteration.

use warpsmith_llvm::{Loop, Opcode, Value};

use super::interval::{Interval, Operation};
use super::prover::Prover;
use crate::ir::arithmetic::opcode;
use crate::rules::{Rule, rules};

/// How many instructions may lie between the phi and the value.
const DEPTH: u32 = 8;

rules! {
    /// The instructions that lead from a phi to a value.
    Step {
        Sum,
        Difference,
        /// A pointer that moves by a constant.
        Pointer,
        /// One of several ways.
        Choice,
    }
}

impl Prover<'_> {
    /// The interval of `value - phi`. It is never empty, though the loop may end before the value.
    pub fn offset(&mut self, value: Value, phi: Value, own: &Loop) -> Option<Interval> {
        let offset = self.offset_within(DEPTH, value, phi, own)?;
        Some(self.math.apply(Operation::Settled, &offset, &offset))
    }

    fn offset_within(
        &mut self,
        depth: u32,
        value: Value,
        phi: Value,
        own: &Loop,
    ) -> Option<Interval> {
        if value == phi {
            return Some(self.math.constant(0));
        }
        let depth = depth.checked_sub(1).filter(|_| own.defines(value))?;
        let moved = |prover: &mut Self, operation, from, by| {
            let from = prover.offset_within(depth, value.operand(from), phi, own)?;
            let by = prover.interval(value.operand(by), &[])?;
            Some(prover.math.apply(operation, &from, &by))
        };
        Step::first(|rule| match (rule, opcode(value)) {
            (Step::Sum, Opcode::Add) => {
                moved(self, Operation::Sum, 0, 1).or_else(|| moved(self, Operation::Sum, 1, 0))
            }
            (Step::Difference, Opcode::Sub) => moved(self, Operation::Difference, 0, 1),
            (Step::Pointer, Opcode::GetElementPtr) => {
                let (base, bytes) = phi.function().module().layout().split_pointer(value);
                (base == phi).then(|| self.math.constant(bytes))
            }
            (Step::Choice, Opcode::Select | Opcode::Phi) if self.loop_carrying(value).is_none() => {
                let arms = value.operands().split_off((value.opcode() == Opcode::Select).into());
                let offsets: Option<Vec<_>> =
                    arms.into_iter().map(|arm| self.offset_within(depth, arm, phi, own)).collect();
                offsets?.into_iter().reduce(|a, b| self.math.apply(Operation::Union, &a, &b))
            }
            _ => None,
        })
    }
}
