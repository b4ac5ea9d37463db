//! Examples for the rules about loops' counters.

use super::Exemplified;
use super::example::Example;
use super::passes::Pass;
use crate::neutral::bounds::inclusive::Inclusive;
use crate::neutral::bounds::induction::Induction;
use crate::neutral::bounds::steps::Step;
use crate::neutral::bounds::widen::Widened;

/// A loop in which `%i`, of type `ty`, begins as `start`. `latch` defines `%next` and `%go`.
pub fn repeating(ty: &str, start: &str, body: &str, latch: &str) -> String {
    format!(
        "br label %pre; pre:; br label %loop; loop:; %i = phi {ty} [{start}, %pre], [%next, %latch];
         {body}; br label %latch; latch:; {latch}; br i1 %go, label %loop, label %exit; exit:"
    )
}

/// From `%b`, as far as `%a`, checked against `%c`.
fn checking(latch: &str) -> String {
    repeating("W", "%b", "%ok = icmp {ult|sgt} W %i, %c; check %ok %i; observe W %i", latch)
}

impl Exemplified for Induction {
    fn examples(self) -> Vec<Example> {
        let guarded = |predicate: &str, steps: &str| {
            let latch = format!("%next = add W %i, {steps}; %go = icmp {predicate} W %next, %a");
            let guard = format!(
                "%enters = icmp {predicate} W %b, %a; br i1 %enters, label %in, label %exit"
            );
            format!("{guard}; in:; {}", checking(&latch))
        };
        let beside = |phi: &str, update: &str| {
            let body = format!("{phi}; index %j %c; observe W %j");
            let latch = format!(
                "{update}; %next = add W %i, {{1|2|-1}}; %go = icmp {{ult|sgt|ne}} W %next, %a"
            );
            repeating("W", "2", &body, &latch)
        };
        let bodies = match self {
            Self::UntilPassed => vec![
                checking("%next = add W %i, {1|3|-1|-2}; %go = icmp {ult|ule|ugt|uge|slt|sge} W %next, %a"),
                checking("%next = add W %i, {1|-2}; %t = add W %i, {0|2}; %go = icmp {ule|sgt} W %t, %a"),
                repeating("W", "1", "index %i %c; observe W %i", "%next = add W %i, %b; %go = icmp {ult|sgt} W %next, %a"),
                guarded("ult", "{1|3}"),
                guarded("sge", "{-1|-2}"),
                // The inner loop's counter starts from, or ends at, the outer one.
                repeating(
                    "W",
                    "0",
                    "br label %inner; inner:; %j = phi W [{%i|%b}, %loop], [%after, %end];
                     index %j %c; observe W %j; br label %end; end:; %after = add W %j, 1;
                     %again = icmp ult W %after, {%i|%b}; br i1 %again, label %inner, label %done; done:",
                    "%next = add W %i, 1; %go = icmp ult W %next, %a",
                ),
            ],
            Self::UntilEqual => {
                vec![checking("%next = add W %i, {1|2|3|-1|-4}; %go = icmp ne W {%next|%i}, %a")]
            }
            Self::Alongside => {
                vec![beside("%j = phi W [1, %pre], [%after, %latch]", "%after = add W %j, %b")]
            }
            Self::Trailing => vec![beside("%j = phi W [%b, %pre], [%i, %latch]", "")],
        };
        bodies.into_iter().map(|body| Pass::Version.on(body)).collect()
    }
}

