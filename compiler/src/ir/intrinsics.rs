//! Recognises the calls of [intrinsics](mod@warpsmith_image::intrinsics).

use warpsmith_image::intrinsics::{Intrinsic, Properties};
use warpsmith_llvm::Value;

use super::names;
use crate::Result;
use crate::error::rejected;

/// The intrinsic that `instruction` calls.
pub fn called(instruction: Value) -> Option<Intrinsic> {
    Intrinsic::from_symbol(&instruction.called_function()?.name())
}

/// What may be assumed of the intrinsic that `instruction` calls.
pub fn properties(instruction: Value) -> Option<Properties> {
    called(instruction).map(Intrinsic::properties)
}

/// An argument of an intrinsic call that must be a constant.
pub fn literal(call: Value, index: usize) -> Result<u64> {
    call.operand(index).as_u64().ok_or_else(|| {
        rejected!(
            "argument {index} of `{}` must be a constant, and in `{}` it is not",
            call.callee().name(),
            names::path(call.function())
        )
    })
}

/// Whether inline assembly makes threads meet.
pub fn is_convergent_asm(text: &str) -> bool {
    [".sync", ".aligned", "bar.", "barrier", "activemask"].iter().any(|word| text.contains(word))
}
