//! Examples for the rules that narrow arithmetic.

use super::Exemplified;
use super::example::Example;
use super::loops::repeating;
use super::passes::Pass;
use crate::neutral::narrow::Narrowing;
use crate::neutral::narrow::casts::Saturated;
use crate::neutral::narrow::definitions::Defined;
use crate::neutral::narrow::ranges::Compared;

/// `%u` is at most 3, `%v` fits a narrow integer, and `%w` a signed one.
const SMALL: &str = "%u = zext i2 %s to W; %v = zext N %m to W; %w = sext N %m to W";

/// Compares `%x` with many numbers. Each comparison that its range decides is removed, and so a range
/// that is one too small shows.
fn probes() -> String {
    let probe = |n: i32| format!("%t{} = icmp slt W %x, {n}; observe i1 %t{0}; ", n + 8);
    (-8..=9).map(probe).collect::<String>() + "%z = udiv W %x, 1; observe W %z"
}

fn ranged(definition: &str) -> Example {
    Pass::Narrow.on(format!("{SMALL}; {definition}; {}", probes()))
}

impl Exemplified for Compared {
    fn examples(self) -> Vec<Example> {
        let (test, value) = match self {
            Self::UnsignedBelow => ("{ult|ule|ugt} W %x, {%u|%v|%w}", "{%a|%w}"),
            Self::Ordered => ("{slt|sle|sgt|sge|ugt|uge} W %x, {%u|%w|2}", "{%v|%a}"),
            Self::Unequal => ("{ne|eq} W %x, {0|3|-4|%u}", "{%u|%w}"),
        };
        let under = |before: &str, test: &str, after: &str| {
            Pass::Narrow.on(format!(
                "{SMALL}; {before}; %when = icmp {test}; br i1 %when, label %then, label %join;
                 then:; {after}; {}; br label %join; join:; observe W %v",
                probes()
            ))
        };
        vec![
            under(&format!("%x = add W {value}, 0"), test, ""),
            Pass::Narrow.on(format!(
                "{SMALL}; %x = add W {value}, 0; %when = icmp {test}; call void @llvm.assume(i1 %when); {}",
                probes()
            )),
            // What a test says of a value reaches what has been made of it.
            under("%x = add W %v, {-1|1}", &test.replace("%x", "%v"), ""),
            under("%y = add W %v, {7|8}; %x = and W %y, 7", &test.replace("%x", "%v"), ""),
        ]
        .into_iter()
        .chain((self == Self::UnsignedBelow).then(|| {
            under(
                "%x = zext N %m to W; %k = {add N %n, 0|and N %n, 3}",
                "{ult|ule|slt} N %m, %k",
                "",
            )
        }))
        .collect()
    }
}

