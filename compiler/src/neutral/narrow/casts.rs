//! Converts a float to 32 bits where `as usize` makes an index of it.
//!
//! A conversion to 64 bits is slow, above all on cards for games, and so is each comparison after it.

use std::collections::HashMap;

use warpsmith_llvm::{Builder, Cfg, Opcode, Predicate, Value};

use super::range::Range;
use super::ranges::{IndexBound, Ranges, bits};
use crate::ir::arithmetic::{Arithmetic, arithmetic};
use crate::ir::sites::doomed_blocks;
use crate::rules::{Rule, Widths, rules};

const CONVERT: &str = "llvm.fptoui.sat.";

rules! {
    /// The uses of a word that are the same if it stops at the greatest narrow number.
    Saturated {
        /// It is known to be less than that.
        Fitting,
        /// It is compared with a value that is less, or limited by one.
        Compared,
    }
}

pub fn shorten(function: Value, index_bound: IndexBound<'_>, widths: Widths) {
    let is_cast = |value: &Value| {
        value.called_function().is_some_and(|it| it.name().starts_with(CONVERT))
            && bits(*value) == Some(widths.word)
    };
    let casts = Vec::from_iter(function.instructions().into_iter().filter(is_cast));
    if casts.is_empty() {
        return;
    }
    casts.iter().flat_map(|cast| cast.users()).for_each(sink_sum);
    let doomed = doomed_blocks(&Cfg::new(function));
    let below = Range::new(0, Range::unsigned(widths.narrow).most - 1);
    let mut suits: HashMap<_, _> = casts.iter().map(|&cast| (cast, true)).collect();
    Ranges::walk(function, index_bound, |ranges, user| {
        if !user.is_instruction() {
            return;
        }
        let is_order = match arithmetic(user) {
            Arithmetic::Instruction(Opcode::ICmp) => {
                use Predicate::*;
                !matches!(user.predicate(), Slt | Sle | Sgt | Sge)
            }
            kind => kind == Arithmetic::MinUnsigned,
        };
        for (place, operand) in user.operands().into_iter().enumerate() {
            let Some(suits) = suits.get_mut(&operand) else { continue };
            let is_phi = user.opcode() == Opcode::Phi;
            *suits &= doomed.contains(&user.block())
                || Saturated::any(|rule| match rule {
                    Saturated::Fitting => !is_phi && ranges.of(operand).is_within(below),
                    Saturated::Compared => {
                        is_order && ranges.of(user.operand(1 - place)).is_within(below)
                    }
                });
        }
    });
    let half = function.context().int(widths.narrow);
    for cast in casts.into_iter().filter(|cast| suits[cast]) {
        let (builder, float) = (Builder::before(cast), cast.operand(0));
        let name =
            cast.callee().name().replacen(&format!("{:?}", cast.ty()), &format!("{half:?}"), 1);
        let short = builder.resize(builder.call_named(&name, half, &[float]), cast.ty());
        for user in cast.users() {
            // A panic reports the whole number, which is made only on the way there.
            if !doomed.contains(&user.block()) {
                redirect(user, cast, short);
            } else if user.opcode() != Opcode::Phi {
                redirect(user, cast, Builder::before(user).insert(cast.duplicate()));
            }
        }
    }
}

/// Makes `index + 1` anew where it is used, which may be past the check of `index`.
fn sink_sum(sum: Value) {
    let is_sum = sum.opcode() == Opcode::Add && sum.operand(1).is_constant();
    if is_sum && sum.users().iter().all(|user| user.opcode() != Opcode::Phi) {
        for user in sum.users() {
            redirect(user, sum, Builder::before(user).insert(sum.duplicate()));
        }
        sum.erase();
    }
}

fn redirect(user: Value, old: Value, new: Value) {
    let places = user.operands().into_iter().enumerate().filter(|it| it.1 == old);
    places.for_each(|(place, _)| user.set_operand(place, new));
}
