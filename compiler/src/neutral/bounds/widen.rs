//! Computes 32-bit indices in 64 bits, where they are known not to wrap.
//!
//! `a[(i * n + k) as usize]` may wrap in Rust, so each iteration has to widen the index anew. Without
//! the wrapping, the address just steps from one iteration to the next.

use warpsmith_llvm::{Builder, Loop, Opcode, Type, Value};

use super::Check;
use super::interval::signed_range;
use super::prover::Prover;
use crate::ir::arithmetic::opcode;
use crate::ir::conditions::{Condition, comparisons};
use crate::rules::{Rule, rules};

rules! {
    /// The parts of an index that can be computed in a word.
    Widened {
        /// A value that the loop does not change.
        Fixed,
        /// A sum, a difference, a product or a shift.
        Arithmetic,
        /// A counter that does not wrap.
        Counter,
    }
}

/// An index that can be widened, and on what conditions.
pub struct Widening {
    extension: Value,
    pub needs: Vec<Value>,
}

impl Prover<'_> {
    pub fn widening(&mut self, check: Check) -> Option<Widening> {
        // Under an `if`, an index may wrap in the iterations that do not use it.
        self.branches
            .at(check.block, self.outer.header)
            .iter()
            .all(|c| !self.outer.defines(c.value))
            .then_some(())?;
        let condition = [Condition { value: check.condition, holds: check.passes_if }];
        let is_extension = |value: &Value| {
            matches!(value.opcode(), Opcode::ZExt | Opcode::SExt) && self.outer.defines(*value)
        };
        let extension = comparisons(&condition).map(|test| test.left).find(is_extension)?;
        let narrow = extension.operand(0);
        let widths = self.math.widths;
        let bits = (narrow.ty().int_bits(), extension.ty().int_bits());
        (bits == (Some(widths.narrow), Some(widths.word))).then_some(())?;

        let index = self.number(narrow, extension.opcode() == Opcode::SExt, &[])?;
        let (mut needs, mut pending) = (index.needs().to_vec(), vec![narrow]);
        while let Some(value) = pending.pop() {
            Widened::first(|rule| match rule {
                Widened::Fixed => (!self.outer.defines(value)).then_some(()),
                Widened::Arithmetic => {
                    is_arithmetic(value).then(|| pending.extend(value.operands()))
                }
                Widened::Counter => {
                    self.loop_carrying(value)?;
                    let (counter, (least, most)) =
                        (self.interval(value, &[])?, signed_range(widths.narrow));
                    let least = if counts_unsigned(value) { 0 } else { least };
                    needs.extend(self.math.within(&counter, (least, most)).needs());
                    Some(())
                }
            })?;
        }
        (!needs.contains(&self.math.truth(false))).then_some(Widening { extension, needs })
    }
}

fn is_arithmetic(value: Value) -> bool {
    match opcode(value) {
        Opcode::Add | Opcode::Sub | Opcode::Mul => true,
        Opcode::Shl => value.operand(1).is_constant(),
        _ => false,
    }
}

impl Widening {
    pub fn apply(&self, within: &Loop) {
        let builder = Builder::before(self.extension);
        self.extension.replace_uses(wide(
            self.extension.operand(0),
            self.extension.ty(),
            &builder,
            within,
        ));
    }
}

/// The integer that the prover's interval for `value` is about, which takes fixed values as signed.
fn wide(value: Value, word: Type, builder: &Builder, within: &Loop) -> Value {
    if within.defines(value) && is_arithmetic(value) {
        let [a, b] = [0, 1].map(|index| wide(value.operand(index), word, builder, within));
        return builder.binary(opcode(value), a, b);
    }
    let opcode =
        if within.defines(value) && counts_unsigned(value) { Opcode::ZExt } else { Opcode::SExt };
    builder.cast(opcode, value, word)
}

/// LLVM sees even steps in such a counter only if it is extended with zeros.
fn counts_unsigned(phi: Value) -> bool {
    phi.operands().into_iter().any(|next| {
        next.is_instruction() && next.opcode() == Opcode::Add && next.has_no_unsigned_wrap()
    })
}
