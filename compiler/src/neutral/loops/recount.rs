//! Has a loop over a slice count its turns, where it compared a pointer with the slice's end.
//!
//! A count often fits in 32 bits, and a driver unrolls by it.

use warpsmith_llvm::{Builder, Loop, Opcode, Predicate, Value};

use crate::ir::address::steps;
use crate::ir::arithmetic::opcode;
use crate::ir::counters::{Counter, repeats};
use crate::rules::{Rule, rules};

rules! {
    /// How the end of a slice is written.
    End {
        /// As so many elements after its start.
        Elements,
        /// As a number times their size.
        Product,
        /// As so many bytes, whose low bits are zero.
        Aligned,
    }
}

/// `turns` is how many the loop has finished when it reaches its latch.
pub fn count_turns(found: &Loop, counter: Counter, turns: Value) -> Option<()> {
    let repeats = repeats(found)?;
    let test = counter.test(&[repeats], found)?;
    let is_gep = |it: Value| it.is_instruction() && it.opcode() == Opcode::GetElementPtr;
    let (end, is_exact) = (test.right, |it| is_gep(it) && it.has_no_unsigned_wrap());
    // A pointer that does not wrap never comes back to its start, so the slice is not empty.
    let fits = (test.left, test.predicate) == (counter.next, Predicate::Ne)
        && (is_exact(counter.next) && counter.next.operand(0) == counter.phi && counter.step > 0)
        && (is_gep(end) && end.operand(0) == counter.start);
    let [(index, scale)] = fits.then(|| steps(end))?[..] else { return None };
    let (branch, size) = (found.latches[0].terminator(), counter.step as u64);
    let builder = Builder::before(found.preheader()?.terminator());
    let len = End::first(|rule| match (rule, opcode(index)) {
        _ if index.is_constant() || index.ty() != turns.ty() => None,
        (End::Elements, _) => (scale == counter.step && is_exact(end)).then_some(index),
        _ if scale != 1 => None,
        (End::Product, Opcode::Mul) => {
            let is_product = index.has_no_unsigned_wrap() && index.operand(1).as_u64()? == size;
            is_product.then(|| index.operand(0))
        }
        (End::Aligned, kind @ (Opcode::Shl | Opcode::And)) if size.is_power_of_two() => {
            let by = index.operand(1).as_u64()?;
            let zeros = if kind == Opcode::Shl { by } else { by.trailing_zeros().into() };
            let shift = index.ty().constant(size.ilog2().into());
            (zeros >= size.ilog2().into()).then(|| builder.binary(Opcode::LShr, index, shift))
        }
        _ => None,
    })?;
    let predicate = if repeats.holds { Predicate::Ult } else { Predicate::Uge };
    branch.set_operand(0, Builder::before(branch).compare(predicate, turns, len));
    Some(())
}
