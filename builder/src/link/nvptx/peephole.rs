//! Last touches that keep LLVM's code generator from making slower code.

use warpsmith_llvm::{Builder, Module, Opcode, Predicate, Value};

/// LLVM turns `a < n && b < n` into `max(a, b) < n`, taking a 64-bit maximum for one instruction.
/// It is four. A copy that LLVM cannot see through, and ptxas removes, keeps the comparisons.
pub fn keep_wide_comparisons(module: &Module) {
    let truth = module.context().int(1);
    let ty = truth.function(&[truth]);
    let copy = ty.inline_asm("mov.pred $0, $1;", "=b,b", false);
    for joiner in module.definitions().into_iter().flat_map(Value::instructions) {
        if joiner.ty() != truth
            || !matches!(joiner.opcode(), Opcode::And | Opcode::Or | Opcode::Select)
        {
            continue;
        }
        for (index, operand) in joiner.operands().into_iter().enumerate() {
            if operand.opcode() == Opcode::ICmp
                && operand.operand(0).ty().int_bits() == Some(64)
                && !matches!(operand.predicate(), Predicate::Eq | Predicate::Ne)
            {
                joiner.set_operand(index, Builder::before(joiner).call_as(ty, copy, &[operand]));
            }
        }
    }
}
