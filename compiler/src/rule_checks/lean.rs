//! Examples for the rules that rest on what the host promises.

use super::Exemplified;
use super::example::Example;
use super::loops::repeating;
use super::passes::Pass;
use crate::neutral::lean::division::Division;
use crate::neutral::lean::formulas::Formulated;
use crate::neutral::lean::limits::Limit;
use crate::neutral::lean::positions::Spelling;

impl Exemplified for Spelling {
    fn examples(self) -> Vec<Example> {
        let reads =
            "%t = ask thread_idx; %k = ask block_idx; %size = ask block_dim; %grid = ask grid_dim";
        let body = match self {
            Self::Sum | Self::Product => {
                "%start = mul N {%k|%grid|%t}, %size; %x = {add|sub} N %start, {%t|%k|0}; observe N %x"
            }
            Self::Unchanged => {
                "%start = {mul N %k, %size|mul N %size, %size|add N %k, -1}; %wide = {zext|sext} N %start to W;
                 %kept = and W %wide, {7|3|-1}; %own = zext N %t to W; %x = add W %kept, %own; observe W %x"
            }
        };
        vec![Pass::Positions.on(format!("{reads}; {body}"))]
    }
}

impl Exemplified for Formulated {
    fn examples(self) -> Vec<Example> {
        let divisor = match self {
            Self::Constant => "%y = add W %a, {1|-3}",
            Self::Given => "%k = {ask threads|add N %m, 0}; %y = zext N %k to W",
            Self::Operation => "%y = {add|sub|mul|udiv|and|umin|umax|xor} W %a, {%a|5}",
            Self::Shift => "%y = {shl|lshr|ashr} W %a, {1|3}",
            Self::Cast => "%k = trunc W %a to N; %y = {zext|sext} N %k to W",
        };
        // The host works out the divisor, so the quotient shows any mistake in that.
        vec![Pass::Limits.on(format!("{divisor}; %x = udiv W %d, %y; observe W %x"))]
    }
}

impl Exemplified for Division {
    fn examples(self) -> Vec<Example> {
        let bodies: &[_] = match self {
            Self::Small => {
                &["%y = and W %d, {7|15|31}; %x = {udiv|urem|sdiv|srem} W %y, %a; observe W %x"]
            }
            Self::Unsigned => &[
                "%k = xor W %a, 0; %y = add W %a, 9; %x = {udiv|urem} W %d, {%a|%y|%k}; observe W %x",
                "%x = {udiv|urem} N %n, %m; observe N %x",
            ],
            Self::Signed => &[
                "%x = {sdiv|srem} W %d, %c; observe W %x",
                "%x = {sdiv|srem} N %n, %m; observe N %x",
            ],
        };
        bodies.iter().map(|&body| Pass::Limits.on(body)).collect()
    }
}

/// `%y` goes into a product that is compared with a size, and so is wanted in a narrow integer.
const INDEXED: &str = "%x = mul W %y, %a; %t = icmp ult W %x, %a; observe i1 %t; observe W %x";

impl Exemplified for Limit {
    fn examples(self) -> Vec<Example> {
        // The host knows only a bound for `%i`, which differs between threads.
        let thread = "%own = ask index; %i = zext N %own to W";
        let definition = match self {
            Self::Formula => "%y = {add|sub|mul} W {%a|%c}, {1|-3}".into(),
            Self::Index => {
                "%k = ask {index|block_idx|grid_dim}; %low = and N %k, 7; %y = zext N %low to W"
                    .into()
            }
            Self::Arithmetic => format!(
                "{thread}; %k = and W %a, 5; %y = {{add|sub|mul|shl|xor}} W %i, {{%a|%k|1|-1}}"
            ),
            Self::Quotient => {
                format!("{thread}; %k = sub W %i, {{0|1}}; %y = {{udiv|lshr}} W %k, {{%a|1}}")
            }
            Self::Lesser => format!(
                "{thread}; %k = sub W %i, {{0|2}}; %y = {{urem|and|umin|srem|usub.sat}} W {{%k, %a|%a, %k}}"
            ),
            Self::Greater => format!(
                "{thread}; %k = sub W 1, %i; %when = icmp eq W %i, 1; %y = {{umin W %k,|umax W %k,|smin W %k,|smax W %k,|select i1 %when, W %k, W}} %a"
            ),
            Self::Extension => {
                "%own = ask index; %k = sub N %own, {0|1}; %y = {zext|sext} N %k to W".into()
            }
            Self::Constant => "%y = {zext|sext} i2 %s to W".into(),
            Self::Counter => {
                let latch = "%next = add W %i, {1|2|-1}; %go = icmp {ult|sle|sgt} W {%next|%i}, %e";
                let body = format!("%y = add W %i, 0; {INDEXED}");
                return vec![
                    Pass::Limits
                        .on(format!("%e = and W %b, 3; {}", repeating("W", "{0|3}", &body, latch))),
                ];
            }
        };
        let mut examples = vec![Pass::Limits.on(format!("{definition}; {INDEXED}"))];
        if self == Self::Formula {
            // A value is bounded by what it has been compared with, and a `freeze` hides no range.
            examples.push(Pass::Limits.on(format!(
                "%k = {{add nuw|or disjoint|xor}} W %d, 1; %y = {{freeze W %k|add W %k, 0}}; %when = icmp {{ult|slt|ugt}} W %y, %a;
                 br i1 %when, label %then, label %join; then:; {INDEXED}; br label %join; join:"
            )));
        }
        examples
    }
}
