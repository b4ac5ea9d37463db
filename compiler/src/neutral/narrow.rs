//! Does in 32 bits what fits there.
//!
//! Rust indexes with `usize`, and LLVM likes one width throughout, but a GPU's registers have 32
//! bits: each 64-bit sum or comparison is two instructions. This runs last, or LLVM would undo it.

use std::collections::HashMap;

use warpsmith_llvm::{Block, Builder, Cfg, Opcode, Predicate, Value};

const NARROW: u64 = u32::MAX as u64;
/// How far a bound is followed through operands.
const DEPTH: u32 = 6;

/// The most that a call can give, if it reads an index or a size of the launch.
pub type IndexBound = fn(Value) -> Option<u64>;

pub fn narrow(function: Value, index_bound: IndexBound) {
    let cfg = Cfg::new(function);
    // Decide everything first: the facts name instructions that rewriting replaces.
    let mut facts: HashMap<Block, Facts> = HashMap::new();
    let mut chosen = Vec::new();
    for &block in cfg.blocks() {
        let inherited = cfg.dominator(block).and_then(|above| facts.get(&above));
        let mut known = inherited.cloned().unwrap_or(Facts { bounds: HashMap::new(), index_bound });
        known.enter(block);
        chosen.extend(block.instructions().into_iter().filter(|&i| known.can_narrow(i)));
        facts.insert(block, known);
    }
    chosen.into_iter().for_each(rewrite);
}

#[derive(Clone)]
struct Facts {
    /// Upper bounds that the branches on the way to a block have shown.
    bounds: HashMap<Value, u64>,
    index_bound: IndexBound,
}

impl Facts {
    fn enter(&mut self, block: Block) {
        if let [before] = block.predecessors()[..]
            && let branch = before.terminator()
            && branch.opcode() == Opcode::Br
            && let Some(condition) = branch.condition()
            && let [then, otherwise] = branch.successors()[..]
            && then != otherwise
        {
            self.learn(condition, block == then);
        }
    }

    fn learn(&mut self, condition: Value, holds: bool) {
        let operands = if condition.is_instruction() { condition.operands() } else { Vec::new() };
        let both = match (condition.opcode(), holds, &operands[..]) {
            (Opcode::And, true, &[a, b]) | (Opcode::Or, false, &[a, b]) => [a, b],
            (Opcode::Select, true, &[a, b, no]) if no.as_u64() == Some(0) => [a, b],
            (Opcode::Select, false, &[a, yes, b]) if yes.as_u64() == Some(1) => [a, b],
            (Opcode::ICmp, _, &[a, b]) if is_wide(a) => {
                let predicate = condition.predicate();
                let (less, greater, gap) = match if holds { predicate } else { predicate.inverse() }
                {
                    Predicate::Ult => (a, b, 1),
                    Predicate::Ule => (a, b, 0),
                    Predicate::Ugt => (b, a, 1),
                    Predicate::Uge => (b, a, 0),
                    _ => return,
                };
                let bound =
                    self.bound(greater, DEPTH).saturating_sub(gap).min(self.bound(less, DEPTH));
                if bound <= NARROW {
                    self.bounds.insert(less, bound);
                }
                return;
            }
            _ => return,
        };
        both.into_iter().for_each(|part| self.learn(part, holds));
    }

