//! Turns copies and fills into loads and stores of words.

use std::collections::HashSet;

use warpsmith_llvm::{AttributeIndex, Block, Builder, Predicate, Type, Value};

use super::loops::strides::{DEPTH, Multiples};
use crate::ir::address::Address;

/// The most bytes that are held in registers at once.
const BATCH: u64 = 128;
/// The most bytes that are moved without a loop.
const MAX_BYTES: u64 = 2048;

/// Expands the small ones to or from a buffer, and those whose length is not known. LLVM would move a struct
/// in pieces of at most 8 bytes, and other passes would not see the accesses.
pub fn expand_in_buffers(entry: Value) {
    for copy in entry.instructions().into_iter().filter_map(Transfer::of) {
        // Buffers hold no pointers, which could not go through integers.
        let is_buffer = |place| Address::is_in_buffer(copy.call.operand(place), |_| true);
        match copy.whole_words() {
            _ if !copy.places().any(is_buffer) => {}
            Some(..=BATCH) => copy.expand(),
            // A shader can compare only the addresses of buffers.
            _ if !copy.may_overlap || copy.places().all(is_buffer) => copy.expand_if_variable(),
            _ => {}
        }
    }
}

/// Expands those that LLVM's code generator would do a byte at a time. Call it after the optimiser.
pub fn expand_rest(function: Value) {
    for copy in function.instructions().into_iter().filter_map(Transfer::of) {
        match copy.whole_words() {
            Some(BATCH..=MAX_BYTES) => copy.expand(),
            _ => copy.expand_if_variable(),
        }
    }
}

/// A copy or a fill.
#[derive(Clone, Copy)]
pub struct Transfer {
    call: Value,
    is_fill: bool,
    may_overlap: bool,
}

impl Transfer {
    pub fn of(call: Value) -> Option<Self> {
        let name = call.called_function()?.name();
        let stem = name.strip_prefix("llvm.")?.split('.').next()?;
        let (is_fill, may_overlap) = (stem == "memset", stem == "memmove");
        (is_fill || may_overlap || stem == "memcpy").then_some(Self { call, is_fill, may_overlap })
    }

    /// Which operands are pointers.
    fn places(self) -> impl Iterator<Item = usize> {
        0..if self.is_fill { 1 } else { 2 }
    }

    fn alignment(self, place: usize) -> u64 {
        self.call.int_attribute(AttributeIndex::Parameter(place), "align").unwrap_or(1)
    }

    fn is_volatile(self) -> bool {
        !self.call.operand(3).is_zero()
    }

    /// The most bytes, up to 16, of which both its addresses and its length are multiples.
    pub fn step(self) -> u64 {
        let (len, function) = (self.call.operand(2), self.call.function());
        let mut varying = HashSet::new();
        if !len.is_constant() {
            varying.extend(function.instructions().into_iter().chain(function.parameters()));
        }
        let multiples = Multiples { builder: &Builder::before(self.call), varying: &varying };
        let divides = |&step: &u64| {
            self.places().all(|place| self.alignment(place) >= step)
                && multiples.test(len, step.ilog2(), DEPTH).and_then(Value::as_u64) == Some(1)
        };
        [16, 8, 4, 2].into_iter().find(divides).unwrap_or(1)
    }

    /// Its bytes, if they are a known number of aligned words that can go in batches.
    fn whole_words(self) -> Option<u64> {
        let bytes = self.call.operand(2).as_u64()?;
        (!self.is_volatile() && self.step() >= 4 && (!self.may_overlap || bytes <= BATCH))
            .then_some(bytes)
    }

    fn expand(self) {
        let (call, builder) = (self.call, Builder::before(self.call));
        let (word, bytes) = (builder.context().int(32), self.whole_words().expect("it has them"));
        let aligned = |access: Value, place, at: u64| {
            access.set_alignment(1 << (self.alignment(place) | at).trailing_zeros())
        };
        let filler = self.filler(word);
        let load = |at| aligned(builder.load(word, builder.offset(call.operand(1), at)), 1, at);
        for start in (0..bytes).step_by(BATCH as usize) {
            let places = (start..bytes.min(start + BATCH)).step_by(4);
            for (at, value) in
                Vec::from_iter(places.map(|at| (at, filler.unwrap_or_else(|| load(at)))))
            {
                aligned(builder.store(value, builder.offset(call.operand(0), at)), 0, at);
            }
        }
        call.erase();
    }

    /// If it is a fill: a value of `ty`, an integer or a vector of them, that has its byte throughout.
    pub fn filler(self, ty: Type) -> Option<Value> {
        self.is_fill.then(|| {
            let builder = Builder::before(self.call);
            let scalar = if ty.int_bits().is_some() { ty } else { ty.element() };
            let byte = builder.resize(self.call.operand(1), scalar);
            let word = builder.mul(byte, scalar.constant(0x0101_0101_0101_0101));
            let spread = |all, lane| builder.with_lane(all, lane, word);
            if scalar == ty { word } else { (0..ty.count()).fold(ty.poison(), spread) }
        })
    }

    fn expand_if_variable(self) {
        if !self.call.operand(2).is_constant() && !self.is_volatile() {
            self.expand_as_loop(self.call.context().int(8 * self.step().min(8) as u32));
        }
    }

    /// Moves one `ty` in each turn, whose size divides the [`step`](Self::step).
    pub fn expand_as_loop(self, ty: Type) {
        let (call, function) = (self.call, self.call.function());
        let (long, size) = (call.context().int(64), function.module().layout().size(ty));
        let (to, from, builder) = (call.operand(0), call.operand(1), Builder::before(call));
        let len = builder.resize(call.operand(2), long);
        let count = builder.lshr(len, long.constant(size.ilog2().into()));
        let is_backwards = self.may_overlap.then(|| builder.compare(Predicate::Ugt, to, from));
        let filler = self.filler(ty);

        let (before, body) = (Block::split_before(call), function.append_block());
        let at_end = |block| Builder::at_end(block).located(call.debug_location());
        let builder = at_end(before);
        builder.branch(builder.compare(Predicate::Ult, long.zero(), count), body, call.block());
        let builder = at_end(body);
        let done = builder.phi(long, &[(long.zero(), before)]);
        let next = builder.add(done, long.constant(1));
        let index =
            is_backwards.map_or(done, |is| builder.select(is, builder.sub(count, next), done));
        let at = |base| builder.element(ty, base, &[index]);
        let value = filler.unwrap_or_else(|| builder.load(ty, at(from)).set_alignment(size as u32));
        builder.store(value, at(to)).set_alignment(size as u32);
        done.add_incoming(next, body);
        builder.branch(builder.compare(Predicate::Ult, next, count), body, call.block());
        call.erase();
    }
}