impl Exemplified for Defined {
    fn examples(self) -> Vec<Example> {
        let looping = |start: &str, latch: &str| {
            let body = format!("%x = add W %i, 0; {}", probes());
            Pass::Narrow.on(format!("{SMALL}; {}", repeating("W", start, &body, latch)))
        };
        vec![match self {
            Self::Rest => Pass::Narrow.on(format!(
                "{SMALL}; %y = {{lshr W %v, 1|udiv W %v, %u|shl W %v, 1|add W %u, 0|add W %w, 0}};
                 %when = icmp {{ule|ult|sle|uge}} W %y, {{%v|7}}; br i1 %when, label %then, label %join;
                 then:; %x = sub W %v, %y; {}; br label %join; join:; observe W %v",
                probes()
            )),
            Self::Invariant => looping(
                "{%u|%v|%w}",
                "%y = add W %i, {%u|1|4}; %next = {lshr W %y, 1|udiv W %y, 3|xor W %y, 1}; %go = icmp ult W %i, %next",
            ),
            Self::Arithmetic => ranged(
                "%x = {add|sub|mul|shl|sub nuw|add nsw|mul nsw|or disjoint} W {%u|%w|%a}, {%u|%v|-3}",
            ),
            Self::ShiftRight => ranged("%x = {lshr|ashr} W {%a|%w}, {2|3|%u|%v}"),
            Self::Quotient => ranged("%x = {udiv|sdiv} W {%v|%w|%a}, {%u|%w|5}"),
            Self::Remainder => ranged("%x = {urem|srem} W {%v|%w|%a}, {%u|%w|5}"),
            Self::LowBits => ranged("%y = add W {%u|%w|%v}, {7|8|-3}; %x = and W %y, {3|7|5|-1}"),
            Self::Bits => ranged("%x = {and|or|xor} W {%u|%w|%a}, {%v|%w|-1|8}"),
            Self::Cast => ranged(
                "%y = add W {%u|%w|%v}, {0|3|6}; %k = trunc W %y to N; %x = {zext|sext} N %k to W",
            ),
            Self::Select => ranged(
                "%when = icmp {ult|sgt} W %a, %v; %x = select i1 %when, W {%a|%w}, W {%a|%u}",
            ),
            Self::Extreme => ranged("%x = {umin|umax|smin|smax} W {%v|%w|%a}, {%u|%w}"),
            Self::SaturatingDifference => ranged("%x = usub.sat W {%v|%w|%u}, {%u|2|%a}"),
            Self::Magnitude => ranged("%x = abs W {%w|%v|%a}"),
            Self::Join => ranged(
                "%when = icmp {ult|sge} W %a, %u; br i1 %when, label %then, label %join; then:;
                 br label %join; join:; %x = phi W [{%a|%w}, %then], [{%a|%v}, %entry]",
            ),
            Self::Counter => looping(
                "{%u|%w|1|-2}",
                "%next = add W %i, {1|3|-1|-2}; %go = icmp {ult|ule|ugt|slt|sge|ne} W {%next|%i}, {%v|7|-4}",
            ),
            Self::Follower => Pass::Narrow.on(format!(
                "{SMALL}; {}",
                repeating(
                    "W",
                    "{0|%u}",
                    &format!("%j = phi W [{{%u|%w}}, %pre], [%on, %latch]; %x = add W %j, 0; {}", probes()),
                    "%on = add W %j, {2|-1|9}; %next = add W %i, {1|2|-1}; %go = icmp {ult|sgt|ne} W {%next|%i}, {%u|4}",
                )
            )),
            Self::Tested => looping(
                "{%u|%w}",
                "%next = {add|mul} W %i, %u; %go = icmp {ult|ule} W %next, {%v|%w}",
            ),
            Self::Index => ranged("%i = call W @index(i2 %s); %x = add W %i, {4|5}"),
        }]
    }
}

impl Exemplified for Narrowing {
    fn examples(self) -> Vec<Example> {
        let body = match self {
            Self::Decided => "%t = icmp {eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge} W {%u|%w}, {0|3|4|-4|-5}; observe i1 %t",
            Self::Comparison => "%t = icmp {eq|ne|ult|ule|ugt|uge|slt|sge} W {%v|%w}, {%u|%a|7|8|-2}; observe i1 %t",
            Self::Conversion => {
                "%y = add W {%v|%w}, {0|1|-1}; %real = {uitofp|sitofp} W %y to float; %x = fptosi float %real to W; observe W %x"
            }
            Self::Clamp => {
                "%low = add W {0|1|-2}, 0; %k = sext N %n to W; %under = icmp {slt|sle} W %k, %low;
                 %top = smin W %k, {%u|%w}; %x = select i1 %under, W %low, W %top; observe W %x"
            }
            Self::LowBits => {
                "%y = {add|sub|mul|xor|shl|lshr|udiv} W {%a|%u|%w}, {%v|2|4};
                 %x = {and W %y, %v|add W %y, 0|select i1 %f, W %u, W %y}; observe W %x"
            }
            Self::Unsigned => {
                "%x = {udiv|urem|sdiv|srem|lshr|ashr|umin|umax|smin|smax|usub.sat} W %v, {%u|%a|2|4}; observe W %x"
            }
            Self::Signed => {
                "%k = sext N %n to W; %y = {sdiv|srem|ashr|udiv|umin|umax|smin|smax} W %w, {%u|%k|2|-1};
                 observe W %y; %x = abs W %w; observe W %x"
            }
        };
        vec![Pass::Narrow.on(format!("{SMALL}; {body}"))]
    }
}

impl Exemplified for Saturated {
    fn examples(self) -> Vec<Example> {
        let cast = "%real = sitofp W %a to float; %x = call W @llvm.fptoui.sat.W.f32(float %real)";
        let limit = "{%u|%v|%w|6|7}";
        let uses = match self {
            Self::Fitting => format!(
                "%y = add W %x, 1; index {{%x|%y|%u}} {limit}; observe W %y; %z = mul W %x, 3; observe W %z"
            ),
            Self::Compared => format!(
                "%t = icmp {{ult|ule|ugt|eq|slt}} W %x, {limit}; observe i1 %t; %y = {{umin|umax}} W %x, {{%u|%v}}; observe W %y"
            ),
        };
        vec![Pass::Casts.on(format!("{SMALL}; {cast}; {uses}"))]
    }
}
