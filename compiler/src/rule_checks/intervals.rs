//! Examples for the rules that bound an index inside a loop, and prove its check.

use super::Exemplified;
use super::example::Example;
use super::passes::Pass;
use crate::ir::conditions::Part;
use crate::neutral::bounds::definitions::Definition;
use crate::neutral::bounds::guards::Guard;
use crate::neutral::bounds::polynomial::Expansion;
use crate::neutral::bounds::prover::Proof;

/// `%i` counts from `start` up to `%a`, as an unsigned or a signed number.
fn counting(start: &str, body: &str) -> Example {
    Pass::Version.on(format!(
        "br label %loop; loop:; %i = phi W [{start}, %entry], [%next, %latch]; {body};
         br label %latch; latch:; observe W %i; %next = add W %i, 1;
         %go = icmp {{ult|slt}} W %next, %a; br i1 %go, label %loop, label %exit; exit:"
    ))
}

/// Checks `%x`, which `definition` makes from `%i` and `%b`, against `%c`.
fn bounding(definition: &str) -> Example {
    counting("{0|-2}", &format!("{definition}; %ok = icmp {{ult|sgt}} W %x, %c; check %ok %x"))
}

/// Checks `%x` where `%when` holds.
fn guarding(condition: &str) -> Example {
    counting(
        "{0|-2}",
        &format!("{condition}; br i1 %when, label %then, label %latch; then:; index %x %c"),
    )
}

impl Exemplified for Definition {
    fn examples(self) -> Vec<Example> {
        let definitions: &[&str] = match self {
            Self::Sum => &["%x = {add|or disjoint} W %i, %b"],
            Self::Difference => &["%x = sub W {%i, %b|%b, %i}"],
            Self::Product => &["%x = mul W %i, {%b|-1}", "%x = mul W %i, %i"],
            Self::Complement => &["%x = xor W %i, -1"],
            Self::ShiftLeft => &["%x = shl W %i, {1|3}"],
            Self::ShiftRight => &["%y = add W %i, %b; %x = {lshr|ashr} W %y, 1"],
            Self::Quotient => &["%x = udiv W {%i, %b|%b, %i}"],
            Self::Remainder => &["%y = {xor|sub} W %i, 3; %x = urem W %y, %b"],
            Self::Truncation => &["%y = trunc W %i to N; %x = {zext|sext} N %y to W"],
            Self::Flag => &["%y = icmp ult W %i, %b; %x = {zext|sext} i1 %y to W"],
            Self::Extension => &[
                "%y = trunc W %i to N; %z = add N %y, %m; %x = {zext|sext} N %z to W",
                "%y = trunc W %i to i2; %z = add i2 %y, %s; %x = {zext|sext} i2 %z to W",
            ],
            Self::Digit => &[
                "%y = xor W %i, %b; %z = trunc W %y to i2; %x = {zext|sext} i2 %z to W",
                "%y = trunc W %i to i2; %z = xor i2 %y, %s; %x = {zext|sext} i2 %z to W",
            ],
            Self::RoundDown => &["%y = add W %i, %b; %x = and W %y, {-2|-4}"],
            Self::Mask => &["%y = {xor|sub} W %i, 3; %x = and W {%y, %b|%b, %y}"],
            Self::Select => &[
                // With `%b` = 0 the first arm is never taken.
                "%when = icmp {ult|sgt} W %i, %b; %third = udiv W %i, 3;
                 %j = select i1 %when, W %third, W %i; %x = add W %j, {%j|1}",
            ],
            Self::Carried => &["%x = add W %i, 0"],
            Self::Join => {
                &["%when = icmp {ult|sge} W %i, %b; br i1 %when, label %then, label %join;
                 then:; %y = sub W %i, %b; br label %join;
                 join:; %x = phi W [%y, %then], [%i, %loop]"]
            }
            Self::UnsignedMinimum => &["%y = {xor|sub} W %i, 3; %x = umin W {%y, %b|%b, %y}"],
            Self::Extreme => &["%x = {umax|smin|smax} W %i, %b"],
            Self::SaturatingDifference => &["%x = usub.sat W {%i, %b|%b, %i}"],
        };
        definitions.iter().map(|text| bounding(text)).collect()
    }
}

impl Exemplified for Guard {
    fn examples(self) -> Vec<Example> {
        vec![guarding(match self {
            Self::Unequal => "%when = icmp ne W %i, %b; %x = add W %i, {1|-1}",
            Self::UnsignedBelow => "%x = {xor|sub} W %i, 3; %when = icmp {ult|ule} W %x, %b",
            Self::Ordered => "%when = icmp {ugt|uge|slt|sle|sgt|sge} W %i, %b; %x = sub W %i, %b",
        })]
    }
}

impl Exemplified for Part {
    fn examples(self) -> Vec<Example> {
        let joined = match self {
            Self::Both => "%when = {and i1 %one, %two|select i1 %one, i1 %two, i1 false}",
            Self::Neither => {
                "%any = {or i1 %one, %two|select i1 %one, i1 true, i1 %two}; %when = xor i1 %any, true"
            }
            Self::Negation => "%when = xor i1 %one, true",
        };
        let tests = "%one = icmp ult W %i, %b; %two = icmp ugt W %i, 1";
        vec![
            guarding(&format!("{tests}; {joined}; %x = sub W %i, {{0|2}}")),
            counting("%c", &format!("{tests}; {joined}; check %when %i")),
        ]
    }
}

impl Exemplified for Proof {
    fn examples(self) -> Vec<Example> {
        match self {
            Self::Invariant => vec![
                counting("0", "check %f %i"),
                // The check is in an arm that the whole loop may skip.
                counting(
                    "0",
                    "br i1 %f, label %then, label %latch; then:; index %i %c; check %f %i",
                ),
            ],
            Self::FixedSide => vec![
                counting(
                    "%b",
                    "%ok = icmp {ult|ule|ugt|uge|slt|sle|sgt|sge} W %i, %c; check %ok %i",
                ),
                counting(
                    "%b",
                    "%y = trunc W %i to N; %ok = icmp {ult|uge|sle|sgt} N %y, %m; check %ok %i",
                ),
            ],
            Self::Gap => vec![moving("add W %i, %c", "{ult|ule|slt|sge}")],
            Self::Apart => vec![
                counting("%b", "%ok = icmp ne W {%i, %c|%c, %i}; check %ok %i"),
                counting("%b", "%y = trunc W %i to N; %ok = icmp ne N %y, %m; check %ok %i"),
            ],
        }
    }
}

/// Checks that `%i + %b` is below `%end`, which `definition` makes.
fn moving(definition: &str, predicate: &str) -> Example {
    counting(
        "0",
        &format!(
            "%start = add W %i, %b; %end = {definition}; %ok = icmp {predicate} W %start, %end; check %ok %end"
        ),
    )
}

impl Exemplified for Expansion {
    fn examples(self) -> Vec<Example> {
        let rows = |start: &str, end: &str| {
            let ends = format!("%j = add W %i, 1; %start = {start}; %end = {end}");
            counting(
                "%b",
                &format!("{ends}; %ok = icmp {{ult|sle}} W %start, %end; check %ok %end"),
            )
        };
        vec![match self {
            Self::Sum => moving("{add|or disjoint} W %c, %i", "ule"),
            Self::Difference => moving("sub W {%i, %c|%c, %i}", "{ule|slt}"),
            Self::Shift => rows("shl W %i, 1", "shl W %j, {1|2}"),
            Self::Product => rows("mul W %i, %c", "mul W %j, {%c|%j}"),
        }]
    }
}
