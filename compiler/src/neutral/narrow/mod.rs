//! Does in 32 bits what fits there.
//!
//! Rust indexes with `usize`, and LLVM likes one width throughout, but a GPU's registers have 32
//! bits: each 64-bit sum or comparison is two instructions, a minimum four, and a division a hundred.
//! A back end runs this last, since LLVM undoes some of it.

pub mod casts;
pub mod definitions;
pub mod range;
pub mod ranges;

use std::collections::HashSet;

use warpsmith_llvm::{Builder, Opcode, Predicate, Type, Value, ValueKind};

use self::range::Range;
use self::ranges::{IndexBound, Ranges, bits};
use crate::ir::arithmetic::{Arithmetic, arithmetic, opcode};
use crate::ir::conditions::Condition;
use crate::rules::{Rule, Widths, rules};

/// How far a value is followed through operands.
const DEPTH: u32 = 6;

/// The metadata of a division in which neither operand has its top bit set.
pub const SMALL: &str = "warpsmith.small";

rules! {
    /// When an operation on words gives the same on their low halves.
    Narrowing {
        /// A comparison that can go only one way.
        Decided,
        /// A comparison of values that fit.
        Comparison,
        /// `clamp`, which is a minimum and a select unless its ends are known to be in order.
        Clamp,
        /// A conversion to a float of a value that fits.
        Conversion,
        /// A result that fits, and depends only on the low halves.
        LowBits,
        /// A division, a shift, a minimum or the like of values that fit as unsigned numbers.
        Unsigned,
        /// The same of values that fit as signed numbers.
        Signed,
    }
}

/// What an instruction becomes.
enum Plan {
    Truth(bool),
    Compare(Predicate),
    /// The signed maximum of a select's two arms. One is a minimum, whose upper end is this operand.
    Greater(usize),
    /// This conversion of the low half.
    Convert(Opcode),
    /// An operation on halves, which is then extended.
    Compute {
        kind: Arithmetic,
        is_signed: bool,
        no_unsigned_wrap: bool,
        no_signed_wrap: bool,
    },
}

pub fn narrow(function: Value, index_bound: fn(Value) -> Option<u64>) {
    casts::shorten(function, &index_bound, Widths::GPU);
    narrow_to(Widths::GPU, function, &index_bound, |_, _| {});
}

