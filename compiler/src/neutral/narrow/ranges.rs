//! Walks a function, and knows at each instruction the range of every integer before it.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Cfg, Opcode, Predicate, Value};

use super::range::Range;
use crate::ir::conditions::{Comparison, Condition, comparisons};
use crate::ir::counters::{Counter, repeats};
use crate::rules::{Rule, Widths, rules};

rules! {
    /// What a comparison that holds says of its left side.
    Compared {
        /// It is below something that is not negative, as an unsigned number.
        UnsignedBelow,
        /// It is on one side of the other.
        Ordered,
        /// It is not one of its own ends.
        Unequal,
    }
}

/// The most that a call can give, if it reads an index or a size of the launch.
pub type IndexBound<'a> = &'a dyn Fn(Value) -> Option<u64>;

#[derive(Clone, Copy)]
struct Fact {
    range: Range,
    /// A value that this one is at most, where neither is negative.
    ceiling: Option<Value>,
}

pub struct Ranges<'a> {
    pub(super) index_bound: IndexBound<'a>,
    facts: HashMap<Value, Fact>,
    /// The entries of `facts` as they were before a branch changed them.
    replaced: Vec<(Value, Option<Fact>)>,
    /// What has come into each phi so far, and over how many edges.
    pub(super) inputs: HashMap<Value, (Range, usize)>,
    /// By its phi, each counter with the test on which its loop goes on.
    pub(super) counters: HashMap<Value, (Counter, Comparison)>,
    /// By its phi, the step of each counter of a loop that has a tested one, and that one's phi.
    pub(super) followers: HashMap<Value, (i64, Value)>,
    /// By its phi, each fixed limit that a value must stay below for its loop to go on.
    pub(super) limits: HashMap<Value, Value>,
    /// Ranges of phis that hold at the start of their loops, and that every turn keeps.
    pub(super) invariants: HashMap<Value, Range>,
}

impl<'a> Ranges<'a> {
    /// Gives `visit` each parameter, and then each instruction after those that dominate it.
    pub fn walk(function: Value, index_bound: IndexBound<'a>, visit: impl FnMut(&mut Self, Value)) {
        Self::walk_with(HashMap::new(), function, index_bound, visit);
    }

    /// The same, once it has found the words that stay narrow from turn to turn, as in a search.
    pub fn walk_inductively(
        widths: Widths,
        function: Value,
        index_bound: IndexBound<'a>,
        visit: impl FnMut(&mut Self, Value),
    ) {
        /// Each trial is a walk.
        const TRIALS: usize = 3;
        let (narrow, mut guesses) = (Range::unsigned(widths.narrow - 1), HashMap::new());
        for found in Cfg::new(function).loops() {
            let words =
                found.header.phis().into_iter().filter(|&phi| bits(phi) == Some(widths.word));
            guesses.extend(words.map(|phi| (phi, narrow)));
            Counter::all(&found).iter().for_each(|counter| _ = guesses.remove(&counter.phi));
        }
        // The guesses hold once they all survive a walk that takes them all for granted.
        let are_proved = (0..TRIALS).any(|_| {
            let count = guesses.len();
            if count > 0 {
                let inputs =
                    Self::walk_with(guesses.clone(), function, index_bound, |_, _| {}).inputs;
                guesses.retain(|phi, _| inputs.get(phi).is_some_and(|it| it.0.is_within(narrow)));
            }
            guesses.len() == count
        });
        guesses.retain(|_, _| are_proved);
        Self::walk_with(guesses, function, index_bound, visit);
    }

