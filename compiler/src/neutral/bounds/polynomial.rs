//! The difference of two values, with what they share cancelled.

use warpsmith_llvm::{Loop, Opcode, Value};

use super::interval::{Interval, Operation};
use super::prover::Prover;
use crate::ir::arithmetic::opcode;
use crate::ir::conditions::Condition;
use crate::rules::{Rule, rules};

/// A sum of terms, each a product of values and a constant. All arithmetic wraps.
type Polynomial = Vec<(Vec<Value>, i64)>;

const MAX_DEPTH: u32 = 5;
/// The most terms into which a product is multiplied out.
const MAX_TERMS: usize = 32;

rules! {
    /// The instructions that are written out as terms.
    Expansion {
        Sum,
        Difference,
        Shift,
        Product,
    }
}

impl Prover<'_> {
    /// The interval of `a - b`.
    pub fn difference(&mut self, a: Value, b: Value, known: &[Condition]) -> Option<Interval> {
        let terms =
            sum(expand(a, self.outer, MAX_DEPTH), scale(expand(b, self.outer, MAX_DEPTH), -1));
        let mut total = self.math.constant(0);
        for (factors, constant) in terms {
            let mut product = self.math.constant(constant);
            for factor in factors {
                let factor = self.interval(factor, known)?;
                product = self.math.apply(Operation::Product, &factor, &product);
            }
            total = self.math.apply(Operation::Sum, &total, &product);
        }
        Some(total)
    }
}

fn expand(value: Value, within: &Loop, depth: u32) -> Polynomial {
    if let Some(constant) = value.as_i64() {
        return vec![(Vec::new(), constant)];
    }
    let operand = |index| expand(value.operand(index), within, depth - 1);
    let expanded = Expansion::first(|rule| match (rule, opcode(value)) {
        _ if depth == 0 || !within.defines(value) => None,
        (Expansion::Sum, Opcode::Add) => Some(sum(operand(0), operand(1))),
        (Expansion::Difference, Opcode::Sub) => Some(sum(operand(0), scale(operand(1), -1))),
        (Expansion::Shift, Opcode::Shl) => {
            let by = value.operand(1).as_u64().filter(|&by| by < 62)?;
            Some(scale(operand(0), 1 << by))
        }
        (Expansion::Product, Opcode::Mul) => {
            let (left, right) = (operand(0), operand(1));
            (left.len() * right.len() <= MAX_TERMS).then_some(())?;
            let times = |(a, x): (Vec<Value>, i64)| {
                right.iter().map(move |(b, y)| ([&a[..], b].concat(), x.wrapping_mul(*y)))
            };
            Some(sum(Vec::new(), left.into_iter().flat_map(times).collect()))
        }
        _ => None,
    });
    expanded.unwrap_or_else(|| vec![(vec![value], 1)])
}

fn scale(terms: Polynomial, by: i64) -> Polynomial {
    terms.into_iter().map(|(factors, constant)| (factors, constant.wrapping_mul(by))).collect()
}

fn sum(mut total: Polynomial, more: Polynomial) -> Polynomial {
    let count = |factors: &[Value], value: &Value| factors.iter().filter(|&f| f == value).count();
    let same = |a: &[Value], b: &[Value]| {
        a.len() == b.len() && a.iter().all(|f| count(a, f) == count(b, f))
    };
    for (factors, constant) in more {
        match total.iter_mut().find(|term| same(&term.0, &factors)) {
            Some(term) => term.1 = term.1.wrapping_add(constant),
            None => total.push((factors, constant)),
        }
    }
    total.retain(|term| term.1 != 0);
    total
}