impl Exemplified for Step {
    fn examples(self) -> Vec<Example> {
        let stepping = |next: &str| {
            let latch = format!("{next}; %go = icmp {{ult|sgt}} W %next, %a");
            repeating("W", "2", "index %i %c; observe W %i", &latch)
        };
        let bodies = match self {
            Self::Sum => vec![stepping("%half = add W %b, %i; %next = {add|or disjoint} W %half, 1")],
            Self::Difference => vec![stepping("%next = sub W {%i, %b|%b, %i}")],
            Self::Pointer => vec![repeating(
                "ptr",
                "%p",
                "%j = phi W [0, %pre], [%after, %latch]; index %j %c; observe W %j",
                "%after = add W %j, 1; %next = getelementptr i8, ptr %i, W {1|2|-2}; %go = icmp ne ptr %next, %q",
            )],
            Self::Choice => vec![
                stepping(
                    "%odd = trunc W %i to i1; %far = add W %i, %b; %near = add W %i, 1;
                     %next = select i1 %odd, W %far, W %near",
                ),
                // The step is the counter of another loop, in an arm that may never be taken.
                repeating(
                    "W",
                    "0",
                    "br label %inner; inner:; %j = phi W [1, %loop], [%after, %end];
                     index %j %c; observe W %j; br label %end; end:;
                     %when = icmp ult W %i, %b; %by = select i1 %when, W %i, W 0;
                     %far = add W %j, %by; %near = add W %j, 1; %after = select i1 %when, W %far, W %near;
                     %again = icmp ult W %after, 4; br i1 %again, label %inner, label %done; done:",
                    "%next = add W %i, 1; %go = icmp ult W %next, %a",
                ),
            ],
        };
        bodies.into_iter().map(|body| Pass::Version.on(body)).collect()
    }
}

impl Exemplified for Widened {
    fn examples(self) -> Vec<Example> {
        let index = match self {
            Self::Fixed => "add N %i, %n",
            Self::Arithmetic => "{sub N %n, %i|mul N %i, %n|shl N %i, 1|or disjoint N %i, %n}",
            Self::Counter => "add N %i, {-1|2}",
        };
        let body = format!("%k = {index}; %x = {{zext|sext}} N %k to W; index %x %c; observe W %x");
        let latch = "%next = add {|nuw} N %i, 1; %go = icmp {ult|slt} N %next, %m";
        vec![Pass::Version.on(repeating("N", "{0|-3}", &body, latch))]
    }
}

impl Exemplified for Inclusive {
    fn examples(self) -> Vec<Example> {
        let (room, update, within) = match self {
            Self::Selected => {
                let latch = "%ends = icmp eq W %i, %a; %on = add {nuw|} W %i, {1|-1};
                    %next = select i1 %ends, W {%a|%on}, W {%on|%i}; %past = icmp {ugt|slt} W %next, %a;
                    %done = {select i1 %ends, i1 true, i1 %past|select i1 %past, i1 true, i1 %ends|or i1 %ends, %past};
                    %go = xor i1 %done, true";
                return vec![Pass::Inclusive.on(repeating("W", "%b", "observe W %i", latch))];
            }
            Self::Rising => (
                "{ult|slt}",
                "{zext i1 %room to W; %next = add|sext i1 %room to W; %next = sub}",
                "{ule|sle|ult}",
            ),
            Self::Falling => (
                "{ugt|sgt}",
                "{zext i1 %room to W; %next = sub|sext i1 %room to W; %next = add}",
                "{uge|sge|ugt}",
            ),
        };
        let latch = format!(
            "%room = icmp {room} W %i, %a; %by = {update} W %i, %by;
             %within = icmp {within} W %next, %a; %go = select i1 %room, i1 %within, i1 false"
        );
        // With a constant end, LLVM writes each test in whichever way it likes.
        let (end, past) = match self {
            Self::Rising => ("{ult|slt} W %i, {3|0}", "{ugt|sgt} W %i, {2|3|-1}"),
            _ => ("{ugt|sgt} W %i, {3|-1}", "{ult|slt} W %i, {4|3|0}"),
        };
        let constant = format!(
            "%room = icmp {end}; %by = {update} W %i, %by; %done = icmp {past};
             %within = icmp {within} W %next, {{3|4|2}}; %on = xor i1 %done, true;
             %go = select i1 %on, i1 %within, i1 false"
        );
        [latch, constant]
            .map(|it| Pass::Inclusive.on(repeating("W", "%b", "observe W %i", &it)))
            .into()
    }
}
