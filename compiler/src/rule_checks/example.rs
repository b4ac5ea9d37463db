//! Examples: function bodies in a short form of LLVM's IR.
//!
//! | Form | Meaning |
//! |---|---|
//! | `;` | ends a line |
//! | `{x\|y}` | makes one variant of the example for each choice |
//! | `W`, `N` | the types of a word and of a narrow integer |
//! | `%a` to `%d`, `%m`, `%n`, `%s`, `%f`, `%p`, `%q` | arguments: words, narrow integers, an `i2`, a truth and pointers |
//! | `observe T %x` | an opaque call |
//! | `check %ok %x` | a panic with the word `%x`, unless `%ok` |
//! | `index %x %len` | a check that `%x < %len` |
//! | `umin T %x, %y` and so on | a call of LLVM's intrinsic |

use std::fmt::Write;

use interpreter::{Program, refines};
use warpsmith_llvm::{Attribute, AttributeIndex, Value};

use crate::neutral::{bounds, narrow, stores};
use crate::rules::{Rule, Widths};
use crate::target;

/// An example gets the widest words at which its arguments have no more bits than this.
const MAX_INPUT_BITS: u32 = 16;

const ARGUMENTS: [(&str, &str); 10] = [
    ("W", "%a"),
    ("W", "%b"),
    ("W", "%c"),
    ("W", "%d"),
    ("N", "%m"),
    ("N", "%n"),
    ("i2", "%s"),
    ("i1", "%f"),
    ("ptr", "%p"),
    ("ptr", "%q"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// The passes on bounds checks. Some input must then run a loop without them.
    Version,
    /// The same, where stores may be left out.
    Merge,
    /// The same, where they may not.
    MergeExactly,
    Inclusive,
    Narrow,
}

pub struct Example {
    pub pass: Pass,
    pub body: String,
}

impl Pass {
    pub fn on(self, body: impl Into<String>) -> Example {
        Example { pass: self, body: body.into() }
    }
}

impl Example {
    /// All variants must keep their meaning, and at least one must owe a change to `rule`.
    pub fn check(&self, rule: impl Rule) {
        let shown =
            variants(&self.body).iter().filter(|body| self.check_variant(body, rule)).count();
        assert!(shown > 0, "{rule:?} does nothing for its example\n{}", self.body);
    }

    fn check_variant(&self, body: &str, rule: impl Rule) -> bool {
        let words = || body.split(|c: char| !c.is_alphanumeric() && c != '%');
        let arguments: Vec<_> =
            ARGUMENTS.iter().filter(|a| words().any(|word| word == a.1)).collect();
        let fits = |widths: &Widths| {
            let bits = arguments.iter().map(|argument| match argument.0 {
                "N" => widths.narrow,
                "i1" => 1,
                "i2" => 2,
                _ => widths.word,
            });
            bits.sum::<u32>() <= MAX_INPUT_BITS
        };
        let widths = [(6, 3), (5, 3), (4, 2)].map(|(word, narrow)| Widths { word, narrow });
        let widths = widths.into_iter().find(fits).expect("an example has few arguments");
        let arguments: Vec<_> = arguments.iter().map(|(ty, name)| format!("{ty} {name}")).collect();
        let text = module_text(body, &arguments.join(", "), widths);
        let module =
            super::context().parse_ir(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        module.verify().unwrap_or_else(|error| panic!("{error}\n{text}"));

        let function = module.function("example").expect("it is defined");
        let (mut original, before) = (Program::new(function, widths.word), format!("{function:?}"));
        super::was_used(rule);
        self.run_pass(function, widths);
        let (was_used, after) = (super::was_used(rule), format!("{function:?}"));
        module.verify().unwrap_or_else(|error| panic!("{error}\n{after}"));
        let mut changed = Program::new(function, widths.word);
        let tally = refines(&mut original, &mut changed, self.pass == Pass::Merge)
            .unwrap_or_else(|difference| panic!("{before}\nbecame\n{after}\n{difference}"));
        let is_changed = match self.pass {
            Pass::Version => after.contains("warpsmith.slow") && tally.fast > 0,
            _ => after.lines().skip(2).ne(before.lines().skip(2)) && tally.defined > 0,
        };
        was_used && is_changed
    }

    fn run_pass(&self, function: Value, widths: Widths) {
        match self.pass {
            Pass::Inclusive => bounds::inclusive::simplify(function),
            Pass::Narrow => {
                let index_bound =
                    |call: Value| call.callee().name().starts_with("index").then_some(3);
                narrow::narrow_to(widths, function, index_bound);
            }
            pass => {
                if pass != Pass::Merge {
                    function.add_attribute(
                        AttributeIndex::Function,
                        Attribute::Text(stores::EXACT, ""),
                    );
                }
                bounds::cheapen(function, &target::baseline().unwrap(), widths).unwrap();
            }
        }
    }
}

fn variants(text: &str) -> Vec<String> {
    let Some((before, rest)) = text.split_once('{') else { return vec![text.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("braces match");
    choices.split('|').flat_map(|choice| variants(&[before, choice, after].concat())).collect()
}

fn module_text(body: &str, arguments: &str, widths: Widths) -> String {
    let mut text = format!(
        "declare void @__warpsmith_panic(i32, W)\ndeclare W @index(i2)\n\
         declare void @observe.W(W)\ndeclare void @observe.N(N)\ndeclare void @observe.i1(i1)\n\
         define void @example({arguments}) {{\nentry:\n"
    );
    for (site, line) in body.split(';').enumerate() {
        let check = |ok: &str, value: &str| {
            format!(
                "br i1 {ok}, label %pass{site}, label %fail{site}\nfail{site}:\n\
                 call void @__warpsmith_panic(i32 {site}, W {value})\nunreachable\npass{site}:"
            )
        };
        let long = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["observe", ty, value] => format!("call void @observe.{ty}({ty} {value})"),
            ["check", ok, value] => check(ok, value),
            ["index", value, len] => {
                let ok = format!("%ok{site}");
                format!("{ok} = icmp ult W {value}, {len}\n{}", check(&ok, value))
            }
            [result, "=", name @ ("umin" | "umax" | "smin" | "smax" | "usub.sat"), ty, x, y] => {
                format!("{result} = call {ty} @llvm.{name}.{ty}({ty} {x} {ty} {y})")
            }
            _ => line.to_owned(),
        };
        writeln!(text, "{long}").expect("a string grows");
    }
    let Widths { word, narrow } = widths;
    let text = text.replace('W', &format!("i{word}")).replace('N', &format!("i{narrow}"));
    format!("target datalayout = \"p:{word}:8\"\n{text}ret void\n}}")
}
