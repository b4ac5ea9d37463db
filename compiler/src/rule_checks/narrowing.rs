//! Examples for the rules that narrow arithmetic.

use super::Exemplified;
use super::example::{Example, Pass};
use crate::neutral::narrow::Narrowing;
use crate::neutral::narrow::maxima::Maximum;

/// `%u` is at most 3, and `%v` fits a narrow integer.
const SMALL: &str = "%u = zext i2 %s to W; %v = zext N %m to W";

impl Exemplified for Maximum {
    fn examples(self) -> Vec<Example> {
        let definition = match self {
            Self::Compared => {
                "%when = icmp {ult|ule|ugt|uge|slt} W {%a, %v|%v, %a};
                 br i1 %when, {label %then, label %join|label %join, label %then};
                 then:; %y = udiv W %a, 3; observe W %y; br label %join; join:; %x = add W %a, 0"
            }
            Self::First => "%x = {udiv|usub.sat|sub nuw|sub} W {%v, %a|%a, %v}",
            Self::Lesser => "%x = {and|urem|umin} W {%v, %a|%a, %v}",
            Self::Greater => "%x = {umax W %v,|select i1 %f, W %v, W} {%u|%a}",
            Self::Sum => "%x = add W %u, {%u|%v|4|5|-1}",
            Self::Bits => "%x = {or|xor} W {%u|%v}, {%v|8|%a}",
            Self::Product => "%x = mul W %u, {2|3|%u|-1}",
            Self::ShiftLeft => "%x = shl W %u, {1|2|5|%v}",
            Self::ShiftRight => "%x = lshr W {%a|%v}, {2|3|%u}",
            Self::Index => "%i = call W @index(i2 %s); %x = add W %i, {4|5}",
        };
        // A division is narrowed only if `%x` fits, and shows its upper bits.
        vec![Pass::Narrow.on(format!("{SMALL}; {definition}; %z = udiv W %x, 1; observe W %z"))]
    }
}

impl Exemplified for Narrowing {
    fn examples(self) -> Vec<Example> {
        let body = match self {
            Self::Comparison => {
                "%t = icmp {eq|ne|ult|ule|ugt|uge|slt|sge} W %v, {%u|%a|7|8}; observe i1 %t"
            }
            Self::LowBits => {
                "%y = {add|sub|mul|xor|shl|lshr|udiv} W %a, {%b|2|4};
                 %x = {and W %y, %v|select i1 %f, W %u, W %v}; observe W %x"
            }
            Self::Operands => {
                "%x = {udiv|urem|lshr|umin|umax|usub.sat|smin|sdiv} W %v, {%u|%a|2|4}; observe W %x"
            }
        };
        vec![Pass::Narrow.on(format!("{SMALL}; {body}"))]
    }
}
