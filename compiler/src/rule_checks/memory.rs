//! Examples for the rules that move, add or take apart accesses.

use super::Exemplified;
use super::example::Example;
use super::passes::Pass;
use crate::ir::address::Split;
use crate::neutral::bounds::early_loads::Early;
use crate::neutral::choices::Choice;
use crate::neutral::gaps::Gap;
use crate::neutral::lean::fields::Field;

impl Exemplified for Split {
    fn examples(self) -> Vec<Example> {
        let index = match self {
            Self::Sum => "%y = {add|sub|or disjoint} W %a, 3; %x = {add|sub} W %y, %a",
            Self::Multiple => "%y = add W %a, 1; %x = {mul|shl} W %y, {2|3|-3}",
            Self::Extension => {
                "%y = {add|add nuw|add nsw|sub nuw|sub nsw|mul nuw|mul nsw|shl nuw|shl nsw|or disjoint} N %m, {1|-2|%n}; %x = {zext|sext} N %y to W"
            }
        };
        vec![Pass::Addresses.on(format!(
            "{index}; %at = getelementptr [3 x i8], ptr %p, W %x; %v = load W, ptr %at"
        ))]
    }
}

impl Exemplified for Early {
    fn examples(self) -> Vec<Example> {
        // A lookup by a loaded index, and then the load of the next index.
        let first = "index %a %len; %i = read %a; index %i %len; %u = read %i; observe W %u;
            %k = {add|add nuw|sub} W %a, {1|3}; index %k %len; %j = read %k";
        vec![Pass::EarlyLoads.on(match self {
            Self::Checked => format!("{first}; index %j %len; %v = read %j; observe W %v"),
            Self::Distant => format!(
                "{first}; observe W %j; %l = add W %a, 2; index %l %len; %v = read %l; observe W %v"
            ),
        })]
    }
}

impl Exemplified for Choice {
    fn examples(self) -> Vec<Example> {
        // The greatest of three.
        let greatest = |root: &str, second: &str, between: &str| {
            format!(
                "index %a %len; %at = getelementptr i8, ptr {root}, W %a; %next = getelementptr i8, ptr %at, W 1;
                 %last = getelementptr i8, ptr {root}, W %b; %x = load W, ptr %at;
                 %y = load W, ptr {second}; %more = icmp ugt W %x, %y;
                 %one = select i1 %more, {{ptr %at, ptr %next|ptr %next, ptr %at}};
                 %z = load W, ptr %last; {between}; %odd = trunc W %z to i1;
                 %two = select i1 %odd, ptr %one, ptr %last;
                 %best = load W, ptr %two; observe W %best"
            )
        };
        let Self::Loaded = self;
        let writes = "{store W 1, ptr %next|barrier|observe W %z|%v = load volatile W, ptr %at}";
        let unchanged = Pass::Choices.on(greatest("%p", "%next", writes));
        assert!(!unchanged.shows(self), "a write hides what was loaded");
        vec![Pass::Choices.on(greatest("%r", "{%next|%last}", "{%u = umax W %x, %z|index %z %b}"))]
    }
}

impl Exemplified for Gap {
    fn examples(self) -> Vec<Example> {
        let field = |n| format!("%f{n} = getelementptr i8, ptr %at, W {n}");
        vec![Pass::Gaps.on(match self {
            Self::Enclosed => format!(
                "%at = getelementptr [4 x i8], ptr %p, W %a; {}; {}; %other = getelementptr [4 x i8], ptr %p, W %b;
                 %x = load W, ptr %f1; store W 1, ptr %at; store W 2, ptr {{%f2|%f1|%other}}; store W 3, ptr %f2",
                field(1),
                field(2)
            ),
        })]
    }
}

#[cfg(feature = "vulkan")]
impl Exemplified for crate::neutral::prefetch::Prefetch {
    fn examples(self) -> Vec<Example> {
        let load = "%i = {add|add nuw} W %a, 1; {index %i %len|observe W %a|barrier}; %x = read %i; observe W %x";
        vec![Pass::Prefetch.on(match self {
            Self::Always => format!("barrier; {load}"),
            Self::Guarded => format!(
                "barrier; %when = icmp ult W %a, 3; br i1 %when, {{label %then, label %join|label %join, label %then}};
                 then:; {load}; br label %join; join:; barrier"
            ),
        })]
    }
}

impl Exemplified for Field {
    fn examples(self) -> Vec<Example> {
        let Self::Sibling = self;
        // The interpreter takes `%len` for bytes.
        vec![Pass::Fields.on(
            "%odd = and W %len, 1; %is_whole = icmp eq W %odd, 0; call void @llvm.assume(i1 %is_whole);
             %at = getelementptr [2 x i8], ptr %r, W %a; %one = getelementptr i8, ptr %at, W {0|1};
             %x = load W, ptr %one, align 1; observe W %x; br i1 %f, label %then, label %join; then:;
             %other = getelementptr i8, ptr {%at|%r}, W {0|1|2|-1}; %y = load W, ptr %other, align 1;
             observe W %y; br label %join; join:",
        )]
    }
}
