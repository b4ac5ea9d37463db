//! What the branches that lead to a place say about values there.

use std::collections::HashSet;

use warpsmith_llvm::{Block, Cfg, Opcode, Predicate, Value};

use crate::rules::{Rule, rules};

/// How many blocks above a place are searched for conditions, which keeps long functions linear.
const MAX_DISTANCE: usize = 256;

rules! {
    /// How a condition is taken apart.
    Part {
        /// An `and` that holds.
        Both,
        /// An `or` that does not.
        Neither,
        Negation,
    }
}

/// A boolean value, and what it is known to be.
#[derive(Clone, Copy, PartialEq)]
pub struct Condition {
    pub value: Value,
    pub holds: bool,
}

/// `left predicate right`.
#[derive(Clone, Copy, PartialEq)]
pub struct Comparison {
    pub left: Value,
    pub predicate: Predicate,
    pub right: Value,
}

impl Condition {
    /// The conditions that together are this one, taking `and`, `or` and `not` apart.
    pub fn parts(self) -> Vec<Condition> {
        let Self { value, holds } = self;
        let is =
            |operand: usize, truth: bool| value.operand(operand).as_u64() == Some(truth.into());
        let operand = |index, holds| Self { value: value.operand(index), holds }.parts();
        let both = |a, b| Some([operand(a, holds), operand(b, holds)].concat());
        let parts = Part::first(|rule| match (rule, value.opcode()) {
            (Part::Both, Opcode::And) if holds => both(0, 1),
            (Part::Both, Opcode::Select) if holds && is(2, false) => both(0, 1),
            (Part::Neither, Opcode::Or) if !holds => both(0, 1),
            (Part::Neither, Opcode::Select) if !holds && is(1, true) => both(0, 2),
            (Part::Negation, Opcode::Xor) if is(1, true) => Some(operand(0, !holds)),
            _ => None,
        });
        parts.unwrap_or_else(|| vec![self])
    }

    pub fn comparison(self) -> Option<Comparison> {
        (self.value.opcode() == Opcode::ICmp).then(|| {
            let predicate =
                if self.holds { self.value.predicate() } else { self.value.predicate().inverse() };
            Comparison { left: self.value.operand(0), predicate, right: self.value.operand(1) }
        })
    }
}

impl Comparison {
    pub fn swapped(self) -> Self {
        Self { left: self.right, predicate: self.predicate.swapped(), right: self.left }
    }

    pub fn is_signed(self) -> bool {
        matches!(self.predicate, Predicate::Slt | Predicate::Sle | Predicate::Sgt | Predicate::Sge)
    }

    /// For an ordering: whether left is the lesser, and by how much at least.
    pub fn order(self) -> Option<(bool, i64)> {
        match self.predicate {
            Predicate::Ult | Predicate::Slt => Some((true, 1)),
            Predicate::Ule | Predicate::Sle => Some((true, 0)),
            Predicate::Ugt | Predicate::Sgt => Some((false, 1)),
            Predicate::Uge | Predicate::Sge => Some((false, 0)),
            _ => None,
        }
    }
}

/// Each comparison among `conditions`, both ways round.
pub fn comparisons(conditions: &[Condition]) -> impl Iterator<Item = Comparison> {
    conditions.iter().filter_map(|condition| condition.comparison()).flat_map(|c| [c, c.swapped()])
}

/// Finds conditions in one function. Checks are left out: they say only what is to be proved.
#[derive(Clone, Copy)]
pub struct Branches<'a> {
    pub cfg: &'a Cfg,
    pub doomed: &'a HashSet<Block>,
}

impl Branches<'_> {
    /// What holds whenever control goes from `from` to `to`, by the branches since `top` began.
    pub fn on_edge(&self, from: Block, to: Block, top: Block) -> Vec<Condition> {
        [self.taken(from, to), self.at(from, top)].concat()
    }

    /// What holds whenever control is in `block`, by the branches since `top` began.
    pub fn at(&self, mut block: Block, top: Block) -> Vec<Condition> {
        let mut found = Vec::new();
        for _ in 0..MAX_DISTANCE {
            let Some(above) = self.cfg.dominator(block).filter(|_| block != top) else { break };
            if block.predecessors() == [above] {
                found.extend(self.taken(above, block));
            }
            block = above;
        }
        found
    }

    fn taken(&self, from: Block, to: Block) -> Vec<Condition> {
        let is_choice = |a, b| a != b && !self.doomed.contains(&a) && !self.doomed.contains(&b);
        match (from.terminator().condition(), &from.successors()[..]) {
            (Some(value), &[then, otherwise]) if is_choice(then, otherwise) => {
                Condition { value, holds: to == then }.parts()
            }
            _ => Vec::new(),
        }
    }
}
