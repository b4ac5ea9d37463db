//! The inline PTX that the checker understands, one instruction to a piece: `cp.async`, and the
//! conversion of pairs.

use warpsmith_llvm::{Builder, Opcode, Value};

use super::instrument::{Instrumenter, call_hook, replace_call, to_word};
use crate::site::{Action, Site};

/// A piece of inline assembly.
#[derive(Clone, Copy)]
pub enum Ptx {
    /// `black_box`, which suits any processor.
    Empty,
    /// The function of `support.ll` that does it, and the high and the low value.
    ConvertPair(&'static str, [Value; 2]),
    SharedOffset(Value),
    StartCopy {
        to: Value,
        from: Value,
        size: u64,
        bytes: Value,
    },
    CommitCopies,
    WaitForCopies(Value),
    Unknown,
}

impl Ptx {
    pub fn of(instruction: Value) -> Option<Self> {
        let is_call = instruction.opcode() == Opcode::Call;
        let text = is_call.then(|| instruction.callee().asm_text())??;
        Some(Self::parse(instruction, text.trim()).unwrap_or(Self::Unknown))
    }

    fn parse(call: Value, text: &str) -> Option<Self> {
        // Operands are numbered from the output, if there is one.
        let (inputs, outputs) = (call.arguments(), usize::from(call.ty().int_bits().is_some()));
        let value = |word: &str| match word.strip_prefix('$') {
            Some(operand) => {
                let number = operand.trim_matches(['{', '}']).split(':').next()?;
                inputs.get(number.parse::<usize>().ok()?.checked_sub(outputs)?).copied()
            }
            None => Some(call.context().int(64).constant(word.parse().ok()?)),
        };
        let words = text.trim_end_matches(';').split([' ', '\t', '\n', ',', '[', ']']);
        Some(match words.filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            [] => Self::Empty,
            ["cvt.rn.f16x2.f32", _, high, low] => {
                Self::ConvertPair("checker.f16x2", [value(high)?, value(low)?])
            }
            ["cvt.rn.bf16x2.f32", _, high, low] => {
                Self::ConvertPair("checker.bf16x2", [value(high)?, value(low)?])
            }
            ["cvta.to.shared.u64", _, address] => Self::SharedOffset(value(address)?),
            ["cp.async.ca.shared.global" | "cp.async.cg.shared.global", to, from, size, bytes] => {
                let size = size.parse().ok().filter(|size| matches!(size, 4 | 8 | 16))?;
                Self::StartCopy { to: value(to)?, from: value(from)?, size, bytes: value(bytes)? }
            }
            ["cp.async.commit_group"] => Self::CommitCopies,
            ["cp.async.wait_group", pending] => Self::WaitForCopies(value(pending)?),
            _ => return None,
        })
    }

    pub fn is_async_copy(self) -> bool {
        matches!(self, Self::StartCopy { .. } | Self::CommitCopies | Self::WaitForCopies(_))
    }
}

impl Instrumenter {
    pub(super) fn lower_ptx(&mut self, call: Value, ptx: Ptx) -> Result<(), String> {
        let (builder, hooks) = (Builder::before(call), self.hooks);
        let result = match ptx {
            Ptx::Empty => return Ok(()),
            Ptx::Unknown => return Err("inline PTX".into()),
            Ptx::ConvertPair(function, values) => {
                let bits = values.map(|value| to_word(&builder, value));
                builder.call_named(function, call.context().int(64), &bits)
            }
            Ptx::SharedOffset(address) => call_hook(&builder, hooks.shared_offset as _, &[address]),
            Ptx::StartCopy { to, from, size, bytes } => {
                let [write, read] = [Action::Write, Action::Read].map(|action| {
                    self.site(call, Site { action, align: size as u32, unit: 1, ..Site::default() })
                });
                let size = call.context().int(64).constant(size);
                call_hook(&builder, hooks.start_copy as _, &[to, from, size, bytes, write, read])
            }
            Ptx::CommitCopies => call_hook(&builder, hooks.commit_copies as _, &[]),
            Ptx::WaitForCopies(pending) => {
                call_hook(&builder, hooks.wait_for_copies as _, &[pending])
            }
        };
        replace_call(call, result);
        Ok(())
    }
}
