//! Finds the accesses of a loop that could be wide, were it unrolled and their start aligned.
//!
//! Each thread of `row.iter().zip(x)` reads along its own row, so a warp touches a cache line for each
//! lane. One wide load then costs what one narrow load does.

use std::collections::HashSet;

use warpsmith_llvm::{Builder, Loop, Opcode, Predicate, Value};

use crate::ir::address::{Access, Address, WIDEST};
use crate::ir::arithmetic::opcode;
use crate::ir::counters::Counter;
use crate::rules::{Rule, Widths, rules};

/// How far a value is followed through operands.
pub const DEPTH: u32 = 6;

rules! {
    /// What makes a value a multiple of a power of two.
    Multiple {
        /// It is the same for the whole block, and so is tested as it is.
        Tested,
        /// Both parts of a sum or a difference are.
        Sum,
        /// One factor is.
        Product,
        Shift,
        /// The mask of an `and` is.
        Mask,
        Cast,
    }
}

/// An access that moves on by a few bytes in each turn.
pub struct Stride {
    pub access: Access,
    /// The bytes from one turn's to the next's.
    pub bytes: i64,
    /// Its distance from the aligned start in the first turn.
    pub offset: i64,
}

/// The strides of a loop with a preheader, and the condition, computed there, on which each starts
/// aligned. All of a block's threads agree on it, or some would wait while the others ran.
pub fn find(
    found: &Loop,
    varying: &HashSet<Value>,
    widths: Widths,
) -> Option<(Vec<Stride>, Value)> {
    let builder = Builder::before(found.preheader()?.terminator());
    let (counters, mut strides, mut conditions) = (Counter::all(found), Vec::new(), Vec::new());
    let multiples = Multiples { builder: &builder, varying };
    for access in found.instructions().into_iter().filter_map(Access::of) {
        let Address { root, mut terms, offset } = Address::expanded(access.pointer, widths);
        let mut bytes = 0i64;
        for term in &mut terms {
            if let Some(counter) = counters.iter().find(|counter| counter.phi == term.index) {
                (bytes, term.index) =
                    (bytes.wrapping_add(term.scale.wrapping_mul(counter.step)), counter.start);
            }
        }
        let is_fixed = terms.iter().all(|term| !found.defines(term.index));
        if !(access.bytes..WIDEST).contains(&bytes)
            || !is_fixed
            || root.kind() != warpsmith_llvm::ValueKind::Argument
            || root.is_parameter_with("byval")
        {
            continue;
        }
        let start = builder.cast(Opcode::PtrToInt, root, builder.context().int(widths.word));
        let parts =
            terms.iter().map(|term| (term.index, term.scale.trailing_zeros())).chain([(start, 0)]);
        let each = parts.map(|(index, zeros)| {
            multiples.test(index, WIDEST.ilog2().saturating_sub(zeros), DEPTH)
        });
        if let Some(each) = each.collect::<Option<Vec<_>>>() {
            conditions.extend(each);
            strides.push(Stride { access, bytes, offset });
        }
    }
    let all = conditions.into_iter().reduce(|a, b| builder.and(a, b))?;
    Some((strides, builder.freeze(all)))
}

pub struct Multiples<'a> {
    pub builder: &'a Builder,
    pub varying: &'a HashSet<Value>,
}

impl Multiples<'_> {
    /// A condition on which so many low bits of `value` are zero.
    pub fn test(&self, value: Value, zeros: u32, depth: u32) -> Option<Value> {
        use Opcode::*;
        let (builder, ty) = (self.builder, value.ty());
        if zeros == 0 {
            return Some(builder.context().int(1).constant(1));
        }
        let part = |index, zeros| self.test(value.operand(index), zeros, depth.checked_sub(1)?);
        let test = Multiple::first(|rule| match (rule, opcode(value)) {
            _ if ty.int_bits() < Some(zeros) => None,
            (Multiple::Tested, _) if !self.varying.contains(&value) => {
                let low = builder.and(value, ty.constant((1 << zeros) - 1));
                Some(builder.compare(Predicate::Eq, low, ty.zero()))
            }
            _ if !value.is_instruction() => None,
            (Multiple::Sum, Add | Sub) => Some(builder.and(part(0, zeros)?, part(1, zeros)?)),
            (Multiple::Product, Mul) => match value.operand(1).as_u64() {
                Some(factor) => part(0, zeros.saturating_sub(factor.trailing_zeros())),
                None => [part(0, zeros), part(1, zeros)]
                    .into_iter()
                    .flatten()
                    .reduce(|a, b| builder.or(a, b)),
            },
            (Multiple::Shift, Shl) => {
                part(0, zeros.saturating_sub(value.operand(1).as_u64()?.min(64) as u32))
            }
            (Multiple::Mask, And) => part(1, zeros),
            (Multiple::Cast, ZExt | SExt | Trunc) => part(0, zeros),
            _ => None,
        });
        test.filter(|test| !test.is_zero())
    }
}
