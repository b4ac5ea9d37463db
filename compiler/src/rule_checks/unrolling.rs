//! Examples for the rules that reshape loops and branches.

use super::Exemplified;
use super::example::Example;
use super::loops::repeating;
use super::passes::Pass;
use crate::neutral::loops::nests::Joining;
use crate::neutral::loops::recount::End;
use crate::neutral::loops::remainders::Remainder;
use crate::neutral::loops::short::Short;
use crate::neutral::loops::strides::Multiple;
use crate::neutral::loops::unroll::Turns;
use crate::neutral::three_way::Order;

/// Carries a second value round the loop, may fail a check, and uses both values afterwards.
fn working(start: &str, latch: &str) -> String {
    let body =
        "%j = phi W [1, %pre], [%i, %latch]; observe W %j; %ok = icmp ne W %i, 13; check %ok %j";
    repeating("W", start, body, latch) + "; observe W %next; observe W %j"
}

impl Exemplified for Turns {
    fn examples(self) -> Vec<Example> {
        let bodies = match self {
            Self::UntilPassed => {
                vec![working(
                    "%b",
                    "%next = add W %i, {1|3|-1|-2}; %go = icmp {ult|ule|ugt|uge|slt|sge} W {%next|%i}, %a",
                )]
            }
            Self::UntilEqual => vec![
                working("%b", "%next = add W %i, {1|2|3|-1|-4}; %go = icmp ne W {%next|%i}, %a"),
                repeating(
                    "ptr",
                    "%p",
                    "%x = load W, ptr %i; %field = getelementptr i8, ptr %i, W 1;
                     {%y = load W, ptr %field|store W %x, ptr %field|store W 1, ptr %i}",
                    "%next = getelementptr i8, ptr %i, W {2|3|-2}; %go = icmp ne ptr {%next|%i}, %q",
                ),
            ],
        };
        bodies.into_iter().map(|body| Pass::Unroll.on(body)).collect()
    }
}

impl Exemplified for Short {
    fn examples(self) -> Vec<Example> {
        let ends = "%u = zext i2 %s to W; %v = zext N %m to W";
        vec![Pass::Short.on(match self {
            Self::Bounded => format!(
                "{ends}; {}",
                working("%u", "%next = add W %i, {2|3|-1}; %go = icmp {ult|sgt} W %next, %v")
            ),
        })]
    }
}

impl Exemplified for Joining {
    fn examples(self) -> Vec<Example> {
        let search = "%done = icmp eq W %i, %b; br i1 %done, label %exit, label %test;
            test:; observe W %i; %next = add W %i, 1; %bit = and W %i, %c; %found = icmp ne W %bit, 0";
        let work = "work:; %more = add W %sum, %i; observe W %more; br label %outer; exit:; observe W %sum";
        vec![Pass::Nests.on(match self {
            Self::Headers => format!(
                "br label %outer; outer:; %sum = phi W [0, %entry], [%more, %work];
                 %from = phi W [%a, %entry], [%next, %work]; br label %inner;
                 inner:; %i = phi W [{{%from|%a|%sum}}, %outer], [%next, %test]; {search};
                 br i1 %found, label %work, label %inner; {work}"
            ),
            Self::Latches => format!(
                "br label %outer; outer:; %sum = phi W [0, %entry], [%sum, %test], [%more, %work];
                 %i = phi W [%a, %entry], [%next, %test], [{{%next|%sum}}, %work]; {search};
                 br i1 %found, label %work, label %outer; {work}"
            ),
        })]
    }
}

impl Exemplified for Multiple {
    fn examples(self) -> Vec<Example> {
        let body = match self {
            Self::Tested => "%x = add W %a, {0|%c}",
            Self::Sum => "%y = mul W %b, %a; %x = {add|sub|or disjoint|xor} W %y, {%a|%b|4}",
            Self::Product => "%x = mul W %b, {%a|2|4|%b}",
            Self::Shift => "%y = mul W %b, %a; %x = {shl|lshr} W %y, {1|2}",
            Self::Mask => "%x = {and|or} W %b, {%a|-4|6}",
            Self::Cast => "%y = mul W %b, %a; %k = trunc W %y to N; %x = {zext|sext} N %k to W",
        };
        vec![Pass::Multiples.on(format!("{body}; observe W %x"))]
    }
}

impl Exemplified for Remainder {
    fn examples(self) -> Vec<Example> {
        let Self::Compared = self;
        let latch =
            "%next = getelementptr i8, ptr %i, W {3|-2}; %at = ptrtoint ptr {%next|%i} to W;
            %end = ptrtoint ptr %q to W; %left = {sub nuw|sub} W %end, %at;
            %go = icmp {ult|ugt|eq} W %left, {0|2|9|-1}";
        vec![Pass::Remainders.on(repeating("ptr", "%p", "%x = load W, ptr %i", latch))]
    }
}

impl Exemplified for Order {
    fn examples(self) -> Vec<Example> {
        let name = if self == Self::Unsigned { "ucmp" } else { "scmp" };
        // Two cases may share a block, and one may be the default.
        let cases = "{i2 -1, label %one i2 0, label %two i2 1, label %two|i2 0, label %one i2 1, label %two|\
                     i2 1, label %one i2 -1, label %two i2 -2, label %one}";
        let ordering = format!("%o = call i2 @llvm.{name}.i2.W(W %a, W %b)");
        let apart = format!(
            "{ordering}; switch i2 %o, label %rest [{cases}]; one:; observe W 1; br label %rest;
             two:; observe W 2; ret void; rest:; observe W 3"
        );
        let joined = format!(
            "{ordering}; switch i2 %o, label %join [i2 {{-1|0|1}}, label %one i2 -2, label %join];
             one:; br label %join; join:; %x = phi W [%a, %one], [%b, %entry], [%b, %entry]; observe W %x"
        );
        vec![Pass::ThreeWay.on(apart), Pass::ThreeWay.on(joined)]
    }
}

impl Exemplified for End {
    fn examples(self) -> Vec<Example> {
        let end = match self {
            Self::Elements => "%end = getelementptr {nuw|} [{4|3|2} x i8], ptr %p, W %a",
            Self::Product => "%k = mul {nuw|} W %a, {3|4|2}; %end = getelementptr i8, ptr %p, W %k",
            Self::Aligned => {
                "%k = {shl W %a, 1|shl W %a, 2|and W %a, 12|and W %a, 6}; %end = getelementptr i8, ptr %p, W %k"
            }
        };
        let latch =
            "%next = getelementptr {nuw|} i8, ptr %i, W {4|3}; %go = icmp ne ptr {%next|%i}, %end";
        vec![
            Pass::Recount
                .on(format!("{end}; {}", repeating("ptr", "%p", "%x = load W, ptr %i", latch))),
        ]
    }
}
