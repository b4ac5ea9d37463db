//! Makes counted loops of `for i in a..=b`.
//!
//! So that it cannot overflow, that iterator adds `(i < b) as T` to its counter, and goes on if
//! `i < b` and the sum is at most `b`. LLVM sees no counter in this, and unrolls no such loop.

use warpsmith_llvm::{Builder, Cfg, Loop, Opcode, Predicate, Value};

use crate::ir::conditions::{Comparison, Condition, comparisons};
use crate::ir::counters::repeats;
use crate::neutral::narrow::range::Range;
use crate::rules::{Rule, rules};

rules! {
    /// How the counter moves.
    Inclusive {
        Rising,
        Falling,
        /// By a select, on a test that also ends the loop.
        Selected,
    }
}

/// Returns whether it changed any loop.
pub fn simplify(function: Value) -> bool {
    let mut is_changed = false;
    for found in Cfg::new(function).loops() {
        for phi in found.header.phis() {
            let outcome = Inclusive::first(|rule| match rule {
                Inclusive::Selected => take_arm(&found, phi),
                _ => simplify_counter(&found, phi, rule == Inclusive::Rising),
            });
            is_changed |= outcome.is_some();
        }
    }
    is_changed
}

/// Gives `phi`, and the other tests, the arm that the select takes whenever the loop goes on.
fn take_arm(own: &Loop, phi: Value) -> Option<()> {
    let (repeats, latch) = (repeats(own)?, own.latches[0]);
    let next = phi.incoming_from(latch).filter(|it| it.is_instruction())?;
    (next.opcode() == Opcode::Select).then_some(())?;
    let mut tests = repeats.parts();
    let choice = Some(tests.remove(0)).filter(|test| test.value == next.operand(0))?;
    let (arm, branch) = (next.operand(if choice.holds { 1 } else { 2 }), latch.terminator());
    phi.set_operand(phi.incoming().iter().position(|input| input.1 == latch)?, arm);

    let builder = Builder::before(branch);
    let truth = |test: Condition| match test.comparison() {
        Some(Comparison { left, predicate, right }) if left == next => {
            builder.compare(predicate, arm, right)
        }
        _ if test.holds => test.value,
        _ => builder.not(test.value),
    };
    let first = truth(choice);
    let goes = tests.into_iter().fold(first, |a, b| builder.select(a, truth(b), a.ty().zero()));
    branch.set_operand(0, if repeats.holds { goes } else { builder.not(goes) });
    Some(())
}

fn simplify_counter(own: &Loop, phi: Value, rises: bool) -> Option<()> {
    let [latch] = own.latches[..] else { return None };
    let (branch, next) = (latch.terminator(), phi.incoming_from(latch)?);
    let repeats_if = branch.successors()[0] == own.header;
    let mut tests = Condition { value: branch.condition()?, holds: repeats_if }.parts();

    let (_, has_room) = step(next, phi).filter(|step| step.0 == rises)?;
    let room = comparisons(&tests)
        .map(strict)
        .find(|test| test.left == phi && test.order() == Some((rises, 1)))?;
    let [has_room] = (Condition { value: has_room, holds: true }).parts()[..] else { return None };
    comparisons(&[has_room]).map(strict).find(|&test| test == room)?;

    let builder = Builder::before(branch);
    let plain = builder.add(phi, phi.ty().constant(if rises { 1 } else { u64::MAX }));
    match room.is_signed() {
        true => plain.set_no_signed_wrap(),
        false if rises => plain.set_no_unsigned_wrap(),
        false => {}
    }
    phi.set_operand(phi.incoming().iter().position(|input| input.1 == latch)?, plain);

    let reaches = STRICT.iter().find(|pair| pair.1 == room.predicate).map(|pair| pair.0);
    let reaches = reaches.map(|predicate| strict(Comparison { predicate, left: next, ..room }));
    let is_implied = |test: Comparison| Some(strict(test)) == reaches;
    tests.retain(|&test| !comparisons(&[test]).any(is_implied));
    let truths =
        tests.iter().map(|test| if test.holds { test.value } else { builder.not(test.value) });
    let repeats = truths.reduce(|a, b| builder.select(a, b, a.ty().zero()))?;
    branch.set_operand(0, if repeats_if { repeats } else { builder.not(repeats) });
    Some(())
}

/// Each order that allows equality, with its strict form.
const STRICT: [(Predicate, Predicate); 4] = [
    (Predicate::Ule, Predicate::Ult),
    (Predicate::Sle, Predicate::Slt),
    (Predicate::Uge, Predicate::Ugt),
    (Predicate::Sge, Predicate::Sgt),
];

/// Writes `i <= 2` as `i < 3`, since LLVM may give either.
fn strict(test: Comparison) -> Comparison {
    let rewritten = || {
        let predicate = STRICT.iter().find(|pair| pair.0 == test.predicate)?.1;
        let (bits, (is_below, _)) =
            (test.right.ty().int_bits().filter(|&bits| bits <= 64)?, test.order()?);
        let (limit, all) = match test.is_signed() {
            true => (i128::from(test.right.as_i64()?), Range::signed(bits)),
            false => (i128::from(test.right.as_u64()?), Range::unsigned(bits)),
        };
        let limit = limit + if is_below { 1 } else { -1 };
        let right = test.right.ty().constant(limit as u64 & u64::MAX >> (64 - bits));
        (all.least..=all.most).contains(&limit).then_some(Comparison { predicate, right, ..test })
    };
    rewritten().unwrap_or(test)
}

/// If `next` is `phi` plus or minus a boolean: whether it is plus, and the boolean.
fn step(next: Value, phi: Value) -> Option<(bool, Value)> {
    matches!(next.opcode(), Opcode::Add | Opcode::Sub).then_some(())?;
    let amount = match next.operands()[..] {
        [a, b] if a == phi => b,
        [a, b] if b == phi && next.opcode() == Opcode::Add => a,
        _ => return None,
    };
    let is_boolean = matches!(amount.opcode(), Opcode::ZExt | Opcode::SExt)
        && amount.operand(0).ty().int_bits() == Some(1);
    let rises = (amount.opcode() == Opcode::ZExt) == (next.opcode() == Opcode::Add);
    (is_boolean && phi.ty().int_bits() <= Some(64)).then(|| (rises, amount.operand(0)))
}
