//! Computes 32-bit indices in 64 bits, where they are known not to wrap.
//!
//! `a[(i * n + k) as usize]` may wrap in Rust, so each iteration has to widen the index anew. Without
//! the wrapping, the address just steps from one iteration to the next.

use warpsmith_llvm::{Builder, Loop, Opcode, Value};

use super::Check;
use super::conditions::{Condition, comparisons};
use super::prover::Prover;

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
        (narrow.ty().int_bits() == Some(32) && extension.ty().int_bits() == Some(64))
            .then_some(())?;

        let mut needs = self.number(narrow, extension.opcode() == Opcode::SExt, &[])?.needs;
        let mut pending = vec![narrow];
        while let Some(value) = pending.pop() {
            if !self.outer.defines(value) {
                continue;
            } else if is_arithmetic(value) {
                pending.extend(value.operands());
            } else if self.loops.iter().any(|l| l.header.phis().contains(&value)) {
                let counter = self.interval(value, &[])?;
                let least = if counts_unsigned(value) { 0 } else { i32::MIN.into() };
                needs.extend(self.math.within(counter, (least, i32::MAX.into())).needs);
            } else {
                return None;
            }
        }
        needs.iter().all(|need| need.as_u64() != Some(0)).then_some(Widening { extension, needs })
    }
}

fn is_arithmetic(value: Value) -> bool {
    match value.opcode() {
        Opcode::Add | Opcode::Sub | Opcode::Mul => true,
        Opcode::Or => value.is_disjoint(),
        Opcode::Shl => value.operand(1).is_constant(),
        _ => false,
    }
}

impl Widening {
    pub fn apply(&self, within: &Loop) {
        let builder = Builder::before(self.extension);
        self.extension.replace_uses(wide(self.extension.operand(0), &builder, within));
    }
}

/// The integer that the prover's interval for `value` is about, which takes fixed values as signed.
fn wide(value: Value, builder: &Builder, within: &Loop) -> Value {
    if within.defines(value) && is_arithmetic(value) {
        let opcode = if value.opcode() == Opcode::Or { Opcode::Add } else { value.opcode() };
        let [a, b] = [0, 1].map(|index| wide(value.operand(index), builder, within));
        return builder.binary(opcode, a, b);
    }
    let opcode =
        if within.defines(value) && counts_unsigned(value) { Opcode::ZExt } else { Opcode::SExt };
    builder.cast(opcode, value, builder.context().int(64))
}

/// LLVM sees even steps in such a counter only if it is extended with zeros.
fn counts_unsigned(phi: Value) -> bool {
    phi.operands().into_iter().any(|next| {
        next.is_instruction() && next.opcode() == Opcode::Add && next.has_no_unsigned_wrap()
    })
}