    fn walk_with(
        invariants: HashMap<Value, Range>,
        function: Value,
        index_bound: IndexBound<'a>,
        mut visit: impl FnMut(&mut Self, Value),
    ) -> Self {
        let cfg = Cfg::new(function);
        let (facts, replaced, inputs, counters, followers, limits) = Default::default();
        let mut ranges =
            Self { index_bound, facts, replaced, inputs, counters, followers, limits, invariants };
        for found in cfg.loops() {
            let parts = repeats(&found).map(Condition::parts).unwrap_or_default();
            let tested =
                |counter: Counter| Some((counter.phi, (counter, counter.test(&parts, &found)?)));
            let all = Counter::all(&found);
            ranges.counters.extend(all.iter().copied().filter_map(tested));
            let leads =
                |it: &&Counter| ranges.counters.contains_key(&it.phi) && bits(it.phi).is_some();
            if let Some(leader) = all.iter().find(leads) {
                ranges.followers.extend(all.iter().map(|it| (it.phi, (it.step, leader.phi))));
            }
            for test in comparisons(&parts)
                .filter(|it| it.predicate == Predicate::Ult && !found.defines(it.right))
            {
                let is_tested = |phi: &Value| {
                    phi.operands().len() == 2
                        && phi.incoming_from(found.latches[0]) == Some(test.left)
                };
                ranges.limits.extend(
                    found.header.phis().into_iter().filter(is_tested).map(|phi| (phi, test.right)),
                );
            }
        }
        // The earliest is taken first, so that a join comes after its arms.
        let mut below: HashMap<Block, Vec<Block>> = HashMap::new();
        for &block in cfg.blocks()[1..].iter().rev() {
            below
                .entry(cfg.dominator(block).expect("it is not the entry"))
                .or_default()
                .push(block);
        }
        function.parameters().into_iter().for_each(|parameter| visit(&mut ranges, parameter));
        let mut pending = vec![(function.entry(), 0)];
        while let Some((block, mark)) = pending.pop() {
            ranges.return_to(mark);
            if let [before] = block.predecessors()[..] {
                ranges.learn(before, block);
            }
            for instruction in block.instructions() {
                if let Some(range) = ranges.define(instruction) {
                    ranges.assume(instruction, range);
                }
                visit(&mut ranges, instruction);
                if instruction.called_function().is_some_and(|it| it.name() == "llvm.assume") {
                    ranges.learn_that(Condition { value: instruction.operand(0), holds: true });
                }
            }
            ranges.feed_phis(block);
            let mark = ranges.replaced.len();
            pending.extend(below.remove(&block).into_iter().flatten().map(|next| (next, mark)));
        }
        ranges
    }

    /// The range of a scalar integer of up to 64 bits.
    pub fn of(&self, value: Value) -> Range {
        self.fact(value).range
    }

    pub fn ceiling(&self, value: Value) -> Option<Value> {
        self.fact(value).ceiling
    }

    /// Takes it that the value being visited lies in `range`.
    pub fn assume(&mut self, value: Value, range: Range) {
        self.facts.insert(value, Fact { range: self.of(value).and(range), ceiling: None });
    }

    fn fact(&self, value: Value) -> Fact {
        let unknown = || match value.as_i64() {
            Some(constant) => Range::around([constant.into()]),
            None => Range::signed(bits(value).expect("only integers are asked about")),
        };
        self.facts.get(&value).copied().unwrap_or_else(|| Fact { range: unknown(), ceiling: None })
    }

    fn feed_phis(&mut self, from: Block) {
        let mark = self.replaced.len();
        for to in from.successors() {
            let phis: Vec<_> = to.phis().into_iter().filter(|&phi| bits(phi).is_some()).collect();
            if !phis.is_empty() {
                self.learn(from, to);
            }
            for phi in phis {
                let range = self.of(phi.incoming_from(from).expect("an input for each edge"));
                let (all, edges) = self.inputs.entry(phi).or_insert((range, 0));
                (*all, *edges) = (all.or(range), *edges + 1);
            }
            self.return_to(mark);
        }
    }

    /// Learns from the branch that goes `from` one block `to` another.
    fn learn(&mut self, from: Block, to: Block) {
        let (Some(value), &[then, otherwise]) =
            (from.terminator().condition(), &from.successors()[..])
        else {
            return;
        };
        if then != otherwise {
            self.learn_that(Condition { value, holds: to == then });
        }
    }