    /// The most that `value`, a scalar integer of up to 64 bits, can be as an unsigned number.
    fn bound(&self, value: Value, depth: u32) -> u64 {
        let full = u64::MAX >> (64 - value.ty().int_bits().map_or(64, |bits| bits.min(64)));
        if let Some(known) = self.bounds.get(&value).copied().or_else(|| value.as_u64()) {
            return known.min(full);
        }
        if depth == 0 || !value.is_instruction() {
            return full;
        }
        let of = |index| self.bound(value.operand(index), depth - 1);
        let shift = || value.operand(1).as_u64().filter(|&bits| bits < 64);
        let bound = match value.opcode() {
            Opcode::ZExt | Opcode::UDiv => Some(of(0)),
            Opcode::And => Some(of(0).min(of(1))),
            Opcode::Add => of(0).checked_add(of(1)),
            Opcode::Or | Opcode::Xor => {
                let (a, b) = (of(0), of(1));
                Some(a.saturating_add(b).min(u64::MAX.unbounded_shr((a | b).leading_zeros())))
            }
            Opcode::Sub if value.has_no_unsigned_wrap() => Some(of(0)),
            Opcode::Mul => of(0).checked_mul(of(1)),
            Opcode::Shl => shift().and_then(|bits| of(0).checked_mul(1 << bits)),
            Opcode::LShr => Some(of(0) >> shift().unwrap_or(0)),
            Opcode::URem => Some(of(0).min(of(1))),
            Opcode::Select => Some(of(1).max(of(2))),
            Opcode::Call => match callee(value).as_str() {
                "llvm.umin.i64" => Some(of(0).min(of(1))),
                "llvm.umax.i64" => Some(of(0).max(of(1))),
                "llvm.usub.sat.i64" => Some(of(0)),
                _ => (self.index_bound)(value),
            },
            _ => None,
        };
        bound.unwrap_or(full).min(full)
    }

    fn can_narrow(&self, instruction: Value) -> bool {
        let fits = |value| is_wide(value) && self.bound(value, DEPTH) <= NARROW;
        let both_fit = || fits(instruction.operand(0)) && fits(instruction.operand(1));
        let shift_fits = || instruction.operand(1).as_u64().is_some_and(|bits| bits < 32);
        match instruction.opcode() {
            Opcode::ICmp => {
                use Predicate::*;
                matches!(instruction.predicate(), Eq | Ne | Ult | Ule | Ugt | Uge) && both_fit()
            }
            opcode if keeps_low_bits(opcode) => fits(instruction),
            Opcode::Select => fits(instruction),
            Opcode::Shl => shift_fits() && fits(instruction),
            Opcode::LShr => shift_fits() && both_fit(),
            Opcode::UDiv | Opcode::URem => both_fit(),
            Opcode::Call => narrow_intrinsic(instruction).is_some() && both_fit(),
            _ => false,
        }
    }
}

fn is_wide(value: Value) -> bool {
    value.ty().int_bits() == Some(64)
}

/// Whether the low bits of the result depend only on the low bits of the operands.
fn keeps_low_bits(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor
    )
}

fn callee(call: Value) -> String {
    call.called_function().map(Value::name).unwrap_or_default()
}

fn narrow_intrinsic(call: Value) -> Option<String> {
    let name = callee(call);
    let stem = name.strip_suffix(".i64")?;
    ["llvm.umin", "llvm.umax", "llvm.usub.sat"].contains(&stem).then(|| format!("{stem}.i32"))
}

fn rewrite(instruction: Value) {
    let builder = Builder::before(instruction);
    let part = |index| low_half(&builder, instruction.operand(index), DEPTH);
    let narrow = match instruction.opcode() {
        Opcode::ICmp => builder.compare(instruction.predicate(), part(0), part(1)),
        Opcode::Select => builder.select(instruction.operand(0), part(1), part(2)),
        Opcode::Call => {
            let name = narrow_intrinsic(instruction).expect("only these calls are chosen");
            builder.call_named(&name, instruction.context().int(32), &[part(0), part(1)])
        }
        opcode => builder.binary(opcode, part(0), part(1)),
    };
    instruction.replace_with(builder.resize(narrow, instruction.ty()));
}

/// The low 32 bits of `value`, computed narrowly where nothing else needs the rest.
fn low_half(builder: &Builder, value: Value, depth: u32) -> Value {
    let narrow = value.context().int(32);
    let part = |index| low_half(builder, value.operand(index), depth - 1);
    match value.opcode() {
        _ if !value.is_instruction() => builder.resize(value, narrow),
        Opcode::ZExt => builder.resize(value.operand(0), narrow),
        _ if depth == 0 || value.users().len() > 1 || value.block() != builder.block() => {
            builder.resize(value, narrow)
        }
        opcode if keeps_low_bits(opcode) => builder.binary(opcode, part(0), part(1)),
        Opcode::Shl if value.operand(1).as_u64().is_some_and(|bits| bits < 32) => {
            builder.shl(part(0), part(1))
        }
        _ => builder.resize(value, narrow),
    }
}
