//! Replaces the tests of consecutive indices against one length, `a[i - 1]`, `a[i]`, `a[i + 1]`,
//! with one.

use warpsmith_llvm::{Builder, Opcode, Predicate, Value};

use super::Check;
use crate::ir::arithmetic::opcode;
use crate::ir::conditions::{Condition, comparisons};
use crate::rules::{Rule, Widths, rules};

/// The most values that an index is split into.
const MAX_TERMS: usize = 8;

rules! {
    /// Which tests become one.
    Coalescing {
        Consecutive,
    }
}

/// The test `terms + offset < len`, of unsigned words.
struct Indexing {
    terms: Vec<Value>,
    offset: i64,
    len: Value,
}

/// Tests that all hold exactly if `tests` do. A test comes with its check if that is always reached.
pub fn coalesce(builder: &Builder, tests: &[(Value, Option<Check>)], widths: Widths) -> Vec<Value> {
    let forms: Vec<_> = tests.iter().map(|test| Indexing::of(test.1?, widths)).collect();
    let mut covered = vec![false; tests.len()];
    let mut result = Vec::new();
    for (index, form) in forms.iter().enumerate() {
        if covered[index] {
            continue;
        }
        let joint = Coalescing::first(|Coalescing::Consecutive| {
            let form = form.as_ref()?;
            let beside = |by| {
                forms.iter().position(|other| other.as_ref().is_some_and(|o| form.is_moved(by, o)))
            };
            let reach =
                |direction: i64| (1..).map_while(|by| beside(direction * by)).collect::<Vec<_>>();
            let (below, above) = (reach(-1), reach(1));
            below.iter().chain(&above).for_each(|&other| covered[other] = true);
            let others = below.len() + above.len();
            (others > 0).then(|| form.test_range(builder, below.len(), others))
        });
        result.push(joint.unwrap_or(tests[index].0));
    }
    result
}

impl Indexing {
    fn of(check: Check, widths: Widths) -> Option<Self> {
        let condition = [Condition { value: check.condition, holds: check.passes_if }];
        let less = comparisons(&condition).find(|c| c.predicate == Predicate::Ult)?;
        let (terms, offset) = split_sum(less.left, MAX_TERMS);
        (less.left.ty().int_bits() == Some(widths.word)).then_some(Self {
            terms,
            offset,
            len: less.right,
        })
    }

    /// Whether `other` tests this index plus `by`.
    fn is_moved(&self, by: i64, other: &Self) -> bool {
        (other.offset, other.len) == (self.offset.wrapping_add(by), self.len)
            && other.terms.len() == self.terms.len()
            && self.terms.iter().all(|term| other.terms.contains(term))
    }

    /// Tests the index `below` this one and so many `others` after that. No index is below a length
    /// if it is the greatest word, so a range that wraps fails either way.
    fn test_range(&self, builder: &Builder, below: usize, others: usize) -> Value {
        let word = self.len.ty();
        let start = word.constant(self.offset.wrapping_sub(below as i64) as u64);
        let first = self.terms.iter().fold(start, |sum, &term| builder.add(term, sum));
        let operands = [self.len, word.constant(others as u64)];
        let room = builder.call_named(&format!("llvm.usub.sat.{word:?}"), word, &operands);
        builder.compare(Predicate::Ult, first, room)
    }
}

/// A value as distinct terms plus a constant.
fn split_sum(value: Value, depth: usize) -> (Vec<Value>, i64) {
    if let Some(constant) = value.as_i64() {
        return (Vec::new(), constant);
    }
    if opcode(value) == Opcode::Add && depth > 0 {
        let [(a, x), (b, y)] = [0, 1].map(|index| split_sum(value.operand(index), depth - 1));
        if a.len() + b.len() <= MAX_TERMS && !a.iter().any(|term| b.contains(term)) {
            return ([a, b].concat(), x.wrapping_add(y));
        }
    }
    (vec![value], 0)
}