/// `learn` sees each value first, and may [assume](Ranges::assume) more of it.
pub fn narrow_to(
    widths: Widths,
    function: Value,
    index_bound: IndexBound<'_>,
    mut learn: impl FnMut(&mut Ranges<'_>, Value),
) {
    // The length of `&x[a..b]` is undefined where the check fails, and so has no range. Zero will do.
    for choice in function.instructions().into_iter().filter(|it| it.opcode() == Opcode::Select) {
        let is_open = |&arm: &usize| choice.operand(arm).kind() == ValueKind::Undef;
        if let Some(arm) =
            [1, 2].into_iter().find(is_open).filter(|_| bits(choice) == Some(widths.word))
        {
            choice.set_operand(arm, choice.ty().zero());
        }
    }
    // Decide everything first: what is known names instructions that rewriting replaces.
    let mut plans = Vec::new();
    Ranges::walk_inductively(widths, function, index_bound, |ranges, value| {
        learn(ranges, value);
        if value.is_instruction() {
            plans.extend(plan(value, ranges, widths).map(|plan| (value, plan)));
        }
    });
    // A counter that stepped in another width would no longer be seen as one.
    let planned: HashSet<_> = plans.iter().map(|plan| plan.0).collect();
    let steps_widely = |phi: Value| {
        let is_step = |next: &Value| {
            next.opcode() == Opcode::Add && next.is_instruction() && next.operand(0) == phi
        };
        phi.opcode() == Opcode::Phi
            && phi.operands().iter().filter(|it| is_step(it)).any(|it| !planned.contains(it))
    };
    plans.retain(|plan| !steps_widely(plan.0));
    let (half, mut phis) = (function.context().int(widths.narrow), Vec::new());
    for (instruction, plan) in plans {
        let narrow = rewrite(instruction, plan, half);
        match instruction.opcode() {
            Opcode::Phi => phis.push((instruction, narrow)),
            _ => instruction.erase(),
        }
    }
    for (old, new) in phis {
        for (value, from) in old.incoming() {
            // Two edges from one block must bring the same value.
            let input = || low_half(&Builder::before(from.terminator()), value, half, 0);
            new.add_incoming(new.incoming_from(from).unwrap_or_else(input), from);
        }
        old.erase();
    }
}

fn plan(instruction: Value, ranges: &Ranges<'_>, widths: Widths) -> Option<Plan> {
    use Arithmetic::*;
    use Opcode::*;
    let is_comparison = instruction.opcode() == ICmp;
    let is_conversion = matches!(instruction.opcode(), UIToFP | SIToFP);
    let width =
        bits(if is_comparison || is_conversion { instruction.operand(0) } else { instruction })?;
    let is_clamp = width == widths.narrow && instruction.opcode() == Select;
    if width != widths.word && !is_comparison && !is_clamp {
        return None;
    }
    let (unsigned, signed) = (Range::unsigned(widths.narrow), Range::signed(widths.narrow));
    let operand = |index| ranges.of(instruction.operand(index));
    let both_fit = |range| operand(0).is_within(range) && operand(1).is_within(range);
    let shifts_within = || operand(1).is_within(Range::new(0, i128::from(widths.narrow) - 1));
    let exactly = |kind, is_signed| Plan::Compute {
        kind,
        is_signed,
        no_unsigned_wrap: false,
        no_signed_wrap: false,
    };
    let kind = arithmetic(instruction);
    Narrowing::first(|rule| match (rule, kind) {
        (Narrowing::Decided, Instruction(ICmp)) => {
            let (predicate, a, b) = (instruction.predicate(), operand(0), operand(1));
            let holds = a.is_always(predicate, b, width);
            (holds || a.is_always(predicate.inverse(), b, width)).then_some(Plan::Truth(holds))
        }
        (Narrowing::Comparison, Instruction(ICmp)) if width == widths.word => {
            match instruction.predicate() {
                predicate if both_fit(unsigned) => Some(Plan::Compare(without_sign(predicate))),
                predicate => both_fit(signed).then_some(Plan::Compare(predicate)),
            }
        }
        (Narrowing::Conversion, Instruction(UIToFP | SIToFP)) if operand(0).is_within(unsigned) => {
            Some(Plan::Convert(UIToFP))
        }
        (Narrowing::Conversion, Instruction(SIToFP)) => {
            operand(0).is_within(signed).then_some(Plan::Convert(SIToFP))
        }
        _ if is_conversion => None,
        (Narrowing::Clamp, Instruction(Select)) => {
            let test = Condition { value: instruction.operand(0), holds: true }.comparison()?;
            let (low, capped) = (instruction.operand(1), instruction.operand(2));
            (arithmetic(capped) == MinSigned
                && (test.predicate, test.right) == (Predicate::Slt, low))
                .then_some(())?;
            let end = 1 - capped.arguments().iter().position(|&it| it == test.left)?;
            let [value, high] = [test.left, capped.operand(end)].map(|it| ranges.of(it));
            let fits = [value, operand(1), high].iter().all(|it| it.is_within(signed));
            (fits && operand(1).most <= high.least).then_some(Plan::Greater(end))
        }
        (Narrowing::LowBits, Instruction(opcode)) if !is_clamp => {
            let result = ranges.of(instruction);
            let is_arithmetic =
                matches!(opcode, Add | Sub | Mul) || (opcode == Shl && shifts_within());
            (is_arithmetic || matches!(opcode, And | Or | Xor | Select | Phi)).then_some(())?;
            (result.is_within(unsigned) || result.is_within(signed)).then_some(())?;
            // Where a product of halves wraps even a word, its range says nothing of the halves.
            let keeps = |range| is_arithmetic && result.is_within(range) && both_fit(range);
            let cannot_wrap = opcode != Mul
                || operand(0).magnitude() * operand(1).magnitude() <= Range::signed(width).most;
            Some(Plan::Compute {
                kind,
                is_signed: !result.is_natural(),
                no_unsigned_wrap: keeps(unsigned) && cannot_wrap,
                no_signed_wrap: keeps(signed) && cannot_wrap,
            })
        }
        (Narrowing::Unsigned, _) => {
            let kind = match kind {
                Instruction(UDiv | SDiv) => Instruction(UDiv),
                Instruction(URem | SRem) => Instruction(URem),
                Instruction(LShr | AShr) if shifts_within() => Instruction(LShr),
                MinUnsigned | MinSigned => MinUnsigned,
                MaxUnsigned | MaxSigned => MaxUnsigned,
                SaturatingSub => SaturatingSub,
                _ => return None,
            };
            let is_small = matches!(kind, Instruction(UDiv | URem)) && both_fit(signed);
            both_fit(unsigned).then_some(Plan::Compute {
                kind,
                is_signed: false,
                no_unsigned_wrap: false,
                no_signed_wrap: is_small,
            })
        }
        (Narrowing::Signed, Magnitude) => {
            operand(0).is_within(signed).then(|| exactly(kind, false))
        }
        (Narrowing::Signed, _) => {
            let suits = match kind {
                Instruction(SDiv | SRem) => {
                    operand(0).least > signed.least || operand(1).is_natural()
                }
                Instruction(AShr) => shifts_within(),
                _ => matches!(kind, MinUnsigned | MaxUnsigned | MinSigned | MaxSigned),
            };
            (suits && both_fit(signed)).then(|| exactly(kind, !ranges.of(instruction).is_natural()))
        }
        _ => None,
    })
}

fn without_sign(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Slt => Predicate::Ult,
        Predicate::Sle => Predicate::Ule,
        Predicate::Sgt => Predicate::Ugt,
        Predicate::Sge => Predicate::Uge,
        unsigned => unsigned,
    }
}