    fn learn_that(&mut self, condition: Condition) {
        for test in comparisons(&condition.parts()).filter(|test| !test.left.is_constant()) {
            self.learn_of_extensions(test);
            let Some(range) = self.given(test) else { continue };
            let is_below = matches!(test.order(), Some((true, _))) && range.is_natural();
            let ceiling = (is_below && self.of(test.right).is_natural()).then_some(test.right);
            let fact = Fact { range, ceiling: self.ceiling(test.left).or(ceiling) };
            let is_news = range != self.of(test.left);
            self.replaced.push((test.left, self.facts.insert(test.left, fact)));
            if is_news {
                self.redefine_users(test.left, &[Opcode::Add, Opcode::And]);
            }
        }
    }

    /// LLVM often works out `len - 1`, and masks it, ahead of the test that `len` is not 0.
    fn redefine_users(&mut self, value: Value, chain: &[Opcode]) {
        let [opcode, rest @ ..] = chain else { return };
        for user in value.users() {
            if user.opcode() == *opcode
                && self.facts.contains_key(&user)
                && let Some(range) = self.define(user)
            {
                self.restrict(user, range);
                self.redefine_users(user, rest);
            }
        }
    }

    /// A narrow number that is below another is not the greatest, which only its extension can show.
    fn learn_of_extensions(&mut self, test: Comparison) {
        let Some(width @ ..64) = bits(test.left).filter(|_| test.predicate == Predicate::Ult)
        else {
            return;
        };
        let below = Range::new(0, self.of(test.right).as_unsigned(width).most - 1);
        let is_extension = |user: &Value| user.opcode() == Opcode::ZExt && bits(*user).is_some();
        for extension in test.left.users().into_iter().filter(is_extension) {
            self.restrict(extension, below);
        }
    }

    /// Narrows the range of `value`, as far as the current branch reaches.
    fn restrict(&mut self, value: Value, range: Range) {
        let fact = Fact { range: self.of(value).and(range), ..self.fact(value) };
        self.replaced.push((value, self.facts.insert(value, fact)));
    }

    /// The range of the left side of a comparison that holds.
    pub(super) fn given(&self, test: Comparison) -> Option<Range> {
        bits(test.left)?;
        let (own, other) = (self.of(test.left), self.of(test.right));
        let is_plain = test.is_signed() || (own.is_natural() && other.is_natural());
        let range = Compared::first(|rule| match (rule, test.order()) {
            (Compared::UnsignedBelow, Some((true, gap)))
                if !test.is_signed() && other.is_natural() =>
            {
                Some(Range::new(0, other.most - i128::from(gap)))
            }
            (Compared::Ordered, Some((true, gap))) if is_plain => {
                Some(Range::new(own.least, other.most - i128::from(gap)))
            }
            (Compared::Ordered, Some((false, gap))) if is_plain => {
                Some(Range::new(other.least + i128::from(gap), own.most))
            }
            (Compared::Unequal, None)
                if test.predicate == Predicate::Ne && other.least == other.most =>
            {
                let is_at = |end| i128::from(end == other.least);
                Some(Range::new(own.least + is_at(own.least), own.most - is_at(own.most)))
            }
            _ => None,
        });
        range.map(|range| own.and(range))
    }

    /// Forgets what branches have shown since `mark`.
    fn return_to(&mut self, mark: usize) {
        for (value, old) in self.replaced.drain(mark..).rev() {
            match old {
                Some(fact) => self.facts.insert(value, fact),
                None => self.facts.remove(&value),
            };
        }
    }
}

/// By its header, at most how many turns each loop has whose counter has a range.
pub fn most_turns(function: Value, index_bound: IndexBound<'_>) -> HashMap<Block, usize> {
    let mut counts = HashMap::new();
    Ranges::walk(function, index_bound, |ranges, phi| {
        if let Some((_, _, step)) = ranges.ends(phi) {
            let turns = (ranges.of(phi).most - ranges.of(phi).least) / i128::from(step).abs() + 1;
            counts.extend(usize::try_from(turns).ok().map(|turns| (phi.block(), turns)));
        }
    });
    counts
}

/// The width of a value that has a range.
pub fn bits(value: Value) -> Option<u32> {
    value.ty().int_bits().filter(|&bits| bits <= 64)
}
