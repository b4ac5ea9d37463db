//! Does in 32 bits what fits there.
//!
//! Rust indexes with `usize`, and LLVM likes one width throughout, but a GPU's registers have 32
//! bits: each 64-bit sum or comparison is two instructions. This runs last, or LLVM would undo it.

pub mod maxima;

use std::collections::{HashMap, HashSet};

use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Predicate, Type, Value};

use self::maxima::Maxima;
use crate::ir::arithmetic::{Arithmetic, arithmetic};
use crate::rules::{Rule, Widths, rules};

/// How far a value is followed through operands.
const DEPTH: u32 = 6;

rules! {
    /// When an operation on words gives the same on their low halves.
    Narrowing {
        /// An unsigned comparison of values that fit.
        Comparison,
        /// A result that fits, and depends only on the low halves.
        LowBits,
        /// An unsigned division, shift, minimum or the like of values that fit.
        Operands,
    }
}

/// The most that a call can give, if it reads an index or a size of the launch.
pub type IndexBound = fn(Value) -> Option<u64>;

pub fn narrow(function: Value, index_bound: IndexBound) {
    narrow_to(Widths::GPU, function, index_bound);
}

pub fn narrow_to(widths: Widths, function: Value, index_bound: IndexBound) {
    let cfg = Cfg::new(function);
    let mut below: HashMap<Block, Vec<Block>> = HashMap::new();
    for &block in &cfg.blocks()[1..] {
        below.entry(cfg.dominator(block).expect("it is not the entry")).or_default().push(block);
    }
    // Decide everything first: what is known names instructions that rewriting replaces.
    let (mut maxima, mut chosen) = (Maxima::new(widths, index_bound), HashSet::new());
    let mut pending = vec![(function.entry(), 0)];
    while let Some((block, mark)) = pending.pop() {
        maxima.return_to(mark);
        let mark = maxima.enter(block);
        chosen.extend(block.instructions().into_iter().filter(|&i| can_narrow(i, &maxima, widths)));
        pending.extend(below.remove(&block).into_iter().flatten().map(|next| (next, mark)));
    }
    let mut in_order: Vec<_> = cfg.blocks().iter().flat_map(|block| block.instructions()).collect();
    in_order.retain(|instruction| chosen.contains(instruction));
    for instruction in in_order {
        rewrite(instruction, function.context().int(widths.narrow));
    }
}

fn can_narrow(instruction: Value, maxima: &Maxima, widths: Widths) -> bool {
    use Arithmetic::{Instruction, MaxUnsigned, MinUnsigned, SaturatingSub};
    use Predicate::*;
    let both_fit = || maxima.fits(instruction.operand(0)) && maxima.fits(instruction.operand(1));
    let kind = arithmetic(instruction);
    Narrowing::any(|rule| match (rule, kind) {
        (Narrowing::Comparison, Instruction(Opcode::ICmp)) => {
            matches!(instruction.predicate(), Eq | Ne | Ult | Ule | Ugt | Uge) && both_fit()
        }
        (Narrowing::LowBits, Instruction(opcode)) => {
            (opcode == Opcode::Select || keeps_low_bits(instruction, widths.narrow))
                && maxima.fits(instruction)
        }
        (Narrowing::Operands, Instruction(Opcode::LShr)) => {
            shifts_within(instruction, widths.narrow) && both_fit()
        }
        (
            Narrowing::Operands,
            Instruction(Opcode::UDiv | Opcode::URem) | MinUnsigned | MaxUnsigned | SaturatingSub,
        ) => both_fit(),
        _ => false,
    })
}

/// Whether so many low `bits` of the result depend only on those of the operands.
fn keeps_low_bits(instruction: Value, bits: u32) -> bool {
    match instruction.opcode() {
        Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor => true,
        Opcode::Shl => shifts_within(instruction, bits),
        _ => false,
    }
}

fn shifts_within(shift: Value, bits: u32) -> bool {
    shift.operand(1).as_u64().is_some_and(|by| by < bits.into())
}

fn rewrite(instruction: Value, half: Type) {
    let builder = Builder::before(instruction);
    let part = |index| low_half(&builder, instruction.operand(index), half, DEPTH);
    let narrow = match instruction.opcode() {
        Opcode::ICmp => builder.compare(instruction.predicate(), part(0), part(1)),
        Opcode::Select => builder.select(instruction.operand(0), part(1), part(2)),
        Opcode::Call => {
            let name = instruction.callee().name();
            let (stem, _type) = name.rsplit_once('.').expect("only LLVM's intrinsics are chosen");
            builder.call_named(&format!("{stem}.{half:?}"), half, &[part(0), part(1)])
        }
        opcode => builder.binary(opcode, part(0), part(1)),
    };
    instruction.replace_with(builder.resize(narrow, instruction.ty()));
}

/// The low half of `value`, computed narrowly where nothing else needs the rest.
fn low_half(builder: &Builder, value: Value, half: Type, depth: u32) -> Value {
    let part = |index| low_half(builder, value.operand(index), half, depth - 1);
    let is_own = || depth > 0 && value.has_one_use() && value.block() == builder.block();
    match value.opcode() {
        _ if !value.is_instruction() => builder.resize(value, half),
        Opcode::ZExt => builder.resize(value.operand(0), half),
        opcode if is_own() && keeps_low_bits(value, half.int_bits().expect("an integer")) => {
            builder.binary(opcode, part(0), part(1))
        }
        _ => builder.resize(value, half),
    }
}
