//! The most that an integer can be, from its definition and from the branches that lead to a block.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Opcode, Predicate, Value};

use super::{DEPTH, IndexBound};
use crate::ir::arithmetic::{Arithmetic, arithmetic};
use crate::ir::conditions::{Condition, comparisons};
use crate::rules::{Rule, Widths, rules};

rules! {
    /// What limits a value.
    Maximum {
        /// A branch has compared it with something small.
        Compared,
        /// It is no more than its first operand.
        First,
        /// It is no more than either operand.
        Lesser,
        /// It is one of two values.
        Greater,
        Sum,
        /// An `or` or a `xor`.
        Bits,
        Product,
        ShiftLeft,
        ShiftRight,
        /// It is an index or a size of the launch.
        Index,
    }
}

pub struct Maxima {
    widths: Widths,
    index_bound: IndexBound,
    /// What the branches on the way to the current block have shown.
    compared: HashMap<Value, u64>,
    /// The entries of `compared` as they were before each change.
    replaced: Vec<(Value, Option<u64>)>,
}

impl Maxima {
    pub fn new(widths: Widths, index_bound: IndexBound) -> Self {
        Self { widths, index_bound, compared: HashMap::new(), replaced: Vec::new() }
    }

    /// Learns from the branch into `block`, which the current block dominates. Returns a mark by
    /// which to [`return_to`](Self::return_to) it.
    pub fn enter(&mut self, block: Block) -> usize {
        if let [before] = block.predecessors()[..]
            && let Some(value) = before.terminator().condition()
        {
            let parts = Condition { value, holds: block == before.successors()[0] }.parts();
            for comparison in comparisons(&parts) {
                let gap = match comparison.predicate {
                    _ if !self.is_word(comparison.left) => continue,
                    Predicate::Ult => 1,
                    Predicate::Ule => 0,
                    _ => continue,
                };
                let (less, greater) = (comparison.left, comparison.right);
                let most = self.of(greater, DEPTH).saturating_sub(gap).min(self.of(less, DEPTH));
                if most <= ones(self.widths.narrow) {
                    self.replaced.push((less, self.compared.insert(less, most)));
                }
            }
        }
        self.replaced.len()
    }

    /// Forgets what was learnt since `mark`.
    pub fn return_to(&mut self, mark: usize) {
        for (value, old) in self.replaced.drain(mark..).rev() {
            match old {
                Some(most) => self.compared.insert(value, most),
                None => self.compared.remove(&value),
            };
        }
    }

    fn is_word(&self, value: Value) -> bool {
        value.ty().int_bits() == Some(self.widths.word)
    }

    /// Whether `value` is a word whose upper part is zero.
    pub fn fits(&self, value: Value) -> bool {
        self.is_word(value) && self.of(value, DEPTH) <= ones(self.widths.narrow)
    }

    /// The most that `value`, a scalar integer of up to a word, can be as an unsigned number.
    fn of(&self, value: Value, depth: u32) -> u64 {
        use Arithmetic::{Instruction, MaxUnsigned, MinUnsigned, SaturatingSub};
        if let Some(constant) = value.as_u64() {
            return constant;
        }
        let kind = arithmetic(value);
        let of = |index| self.of(value.operand(index), depth - 1);
        let shift = || value.operand(1).as_u64().filter(|&bits| bits < self.widths.word.into());
        let most = Maximum::first(|rule| match (rule, kind) {
            (Maximum::Compared, _) => self.compared.get(&value).copied(),
            _ if depth == 0 || !value.is_instruction() => None,
            (Maximum::First, Instruction(Opcode::ZExt | Opcode::UDiv) | SaturatingSub) => {
                Some(of(0))
            }
            (Maximum::First, Instruction(Opcode::Sub)) if value.has_no_unsigned_wrap() => {
                Some(of(0))
            }
            (Maximum::Lesser, Instruction(Opcode::And | Opcode::URem) | MinUnsigned) => {
                Some(of(0).min(of(1)))
            }
            (Maximum::Greater, MaxUnsigned) => Some(of(0).max(of(1))),
            (Maximum::Greater, Instruction(Opcode::Select)) => Some(of(1).max(of(2))),
            (Maximum::Sum, _) if value.opcode() == Opcode::Add => of(0).checked_add(of(1)),
            (Maximum::Bits, _) if matches!(value.opcode(), Opcode::Or | Opcode::Xor) => {
                let (a, b) = (of(0), of(1));
                Some(a.saturating_add(b).min(ones(64 - (a | b).leading_zeros())))
            }
            (Maximum::Product, Instruction(Opcode::Mul)) => of(0).checked_mul(of(1)),
            (Maximum::ShiftLeft, Instruction(Opcode::Shl)) => of(0).checked_mul(1 << shift()?),
            (Maximum::ShiftRight, Instruction(Opcode::LShr)) => Some(of(0) >> shift().unwrap_or(0)),
            (Maximum::Index, Instruction(Opcode::Call)) => (self.index_bound)(value),
            _ => None,
        });
        most.unwrap_or(u64::MAX).min(ones(value.ty().int_bits().unwrap_or(64).min(64)))
    }
}

fn ones(bits: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - bits)
}