/// Gives the users of `instruction` its narrow form, and returns that. A phi has no inputs yet.
fn rewrite(instruction: Value, plan: Plan, half: Type) -> Value {
    use Arithmetic::*;
    let mut builder = Builder::before(instruction);
    let part = |index| low_half(&builder, instruction.operand(index), half, DEPTH);
    let call = |name: &str, second| {
        builder.call_named(&format!("llvm.{name}.{half:?}"), half, &[part(0), second])
    };
    let (narrow, is_signed) = match plan {
        Plan::Truth(holds) => (instruction.ty().constant(holds.into()), false),
        Plan::Compare(predicate) => (builder.compare(predicate, part(0), part(1)), false),
        Plan::Convert(opcode) => (builder.cast(opcode, part(0), instruction.ty()), false),
        Plan::Greater(end) => {
            let capped = part(2);
            // The select hid an upper end that is poison.
            if capped.is_instruction() && capped.opcode() == Opcode::Call {
                capped.set_operand(end, Builder::before(capped).freeze(capped.operand(end)));
            }
            (builder.call_named(&format!("llvm.smax.{half:?}"), half, &[capped, part(1)]), true)
        }
        Plan::Compute { kind, is_signed, no_unsigned_wrap, no_signed_wrap } => {
            let narrow = match kind {
                Instruction(Opcode::Phi) => builder.phi(half, &[]),
                Instruction(Opcode::Select) => {
                    builder.select(instruction.operand(0), part(1), part(2))
                }
                Instruction(opcode) => builder.binary(opcode, part(0), part(1)),
                MinUnsigned => call("umin", part(1)),
                MaxUnsigned => call("umax", part(1)),
                MinSigned => call("smin", part(1)),
                MaxSigned => call("smax", part(1)),
                SaturatingSub => call("usub.sat", part(1)),
                Magnitude => call("abs", builder.context().int(1).zero()),
            };
            if no_unsigned_wrap && narrow.is_instruction() {
                narrow.set_no_unsigned_wrap();
            }
            if no_signed_wrap && narrow.is_instruction() {
                match narrow.opcode() {
                    Opcode::UDiv | Opcode::URem => {
                        narrow.set_metadata(SMALL, Some(half.context().metadata_node(&[])))
                    }
                    _ => narrow.set_no_signed_wrap(),
                }
            }
            (narrow, is_signed)
        }
    };
    if instruction.opcode() == Opcode::Phi {
        builder = Builder::before(instruction.block().start());
    }
    let extension = if is_signed { Opcode::SExt } else { Opcode::ZExt };
    instruction.replace_uses(builder.cast(extension, narrow, instruction.ty()));
    narrow
}

/// The low half of `value`, computed narrowly where nothing else needs the rest.
fn low_half(builder: &Builder, value: Value, half: Type, depth: u32) -> Value {
    let part = |index| low_half(builder, value.operand(index), half, depth - 1);
    let is_own = || depth > 0 && value.has_one_use() && value.block() == builder.block();
    let shifts_within =
        || value.operand(1).as_u64().is_some_and(|by| Some(by) < half.int_bits().map(u64::from));
    match opcode(value) {
        _ if !value.is_instruction() || value.ty() == half => builder.resize(value, half),
        Opcode::ZExt => builder.resize(value.operand(0), half),
        Opcode::SExt if value.operand(0).ty() == half => value.operand(0),
        opcode @ (Opcode::Add
        | Opcode::Sub
        | Opcode::Mul
        | Opcode::And
        | Opcode::Or
        | Opcode::Xor)
            if is_own() =>
        {
            builder.binary(opcode, part(0), part(1))
        }
        Opcode::Shl if is_own() && shifts_within() => builder.shl(part(0), part(1)),
        // In a loop, the cut would make a fixed limit look as if it changed.
        _ if value.block() != builder.block() => {
            Builder::before(value.block().terminator()).resize(value, half)
        }
        _ => builder.resize(value, half),
    }
}
